# The addresses and the password are those of config/compose.yaml.
apiVersion: 1
datasources:
  - name: Prometheus
    uid: prometheus
    type: prometheus
    access: proxy
    url: http://prometheus:9090
    isDefault: true
  - name: delta-audit archive
    uid: delta-audit-archive
    type: grafana-postgresql-datasource
    access: proxy
    url: postgres:5432
    user: grafana
    jsonData: { database: delta_audit, sslmode: disable, postgresVersion: 1500 }
    secureJsonData: { password: trial }
