apiVersion: 1
providers:
  - name: delta-audit
    folder: delta-audit
    type: file
    options: { path: /etc/grafana/dashboards }
