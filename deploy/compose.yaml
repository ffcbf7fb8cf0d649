# Put three secrets in deploy/.env (see docs/deployment.md), then: docker compose -f deploy/compose.yaml up --build
name: rffi

services:
  rffi:
    build: {context: .., dockerfile: deploy/Dockerfile}
    environment:
      RFFI_ADMIN_KEY: ${RFFI_ADMIN_KEY:?set RFFI_ADMIN_KEY}
      RFFI_DATABASE_URL: postgresql://rffi@postgres/rffi
      PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
      RFFI_WORKERS: ${RFFI_WORKERS:-2}
    ports: ["127.0.0.1:8000:8000"]
    volumes: [data:/data]
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]
    stop_grace_period: 30s
    restart: unless-stopped
    depends_on:
      postgres: {condition: service_healthy}

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: rffi
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    volumes: [postgres:/var/lib/postgresql/data]
    restart: unless-stopped
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=rffi]
      interval: 2s
      retries: 30

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes: [./prometheus:/etc/prometheus:ro, prometheus:/prometheus]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set GRAFANA_PASSWORD}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/rffi.yaml:ro
      - ./grafana/provider.yaml:/etc/grafana/provisioning/dashboards/rffi.yaml:ro
      - ./grafana/dashboard.json:/etc/grafana/dashboards/rffi.json:ro
      - grafana:/var/lib/grafana
    restart: unless-stopped

volumes: {data: {}, postgres: {}, prometheus: {}, grafana: {}}
