apiVersion: 1
providers:
  - name: bayesq
    type: file
    options:
      path: /etc/grafana/dashboards
