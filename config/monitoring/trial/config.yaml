tables:
  - path: /lake/trial
    schedule: "*/10 * * * * *"
    maxLag: 5m
