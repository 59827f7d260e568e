# The stock images with their configuration, which belongs to the user that each runs as.
# Mounted from a clone, it would be unreadable under umask 077 or SELinux.

FROM redis:7.4-alpine AS redis
COPY --chown=redis:redis redis.conf /etc/redis.conf

FROM prom/prometheus:v3.5.0 AS prometheus
COPY --chown=65534 prometheus /etc/prometheus

FROM grafana/grafana:12.1.1 AS grafana
COPY --chown=472 grafana/provisioning /etc/grafana/provisioning
COPY --chown=472 grafana/dashboards /etc/grafana/dashboards
