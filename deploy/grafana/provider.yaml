apiVersion: 1
providers:
  - {name: rffi, type: file, options: {path: /etc/grafana/dashboards}}
