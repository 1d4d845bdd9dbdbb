# Sample alerts for Prometheus: list this file under `rule_files`, and name the scrape job `varve`.
# docs/operating.md says what to do about each.
groups:
  - name: varve
    rules:
      - alert: VarveDown
        expr: up{job="varve"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: VarveReplicaLag
        expr: varve_max_replica_delay_seconds > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A replica on {{ $labels.instance }} is {{ $value | humanizeDuration }} behind."

      - alert: VarveReadOnlyTables
        expr: varve_readonly_replicas > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Replicated tables take no writes on {{ $labels.instance }}: {{ $value }}."

      # From 200 on, each further part slows an INSERT by a millisecond.
      - alert: VarveTooManyParts
        expr: varve_max_parts_in_partition > 300
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A partition on {{ $labels.instance }} has {{ $value }} parts."

      - alert: VarveDdlStuck
        expr: varve_pending_ddl_tasks > 0 and increase(varve_finished_ddl_tasks_total[5m]) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has been at one ON CLUSTER statement for 20 minutes."

      - alert: VarveDiskFilling
        expr: varve_disk_available_bytes / varve_disk_size_bytes < 0.15
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The disk of {{ $labels.instance }} has {{ $value | humanizePercentage }} left."

      - alert: VarveDiskFull
        expr: varve_disk_available_bytes / varve_disk_size_bytes < 0.05
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The disk of {{ $labels.instance }} has {{ $value | humanizePercentage }} left."

      - alert: VarveDamagedData
        expr: varve_damaged_parts + varve_broken_tables > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has a damaged part or a table that failed to load."

      - alert: VarveLostParts
        expr: delta(varve_lost_parts[1h]) > 0
        labels: {severity: critical}
        annotations:
          summary: "A table on {{ $labels.instance }} has given up a part that no replica had."
