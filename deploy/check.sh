#!/bin/sh
# Checks what can be checked without a container engine.
# Needs promtool, prometheus, kustomize and docker-compose on PATH, and rffi's own python first on it.
set -eu
cd "$(dirname "$0")"

promtool check config prometheus/prometheus.yml
promtool test rules prometheus/alerts.test.yml
kustomize build kubernetes >/dev/null
RFFI_ADMIN_KEY=x POSTGRES_PASSWORD=x GRAFANA_PASSWORD=x docker-compose -f compose.yaml config --quiet
cd ..
python -m benchmarks.reliability.monitoring
