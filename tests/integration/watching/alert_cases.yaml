# For `promtool test rules`. In each case `sick` must fire the alert, and `well`, which comes close, must not.
rule_files: [../../../config/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="varve", instance="sick"}', values: 0x5}
      - {series: 'up{job="varve", instance="well"}', values: 1 1 1 1 0 0}
    alert_rule_test:
      - alertname: VarveDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: varve, instance: sick, severity: critical}
            exp_annotations: {summary: sick does not answer.}

  - interval: 1m
    input_series:
      - {series: 'varve_max_replica_delay_seconds{instance="sick"}', values: 0+60x12}
      - {series: 'varve_max_replica_delay_seconds{instance="well"}', values: 0+60x8 20x3}
    alert_rule_test:
      - alertname: VarveReplicaLag
        eval_time: 12m
        exp_alerts:
          - exp_labels: {instance: sick, severity: warning}
            exp_annotations: {summary: A replica on sick is 12m 0s behind.}

  - interval: 1m
    input_series:
      - {series: 'varve_readonly_replicas{instance="sick"}', values: 2x6}
      - {series: 'varve_readonly_replicas{instance="well"}', values: 0x4 2 2}
    alert_rule_test:
      - alertname: VarveReadOnlyTables
        eval_time: 6m
        exp_alerts:
          - exp_labels: {instance: sick, severity: critical}
            exp_annotations: {summary: "Replicated tables take no writes on sick: 2."}

  - interval: 1m
    input_series:
      - {series: 'varve_max_parts_in_partition{instance="sick"}', values: 400x20}
      - {series: 'varve_max_parts_in_partition{instance="well"}', values: 250x20}
    alert_rule_test:
      - alertname: VarveTooManyParts
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: sick, severity: warning}
            exp_annotations: {summary: A partition on sick has 400 parts.}

  - interval: 1m
    input_series:
      - {series: 'varve_pending_ddl_tasks{instance="sick"}', values: 1x30}
      - {series: 'varve_finished_ddl_tasks_total{instance="sick"}', values: 7x30}
      - {series: 'varve_pending_ddl_tasks{instance="well"}', values: 50-1x30}
      - {series: 'varve_finished_ddl_tasks_total{instance="well"}', values: 7+1x30}
    alert_rule_test:
      - alertname: VarveDdlStuck
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: sick, severity: warning}
            exp_annotations: {summary: sick has been at one ON CLUSTER statement for 20 minutes.}

  - interval: 1m
    input_series:
      - {series: 'varve_disk_available_bytes{instance="sick"}', values: 10x20 4x5}
      - {series: 'varve_disk_size_bytes{instance="sick"}', values: 100x26}
      - {series: 'varve_disk_available_bytes{instance="well"}', values: 20x26}
      - {series: 'varve_disk_size_bytes{instance="well"}', values: 100x26}
    alert_rule_test:
      - alertname: VarveDiskFilling
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: sick, severity: warning}
            exp_annotations: {summary: The disk of sick has 10% left.}
      - {alertname: VarveDiskFull, eval_time: 20m, exp_alerts: []}
      - alertname: VarveDiskFull
        eval_time: 25m
        exp_alerts:
          - exp_labels: {instance: sick, severity: critical}
            exp_annotations: {summary: The disk of sick has 4% left.}

  - interval: 1m
    input_series:
      - {series: 'varve_damaged_parts{instance="sick"}', values: 1x12}
      - {series: 'varve_broken_tables{instance="sick"}', values: 0x12}
      - {series: 'varve_damaged_parts{instance="well"}', values: 1 1 0x10}
      - {series: 'varve_broken_tables{instance="well"}', values: 0x12}
    alert_rule_test:
      - alertname: VarveDamagedData
        eval_time: 12m
        exp_alerts:
          - exp_labels: {instance: sick, severity: critical}
            exp_annotations: {summary: sick has a damaged part or a table that failed to load.}

  - interval: 1m
    input_series:
      - {series: 'varve_lost_parts{instance="sick"}', values: 0x5 1x5}
      - {series: 'varve_lost_parts{instance="well"}', values: 3x11}
    alert_rule_test:
      - alertname: VarveLostParts
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: sick, severity: critical}
            exp_annotations: {summary: A table on sick has given up a part that no replica had.}
