global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  # One job for each namespace, named bayesq or bayesq-something.
  - job_name: bayesq
    authorization:
      credentials_file: /run/secrets/token
    static_configs:
      - targets: ["serve:8470"]
