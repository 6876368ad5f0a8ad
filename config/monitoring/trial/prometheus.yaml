global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [/etc/prometheus/rules.yaml]
scrape_configs:
  - job_name: delta-audit
    static_configs:
      - targets: ["delta-audit:9464"]
