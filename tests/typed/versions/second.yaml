subject: orders-value
schema:
  type: record
  name: Order
  fields:
    - {name: cents, type: long}
    - {name: card, type: string, confluent:tags: [PII]}
    - {name: note, type: string, default: none}
ruleSet:
  domainRules:
    - {name: encrypt, type: ENCRYPT, tags: [PII], params: {encrypt.kek.name: kek, encrypt.kms.type: local-kms, encrypt.kms.key.id: key}}
