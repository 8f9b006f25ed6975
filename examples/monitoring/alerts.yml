# Prometheus alerts for kafka-contracts; docs/observability.md says what each one means.
#
# A counter that first appears at 1 shows no increase(), so an alert on a single event also looks
# for new series. It compares with a range, so that one failed scrape does not make a series new.
#
# The alerts on rules take `application` and `version` from the process. The right side of that join
# has exactly one series for each process: its release if it reports just one, or else a series
# without those labels. So the join neither fails on duplicates nor drops an alert.
groups:
  - name: kafka-contracts
    rules:
      - alert: KafkaContractsDeadLetterNotStored
        expr: |
          increase(kafka_contracts_dead_letters_total{outcome="not_stored"}[10m]) > 0
          or (
            kafka_contracts_dead_letters_total{outcome="not_stored"} > 0
            unless last_over_time(kafka_contracts_dead_letters_total{outcome="not_stored"}[10m] offset 10m)
          )
        labels:
          severity: critical
        annotations:
          summary: A dead letter was not stored by {{ $labels.instance }}

      # No label holds a rule's type. Change the pattern if your encryption rules have other names.
      - alert: KafkaContractsEncryptionFailed
        expr: |
          (
            increase(kafka_contracts_rule_total{rule=~"(?i).*encrypt.*", direction="WRITE", outcome="failed"}[10m]) > 0
            or (
              kafka_contracts_rule_total{rule=~"(?i).*encrypt.*", direction="WRITE", outcome="failed"} > 0
              unless last_over_time(kafka_contracts_rule_total{rule=~"(?i).*encrypt.*", direction="WRITE", outcome="failed"}[10m] offset 10m)
            )
          )
          * on (job, instance) group_left (application, version) (
            kafka_contracts_application_info
              and on (job, instance) count by (job, instance) (kafka_contracts_application_info) == 1
            or on (job, instance) group by (job, instance) (kafka_contracts_rule_total)
          )
        labels:
          severity: critical
        annotations:
          summary: Rule {{ $labels.rule }} failed to encrypt a record of {{ $labels.subject }}

      - alert: KafkaContractsRecordsWaiting
        expr: |
          sum by (job, instance, topic, kind) (rate(kafka_contracts_record_retries_total[2m])) > 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Records of {{ $labels.topic }} wait for an outage to end ({{ $labels.kind }})

      - alert: KafkaContractsRuleFailing
        expr: |
          (
            sum without (outcome) (rate(kafka_contracts_rule_total{outcome="failed"}[5m]))
            / sum without (outcome) (rate(kafka_contracts_rule_total[5m]))
            > 0.05
          )
          * on (job, instance) group_left (application, version) (
            kafka_contracts_application_info
              and on (job, instance) count by (job, instance) (kafka_contracts_application_info) == 1
            or on (job, instance) group by (job, instance) (kafka_contracts_rule_total)
          )
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Rule {{ $labels.rule }} fails on over 5% of the records of {{ $labels.subject }}

      - alert: KafkaContractsRegistryFailing
        expr: |
          sum by (job, instance) (
            rate(kafka_contracts_registry_request_seconds_count{outcome=~"registry|denied"}[5m])
          ) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Registry calls from {{ $labels.instance }} keep failing

      - alert: KafkaContractsKmsFailed
        expr: |
          increase(kafka_contracts_kms_seconds_count{outcome!="ok"}[10m]) > 0
          or (
            kafka_contracts_kms_seconds_count{outcome!="ok"} > 0
            unless last_over_time(kafka_contracts_kms_seconds_count{outcome!="ok"}[10m] offset 10m)
          )
        labels:
          severity: warning
        annotations:
          summary: A call to {{ $labels.kms }} failed to {{ $labels.operation }} a key

      - alert: KafkaContractsKeyRotationFailed
        expr: |
          increase(kafka_contracts_dek_events_total{event="rotation_failed"}[10m]) > 0
          or (
            kafka_contracts_dek_events_total{event="rotation_failed"} > 0
            unless last_over_time(kafka_contracts_dek_events_total{event="rotation_failed"}[10m] offset 10m)
          )
        labels:
          severity: warning
        annotations:
          summary: A data key was not rotated by {{ $labels.instance }}

      - alert: KafkaContractsServiceLevelBreached
        expr: |
          increase(kafka_contracts_service_level_breaches_total[10m]) > 0
          or (
            kafka_contracts_service_level_breaches_total > 0
            unless last_over_time(kafka_contracts_service_level_breaches_total[10m] offset 10m)
          )
        labels:
          severity: warning
        annotations:
          summary: Subject {{ $labels.subject }} breached its {{ $labels.objective }} objective
