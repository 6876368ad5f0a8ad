config:
  tables:
    - path: s3://lake/orders
database: { existingSecret: delta-audit }
redis: { existingSecret: delta-audit }
