# For trying delta-audit on a laptop: docker compose -f config/compose.yaml up --build
# Grafana is at http://localhost:3000. The passwords are public, so every port is on loopback only.
name: delta-audit

x-delta-audit: &delta-audit
  build: ..
  read_only: true
  cap_drop: [ALL]
  environment:
    DATABASE_URL: postgres://delta_audit:trial@postgres/delta_audit
    REDIS_URL: redis://redis
    DELTA_AUDIT_SPILL_DIR: /tmp

services:
  postgres:
    image: postgres:17
    environment: { POSTGRES_USER: delta_audit, POSTGRES_PASSWORD: trial }
    volumes: ["archive:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, since the server that the image starts to initialize itself has only a socket.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, delta_audit]
      interval: 2s
      retries: 60

  redis:
    image: redis:7
    command: [--maxmemory-policy, noeviction, --save, ""]

  migrate:
    <<: *delta-audit
    command: [migrate]
    depends_on:
      postgres: { condition: service_healthy }

  grafana-role:
    image: postgres:17
    command: [psql, "postgres://delta_audit:trial@postgres/delta_audit", -v, ON_ERROR_STOP=1, -f, /grafana-role.sql]
    volumes: ["./monitoring/trial/grafana-role.sql:/grafana-role.sql:ro"]
    depends_on:
      migrate: { condition: service_completed_successfully }

  delta-audit:
    <<: *delta-audit
    restart: unless-stopped
    stop_grace_period: 40s
    ports: ["127.0.0.1:9464:9464"]
    volumes:
      - ./monitoring/trial/config.yaml:/etc/delta-audit/config.yaml:ro
      # DELTA_TABLE=/path/to/table watches a table of your own.
      - ${DELTA_TABLE:-../demo/table}:/lake/trial:ro
      - /tmp
    depends_on:
      migrate: { condition: service_completed_successfully }
      redis: { condition: service_started }

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./monitoring/trial/prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ./monitoring/rules.yaml:/etc/prometheus/rules.yaml:ro

  grafana:
    image: grafana/grafana:12.2.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/operations.json
    volumes:
      - ./monitoring/grafana:/etc/grafana/provisioning:ro
      - ./monitoring/dashboards:/etc/grafana/dashboards:ro
    depends_on:
      grafana-role: { condition: service_completed_successfully }
      prometheus: { condition: service_started }

volumes:
  archive:
