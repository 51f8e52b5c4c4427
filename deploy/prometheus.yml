# Scrape every node: each reports the partitions that it leads and the groups that it coordinates.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: brock
    authorization:
      # Any token will do, also one with no grants.
      credentials_file: brock-token
    static_configs:
      - targets: ["localhost:7092"]
