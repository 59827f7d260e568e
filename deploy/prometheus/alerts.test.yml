# promtool test rules deploy/prometheus/alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: down only when no instance answers
    interval: 1m
    input_series:
      - {series: 'up{job="bayesq", instance="a"}', values: 0x10}
      - {series: 'up{job="bayesq", instance="b"}', values: 1x5 0x5}
      - {series: 'up{job="other", instance="c"}', values: 0x10}
    alert_rule_test:
      - {eval_time: 5m, alertname: BayesqDown}
      - eval_time: 8m
        alertname: BayesqDown
        exp_alerts:
          - exp_labels: {job: bayesq, severity: critical}
            exp_annotations:
              summary: No `bayesq serve` answers, or it cannot reach Redis.

  - name: no workers, once for two instances, and not for a restart
    interval: 1m
    input_series:
      - {series: 'bayesq_workers{instance="a"}', values: 2 0 2 0 0 0}
      - {series: 'bayesq_workers{instance="b"}', values: 2 0 2 0 0 0}
    alert_rule_test:
      - {eval_time: 1m, alertname: BayesqNoWorkers}
      - eval_time: 5m
        alertname: BayesqNoWorkers
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No worker is running. Start one with `bayesq worker`.

  - name: each queue has its own age limit
    interval: 1m
    input_series:
      - {series: 'bayesq_oldest_waiting_seconds{queue="inbox"}', values: 0+60x5 0x35}
      - {series: 'bayesq_oldest_waiting_seconds{queue="feedback"}', values: 0+60x40}
      - {series: 'bayesq_oldest_waiting_seconds{queue="bulk"}', values: 0+60x40}
    alert_rule_test:
      - {eval_time: 2m, alertname: BayesqBacklogAgeing}
      - eval_time: 5m
        alertname: BayesqBacklogAgeing
        exp_alerts:
          - exp_labels: {queue: inbox, severity: warning}
            exp_annotations:
              summary: The inbox queue is 5m 0s behind. See `bayesq status`.
      - eval_time: 35m
        alertname: BayesqBacklogAgeing
        exp_alerts:
          - exp_labels: {queue: feedback, severity: warning}
            exp_annotations:
              summary: The feedback queue is 35m 0s behind. See `bayesq status`.
          - exp_labels: {queue: bulk, severity: warning}
            exp_annotations:
              summary: The bulk queue is 35m 0s behind. See `bayesq status`.

  - name: a slow consumer and a stopped one lag, and a busy one does not
    interval: 1m
    input_series:
      - {series: 'bayesq_group_lag{group="slow"}', values: 5000-10x15}
      - {series: 'bayesq_group_lag{group="stopped"}', values: 1+1x15}
      - {series: 'bayesq_group_lag{group="busy"}', values: 90 200 40 150 10 300 70 90 200 40 150 10 300 70 90 20}
      - {series: 'bayesq_group_lag{group="idle"}', values: 0x15}
    alert_rule_test:
      - {eval_time: 5m, alertname: BayesqConsumerGroupLagging}
      - eval_time: 15m
        alertname: BayesqConsumerGroupLagging
        exp_alerts:
          - exp_labels: {group: slow, severity: warning}
            exp_annotations: &lagging
              summary: A consumer group is not keeping up with its results. See `bayesq groups list`.
          - exp_labels: {group: stopped, severity: warning}
            exp_annotations: *lagging

  - name: a stalled group and a pause
    interval: 1m
    input_series:
      - {series: 'bayesq_group_stalled{group="router"}', values: 0 0 1 1 1}
      - {series: bayesq_paused, values: 0 0 1 1 1}
    alert_rule_test:
      - {eval_time: 1m, alertname: BayesqConsumerGroupStalled}
      - {eval_time: 1m, alertname: BayesqPaused}
      - eval_time: 4m
        alertname: BayesqConsumerGroupStalled
        exp_alerts:
          - exp_labels: {group: router, severity: critical}
            exp_annotations:
              summary: A consumer group is so far behind that submissions are refused. See `bayesq status`.
      - eval_time: 4m
        alertname: BayesqPaused
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Learning is paused, and perhaps intake too. See `bayesq status`.

  - name: the first rejection fires, and clears by itself
    interval: 1m
    input_series:
      - {series: 'bayesq_feedback_total{model="support", outcome="rejected"}', values: 0x4 1x25}
      - {series: 'bayesq_feedback_total{model="support", outcome="added"}', values: 0+5x30}
    alert_rule_test:
      - {eval_time: 4m, alertname: BayesqFeedbackRejected}
      - eval_time: 6m
        alertname: BayesqFeedbackRejected
        exp_alerts:
          - exp_labels: {model: support, severity: warning}
            exp_annotations:
              summary: Feedback was rejected. See `bayesq rejected`.
      - {eval_time: 25m, alertname: BayesqFeedbackRejected}

  - name: dead letters fire until they are cleared
    interval: 1m
    input_series:
      - {series: bayesq_dead_letters, values: 0 1x60 0}
    alert_rule_test:
      - {eval_time: 0m, alertname: BayesqDeadLetters}
      - eval_time: 60m
        alertname: BayesqDeadLetters
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Requests were set aside as dead letters. See `bayesq dead list`.
      - {eval_time: 62m, alertname: BayesqDeadLetters}

  - name: memory counts only against a limit
    interval: 1m
    input_series:
      - {series: 'bayesq_redis_memory_bytes{job="bayesq"}', values: 700x10 800x10}
      - {series: 'bayesq_redis_max_memory_bytes{job="bayesq"}', values: 1000x20}
      - {series: 'bayesq_redis_memory_bytes{job="bayesq-unlimited"}', values: 800x20}
      - {series: 'bayesq_redis_max_memory_bytes{job="bayesq-unlimited"}', values: 0x20}
    alert_rule_test:
      - {eval_time: 10m, alertname: BayesqMemoryHigh}
      - eval_time: 20m
        alertname: BayesqMemoryHigh
        exp_alerts:
          - exp_labels: {job: bayesq, severity: warning}
            exp_annotations:
              summary: Redis uses 80% of its maxmemory. Learning pauses once models take 80%.

  - name: retention that the budget cuts short, and not one that is set short
    interval: 1m
    input_series:
      - {series: 'bayesq_retention_window_seconds{job="bayesq", queue="inbox"}', values: 604800x4 2400x15}
      - {series: 'bayesq_retention_shortened{job="bayesq", queue="inbox"}', values: 0x4 1x15}
      - {series: 'bayesq_retention_window_seconds{job="bayesq", queue="bulk"}', values: 60x20}
      - {series: 'bayesq_retention_shortened{job="bayesq", queue="bulk"}', values: 1x20}
      - {series: 'bayesq_retention_window_seconds{job="bayesq-brief", queue="inbox"}', values: 3600x20}
      - {series: 'bayesq_retention_shortened{job="bayesq-brief", queue="inbox"}', values: 0x20}
    alert_rule_test:
      - {eval_time: 10m, alertname: BayesqRetentionShort}
      - eval_time: 20m
        alertname: BayesqRetentionShort
        exp_alerts:
          - exp_labels: {job: bayesq, queue: inbox, severity: warning}
            exp_annotations:
              summary: Some texts are kept for under a day, so later feedback by id fails. See `bayesq status`.

  - name: a rising unsure share fires, and a steady or thinly based one does not
    interval: 1m
    input_series:
      - {series: 'bayesq_classified_total{model="drifting", status="ok", label="a"}', values: 0+10x240}
      - {series: 'bayesq_classified_total{model="drifting", status="unsure", label="a"}', values: _x180 0+6x60}
      - {series: 'bayesq_classified_total{model="steady", status="ok", label="a"}', values: 0+10x240}
      - {series: 'bayesq_classified_total{model="steady", status="unsure", label="a"}', values: 0+6x240}
      - {series: 'bayesq_classified_total{model="quiet", status="ok", label="a"}', values: 0+0.5x240}
      - {series: 'bayesq_classified_total{model="quiet", status="unsure", label="a"}', values: 0x180 0+0.5x60}
    alert_rule_test:
      - {eval_time: 180m, alertname: BayesqUnsureShareRising}
      - eval_time: 220m
        alertname: BayesqUnsureShareRising
        exp_alerts:
          - exp_labels: {model: drifting, severity: warning}
            exp_annotations:
              summary: The model is unsure more often than over the last day. Look at the review queue.

  - name: falling accuracy fires, and a low or thinly based one does not
    interval: 1m
    input_series:
      - {series: 'bayesq_live_accuracy{model="falling"}', values: 0.9x120 0.7x30}
      - {series: 'bayesq_live_sample_size{model="falling"}', values: 500x150}
      - {series: 'bayesq_live_accuracy{model="low"}', values: 0.6x150}
      - {series: 'bayesq_live_sample_size{model="low"}', values: 500x150}
      - {series: 'bayesq_live_accuracy{model="new"}', values: 1x120 0.5x30}
      - {series: 'bayesq_live_sample_size{model="new"}', values: 2x120 4x30}
    alert_rule_test:
      - {eval_time: 120m, alertname: BayesqAccuracyFalling}
      - eval_time: 145m
        alertname: BayesqAccuracyFalling
        exp_alerts:
          - exp_labels: {model: falling, severity: warning}
            exp_annotations:
              summary: Live accuracy is over 10 points below its average of the last day.
