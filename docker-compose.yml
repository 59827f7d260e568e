# Needs REDIS_PASSWORD, BAYESQ_TOKEN and GRAFANA_PASSWORD, for example in .env: see docs/deployment.md.
name: bayesq

x-confined: &confined
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local  # rotates

x-bayesq: &bayesq
  <<: *confined
  build: .
  init: true
  depends_on:
    redis: {condition: service_healthy}

x-connection: &connection
  BAYESQ_REDIS_URL: redis://redis:6379
  # Apart from the URL, so that it needs no percent-encoding.
  BAYESQ_REDIS_PASSWORD: &redis-password ${REDIS_PASSWORD:?set it in .env}

# Docker hands its client's proxy to every container, hence `wget -Y off` and NO_PROXY below.
x-health: &health
  interval: 15s
  timeout: 10s
  retries: 4
  start_period: 2m

services:
  redis:
    <<: *confined
    build: {context: deploy, target: redis}
    user: redis
    command:
      - redis-server
      - /etc/redis.conf
      - --requirepass
      - *redis-password
      - --maxmemory
      - ${REDIS_MAXMEMORY:-1gb}
    environment:
      REDISCLI_AUTH: *redis-password
    volumes:
      - redis:/data
    ports: ["127.0.0.1:${REDIS_PORT:-6380}:6379"]
    healthcheck:
      <<: *health
      test: [CMD, redis-cli, -e, -u, "redis://127.0.0.1:6379", ping]

  worker:
    <<: *bayesq
    command: [bayesq, worker]
    environment: *connection
    deploy:
      replicas: ${WORKERS:-2}
    healthcheck:
      <<: *health
      test: [CMD, python, /opt/health.py, worker]

  serve:
    <<: *bayesq
    command: [bayesq, serve, --host, 0.0.0.0]
    environment:
      <<: *connection
      BAYESQ_PORT: "8470"
      BAYESQ_TOKEN: ${BAYESQ_TOKEN:?set it in .env}
      BAYESQ_ALLOWED_HOSTS: serve,${BAYESQ_ALLOWED_HOSTS:-}
    ports: ["127.0.0.1:${CONSOLE_PORT:-8470}:8470"]
    healthcheck:
      <<: *health
      test: [CMD, python, /opt/health.py, serve]

  prometheus:
    <<: *confined
    build: {context: deploy, target: prometheus}
    user: "65534"  # nobody
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --web.listen-address=0.0.0.0:9090
    secrets: [token]
    volumes:
      - prometheus:/prometheus
    ports: ["127.0.0.1:${PROMETHEUS_PORT:-9090}:9090"]
    healthcheck:
      <<: *health
      test: [CMD, wget, -Y, "off", -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]

  grafana:
    <<: *confined
    build: {context: deploy, target: grafana}
    user: "472"
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in .env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/bayesq.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      NO_PROXY: prometheus
    volumes:
      - grafana:/var/lib/grafana
    ports: ["127.0.0.1:${GRAFANA_PORT:-3000}:3000"]
    depends_on: [prometheus]
    healthcheck:
      <<: *health
      test: [CMD, wget, -Y, "off", -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]

secrets:
  token:
    environment: BAYESQ_TOKEN

volumes:
  redis:
  prometheus:
  grafana:
