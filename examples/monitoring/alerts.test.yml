# promtool test rules examples/monitoring/alerts.test.yml
# Samples are a minute apart, and `_x20` is twenty minutes without the series.
rule_files:
  - alerts.yml

tests:
  - name: the first and the second lost letter fire, and stored letters do not
    interval: 1m
    input_series:
      - series: 'kafka_contracts_dead_letters_total{job="shop", instance="a", subject="orders", rule="positive", outcome="not_stored"}'
        values: _x20 1x29 2x10
      - series: 'kafka_contracts_dead_letters_total{job="shop", instance="a", subject="orders", rule="positive", outcome="redacted"}'
        values: 0+5x60
    alert_rule_test:
      - eval_time: 15m
        alertname: KafkaContractsDeadLetterNotStored
        exp_alerts: []
      - eval_time: 21m
        alertname: KafkaContractsDeadLetterNotStored
        exp_alerts:
          - exp_labels: {severity: critical, job: shop, instance: a, subject: orders, rule: positive, outcome: not_stored}
            exp_annotations:
              summary: A dead letter was not stored by a
      - eval_time: 45m
        alertname: KafkaContractsDeadLetterNotStored
        exp_alerts: []
      - eval_time: 52m
        alertname: KafkaContractsDeadLetterNotStored
        exp_alerts:
          - exp_labels: {severity: critical, job: shop, instance: a, subject: orders, rule: positive, outcome: not_stored}
            exp_annotations:
              summary: A dead letter was not stored by a

  - name: a failed scrape does not bring an old event back
    interval: 1m
    input_series:
      - series: 'kafka_contracts_dead_letters_total{job="shop", instance="a", subject="orders", rule="positive", outcome="not_stored"}'
        values: 1x29 stale 1x20
    alert_rule_test:
      - eval_time: 31m
        alertname: KafkaContractsDeadLetterNotStored
        exp_alerts: []
      - eval_time: 40m
        alertname: KafkaContractsDeadLetterNotStored
        exp_alerts: []

  - name: a failed encryption names the release, and a failed decryption is quiet
    interval: 1m
    input_series:
      - series: 'kafka_contracts_rule_total{job="shop", instance="a", subject="orders", rule="encryptPII", direction="WRITE", outcome="failed"}'
        values: _x20 1x29 2x10
      - series: 'kafka_contracts_rule_total{job="shop", instance="a", subject="orders", rule="encryptPII", direction="READ", outcome="failed"}'
        values: 0+5x60
      - series: 'kafka_contracts_application_info{job="shop", instance="a", application="checkout", version="1.4.0"}'
        values: 1x60
    alert_rule_test:
      - eval_time: 15m
        alertname: KafkaContractsEncryptionFailed
        exp_alerts: []
      - eval_time: 21m
        alertname: KafkaContractsEncryptionFailed
        exp_alerts:
          - exp_labels: {severity: critical, job: shop, instance: a, subject: orders, rule: encryptPII, direction: WRITE, outcome: failed, application: checkout, version: 1.4.0}
            exp_annotations:
              summary: Rule encryptPII failed to encrypt a record of orders
      - eval_time: 45m
        alertname: KafkaContractsEncryptionFailed
        exp_alerts: []
      - eval_time: 52m
        alertname: KafkaContractsEncryptionFailed
        exp_alerts:
          - exp_labels: {severity: critical, job: shop, instance: a, subject: orders, rule: encryptPII, direction: WRITE, outcome: failed, application: checkout, version: 1.4.0}
            exp_annotations:
              summary: Rule encryptPII failed to encrypt a record of orders

  - name: a long outage fires, and a short one does not
    interval: 1m
    input_series:
      - series: 'kafka_contracts_record_retries_total{job="shop", instance="a", topic="orders", kind="registry"}'
        values: 1 12 24x18 36+12x15
    alert_rule_test:
      - eval_time: 6m
        alertname: KafkaContractsRecordsWaiting
        exp_alerts: []
      - eval_time: 30m
        alertname: KafkaContractsRecordsWaiting
        exp_alerts:
          - exp_labels: {severity: critical, job: shop, instance: a, topic: orders, kind: registry}
            exp_annotations:
              summary: Records of orders wait for an outage to end (registry)

  - name: a failing rule fires with one release, with two and with none
    interval: 1m
    input_series:
      - series: 'kafka_contracts_rule_total{job="shop", instance="a", subject="orders", rule="positive", direction="WRITE", outcome="failed"}'
        values: 0+10x20
      - series: 'kafka_contracts_rule_total{job="shop", instance="a", subject="orders", rule="positive", direction="WRITE", outcome="passed"}'
        values: 0+90x20
      - series: 'kafka_contracts_application_info{job="shop", instance="a", application="checkout", version="1.4.0"}'
        values: 1x20
      - series: 'kafka_contracts_rule_total{job="shop", instance="b", subject="orders", rule="positive", direction="WRITE", outcome="failed"}'
        values: 0+10x20
      - series: 'kafka_contracts_rule_total{job="shop", instance="b", subject="orders", rule="positive", direction="WRITE", outcome="passed"}'
        values: 0+90x20
      - series: 'kafka_contracts_application_info{job="shop", instance="b", application="checkout", version="1.4.0"}'
        values: 1x20
      - series: 'kafka_contracts_application_info{job="shop", instance="b", application="billing", version="2.0.0"}'
        values: 1x20
      - series: 'kafka_contracts_rule_total{job="shop", instance="c", subject="orders", rule="positive", direction="WRITE", outcome="failed"}'
        values: 0+10x20
      - series: 'kafka_contracts_rule_total{job="shop", instance="c", subject="orders", rule="positive", direction="WRITE", outcome="passed"}'
        values: 0+90x20
    alert_rule_test:
      - eval_time: 5m
        alertname: KafkaContractsRuleFailing
        exp_alerts: []
      - eval_time: 15m
        alertname: KafkaContractsRuleFailing
        exp_alerts:
          - exp_labels: {severity: warning, job: shop, instance: a, subject: orders, rule: positive, direction: WRITE, application: checkout, version: 1.4.0}
            exp_annotations:
              summary: Rule positive fails on over 5% of the records of orders
          - exp_labels: {severity: warning, job: shop, instance: b, subject: orders, rule: positive, direction: WRITE}
            exp_annotations:
              summary: Rule positive fails on over 5% of the records of orders
          - exp_labels: {severity: warning, job: shop, instance: c, subject: orders, rule: positive, direction: WRITE}
            exp_annotations:
              summary: Rule positive fails on over 5% of the records of orders

  - name: a rule that seldom fails is quiet
    interval: 1m
    input_series:
      - series: 'kafka_contracts_rule_total{job="shop", instance="a", subject="orders", rule="positive", direction="WRITE", outcome="failed"}'
        values: 0+1x20
      - series: 'kafka_contracts_rule_total{job="shop", instance="a", subject="orders", rule="positive", direction="WRITE", outcome="passed"}'
        values: 0+90x20
    alert_rule_test:
      - eval_time: 15m
        alertname: KafkaContractsRuleFailing
        exp_alerts: []

  - name: an unavailable registry fires, and an unknown subject does not
    interval: 1m
    input_series:
      - series: 'kafka_contracts_registry_request_seconds_count{job="shop", instance="a", operation="version", outcome="registry"}'
        values: _x20 1+1x20
      - series: 'kafka_contracts_registry_request_seconds_count{job="shop", instance="a", operation="version", outcome="not_found"}'
        values: 0+5x40
    alert_rule_test:
      - eval_time: 19m
        alertname: KafkaContractsRegistryFailing
        exp_alerts: []
      - eval_time: 35m
        alertname: KafkaContractsRegistryFailing
        exp_alerts:
          - exp_labels: {severity: warning, job: shop, instance: a}
            exp_annotations:
              summary: Registry calls from a keep failing

  - name: failed KMS calls fire, and successful ones do not
    interval: 1m
    input_series:
      - series: 'kafka_contracts_kms_seconds_count{job="shop", instance="a", kms="aws-kms", operation="unwrap", outcome="denied"}'
        values: _x20 1x29 2x10
      - series: 'kafka_contracts_kms_seconds_count{job="shop", instance="a", kms="aws-kms", operation="unwrap", outcome="ok"}'
        values: 0+5x60
    alert_rule_test:
      - eval_time: 15m
        alertname: KafkaContractsKmsFailed
        exp_alerts: []
      - eval_time: 21m
        alertname: KafkaContractsKmsFailed
        exp_alerts:
          - exp_labels: {severity: warning, job: shop, instance: a, kms: aws-kms, operation: unwrap, outcome: denied}
            exp_annotations:
              summary: A call to aws-kms failed to unwrap a key
      - eval_time: 45m
        alertname: KafkaContractsKmsFailed
        exp_alerts: []
      - eval_time: 52m
        alertname: KafkaContractsKmsFailed
        exp_alerts:
          - exp_labels: {severity: warning, job: shop, instance: a, kms: aws-kms, operation: unwrap, outcome: denied}
            exp_annotations:
              summary: A call to aws-kms failed to unwrap a key

  - name: failed rotations fire, and successful ones do not
    interval: 1m
    input_series:
      - series: 'kafka_contracts_dek_events_total{job="shop", instance="a", event="rotation_failed"}'
        values: _x20 1x29 2x10
      - series: 'kafka_contracts_dek_events_total{job="shop", instance="a", event="rotated"}'
        values: 0+5x60
    alert_rule_test:
      - eval_time: 15m
        alertname: KafkaContractsKeyRotationFailed
        exp_alerts: []
      - eval_time: 21m
        alertname: KafkaContractsKeyRotationFailed
        exp_alerts:
          - exp_labels: {severity: warning, job: shop, instance: a, event: rotation_failed}
            exp_annotations:
              summary: A data key was not rotated by a
      - eval_time: 45m
        alertname: KafkaContractsKeyRotationFailed
        exp_alerts: []
      - eval_time: 52m
        alertname: KafkaContractsKeyRotationFailed
        exp_alerts:
          - exp_labels: {severity: warning, job: shop, instance: a, event: rotation_failed}
            exp_annotations:
              summary: A data key was not rotated by a

  - name: each breach fires, and then resolves
    interval: 1m
    input_series:
      - series: 'kafka_contracts_service_level_breaches_total{job="shop", instance="a", subject="orders", direction="WRITE", objective="freshness", field="created_at"}'
        values: _x20 1x29 2x10
    alert_rule_test:
      - eval_time: 15m
        alertname: KafkaContractsServiceLevelBreached
        exp_alerts: []
      - eval_time: 21m
        alertname: KafkaContractsServiceLevelBreached
        exp_alerts:
          - exp_labels: {severity: warning, job: shop, instance: a, subject: orders, direction: WRITE, objective: freshness, field: created_at}
            exp_annotations:
              summary: Subject orders breached its freshness objective
      - eval_time: 45m
        alertname: KafkaContractsServiceLevelBreached
        exp_alerts: []
      - eval_time: 52m
        alertname: KafkaContractsServiceLevelBreached
        exp_alerts:
          - exp_labels: {severity: warning, job: shop, instance: a, subject: orders, direction: WRITE, objective: freshness, field: created_at}
            exp_annotations:
              summary: Subject orders breached its freshness objective
