# yaml-language-server: $schema=config.schema.json
tables:
  - path: ../demo/table # relative to this file
    name: health
