# Every `serve` of a namespace reports the same figures, so each rule takes the max over instances.
groups:
  - name: bayesq-service
    rules:
      - alert: BayesqDown
        expr: max without (instance) (up{job=~"bayesq.*"}) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No `bayesq serve` answers, or it cannot reach Redis.

      - alert: BayesqNoWorkers
        expr: max without (instance) (bayesq_workers) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No worker is running. Start one with `bayesq worker`.

      - alert: BayesqBacklogAgeing
        expr: >
          max without (instance) (bayesq_oldest_waiting_seconds{queue="inbox"}) > 60
          or max without (instance) (bayesq_oldest_waiting_seconds{queue="feedback"}) > 300
          or max without (instance) (bayesq_oldest_waiting_seconds{queue="bulk"}) > 1800
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.queue }} queue is {{ $value | humanizeDuration }} behind. See `bayesq status`.

      # Far behind, or, where texts are few, never catching up at all.
      - alert: BayesqConsumerGroupLagging
        expr: >
          max without (instance) (
            bayesq_group_lag > 1000
            or (min_over_time(bayesq_group_lag[20m]) > 0 and resets(bayesq_group_lag[20m]) == 0)
          )
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A consumer group is not keeping up with its results. See `bayesq groups list`.

      - alert: BayesqConsumerGroupStalled
        expr: max without (instance) (bayesq_group_stalled) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A consumer group is so far behind that submissions are refused. See `bayesq status`.

      - alert: BayesqFeedbackRejected
        expr: max without (instance, outcome) (increase(bayesq_feedback_total{outcome="rejected"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Feedback was rejected. See `bayesq rejected`.

      - alert: BayesqDeadLetters
        expr: max without (instance) (bayesq_dead_letters) > 0
        labels: {severity: warning}
        annotations:
          summary: Requests were set aside as dead letters. See `bayesq dead list`.

      - alert: BayesqMemoryHigh
        expr: max without (instance) (bayesq_redis_memory_bytes / (bayesq_redis_max_memory_bytes > 0)) > 0.75
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Redis uses {{ $value | humanizePercentage }} of its maxmemory. Learning pauses once models take 80%.

      - alert: BayesqPaused
        expr: max without (instance) (bayesq_paused) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Learning is paused, and perhaps intake too. See `bayesq status`.

      - alert: BayesqRetentionShort
        expr: |
          min without (instance) (bayesq_retention_window_seconds{queue="inbox"}) < 86400
          and max without (instance) (bayesq_retention_shortened) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Some texts are kept for under a day, so later feedback by id fails. See `bayesq status`.

  - name: bayesq-models
    rules:
      - record: model_status:bayesq_classified:increase30m
        expr: sum without (label) (max without (instance) (increase(bayesq_classified_total{status!="error"}[30m])))

      # From the sure answers, since a model that was never unsure has no such series.
      # Only over 50 texts or more, as the share of a few says little.
      - record: model:bayesq_unsure:ratio30m
        expr: >
          1 - sum without (status) (model_status:bayesq_classified:increase30m{status="ok"})
          / (sum without (status) (model_status:bayesq_classified:increase30m) >= 50)

      - alert: BayesqUnsureShareRising
        expr: model:bayesq_unsure:ratio30m - avg_over_time(model:bayesq_unsure:ratio30m[1d] offset 30m) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The model is unsure more often than over the last day. Look at the review queue.

      - record: model:bayesq_live_accuracy:ratio
        expr: max without (instance) (bayesq_live_accuracy and bayesq_live_sample_size >= 50)

      - alert: BayesqAccuracyFalling
        expr: avg_over_time(model:bayesq_live_accuracy:ratio[1d] offset 30m) - model:bayesq_live_accuracy:ratio > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Live accuracy is over 10 points below its average of the last day.
