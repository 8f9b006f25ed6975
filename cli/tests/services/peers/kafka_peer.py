"""Confluent's Python client on a topic: `write` or `read COUNT`, with lines of JSON in or out.

Arguments: BROKERS REGISTRY TOPIC write | read COUNT. Records that a rule refuses go to its
dead-letter topic and give the line `"refused"`.
"""

import json
import sys

from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.rules.cel.cel_executor import CelExecutor
from confluent_kafka.schema_registry.rules.dlq.dlq_action import DlqAction
from confluent_kafka.schema_registry.rules.encryption.encrypt_executor import FieldEncryptionExecutor
from confluent_kafka.schema_registry.rules.encryption.localkms.local_driver import LocalKmsDriver
from confluent_kafka.serialization import MessageField, SerializationContext, SerializationError

brokers, url, topic, action = sys.argv[1:5]
cluster = {"bootstrap.servers": brokers}
for part in (CelExecutor, FieldEncryptionExecutor, LocalKmsDriver):
    part.register()
DlqAction.register({**cluster, "dlq.auto.flush": True})
registry = SchemaRegistryClient({"url": url})
is_json = registry.get_latest_version(f"{topic}-value").schema.schema_type == "JSON"
options = {"schema_registry_client": registry, "schema_str": None}


def write():
    conf = {"use.latest.version": True, "auto.register.schemas": False}
    serialize = (JSONSerializer if is_json else AvroSerializer)(conf=conf, **options)
    producer = Producer(cluster)
    for line in sys.stdin:
        headers = [("trace", b"python")]
        try:
            value = serialize(json.loads(line), SerializationContext(topic, MessageField.VALUE, headers))
        except SerializationError:
            yield "refused"
        else:
            producer.produce(topic, value, key="k", headers=headers)
            yield "sent"
    assert producer.flush(60) == 0


def read():
    deserialize = (JSONDeserializer if is_json else AvroDeserializer)(**options)
    consumer = Consumer({**cluster, "group.id": "python", "enable.auto.commit": False})
    consumer.assign([TopicPartition(topic, 0, OFFSET_BEGINNING)])
    for _ in range(int(sys.argv[5])):
        record = consumer.poll(60)
        try:
            yield deserialize(record.value(), SerializationContext(topic, MessageField.VALUE, record.headers()))
        except SerializationError:
            yield "refused"
    consumer.close()


for answer in {"write": write, "read": read}[action]():
    print(json.dumps(answer))
