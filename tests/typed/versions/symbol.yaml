subject: groups-value
schema: {type: enum, name: BloodGroup, symbols: [A, B], confluent:tags: [PII]}
