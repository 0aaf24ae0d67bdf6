version: 1
rules:
  - name: logs
    tables: logs.clicks
    retain: 90d
    timestamp: "${dt}"
