subject: orders-value
schemaType: AVRO
schema: '"string"'
metadata:
  tags: {"**.ssn": [PII]}
  properties: {owner: shop, major: 1}
  sensitive: [owner]
ruleSet:
  domainRules:
    - {name: check, kind: condition, mode: write, type: CEL, expr: "true", params: {a: b}}
