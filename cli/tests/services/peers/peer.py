"""Confluent's Python client behind the line protocol that support/peer.rs describes."""

import base64
import decimal
import json
import sys
import traceback
import uuid

import celpy
import fastavro.read
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient, header_schema_id_serializer
from confluent_kafka.schema_registry._sync.protobuf import _resolve_named_schema
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.common.protobuf import _init_pool, _str_to_proto
from confluent_kafka.schema_registry.confluent.type.variant_utils import VariantBuilder
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.schema_registry.rule_registry import RuleRegistry
from confluent_kafka.schema_registry.rules.cel.cel_executor import CelExecutor
from confluent_kafka.schema_registry.rules.cel.cel_field_executor import CelFieldExecutor
from confluent_kafka.schema_registry.rules.cel.cel_field_presence import InterpretedRunner
from confluent_kafka.schema_registry.rules.cel.extra_func import EXTRA_FUNCS
from confluent_kafka.schema_registry.rules.encryption.awskms.aws_driver import AwsKmsDriver
from confluent_kafka.schema_registry.rules.encryption.encrypt_executor import (
    EncryptionExecutor,
    FieldEncryptionExecutor,
)
from confluent_kafka.schema_registry.rules.encryption.hcvault.hcvault_driver import HcVaultKmsDriver
from confluent_kafka.schema_registry.rules.encryption.localkms.local_driver import LocalKmsDriver
from confluent_kafka.schema_registry.rules.jsonata.jsonata_executor import JsonataExecutor
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import json_format
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

EXECUTORS = [CelExecutor, CelFieldExecutor, JsonataExecutor, EncryptionExecutor, FieldEncryptionExecutor]


class Client:
    """What one application would set up. No key or schema outlives a request."""

    def __init__(self, request):
        self.topic = request["topic"]
        self.registry = SchemaRegistryClient({"url": request["registry"]})
        conf, rule_conf = split_settings(request["settings"])
        rules = RuleRegistry()
        for executor in EXECUTORS:
            rules.register_executor(executor())
        self.options = dict(
            schema_registry_client=self.registry, conf=conf, rule_conf=rule_conf, rule_registry=rules
        )
        # Another client, so that this look-up fills none of the serializers' caches.
        self.catalog = SchemaRegistryClient({"url": request.get("descriptors", request["registry"])})
        # This client reads Protobuf schemas only as descriptors, and does without a registry that has none.
        if "descriptors" in request:
            self.options["schema_registry_client"] = None
        self.schema = self.catalog.get_version(f"{self.topic}-value", request["version"], fmt="serialized").schema
        self.message_class = request["message"] and self.load_message_class(request["message"])

    def load_message_class(self, name):
        """Stands in for the module that protoc would generate."""
        pool = DescriptorPool()
        _init_pool(pool)
        _resolve_named_schema(self.schema, self.catalog, pool)
        pool.Add(_str_to_proto("contract.proto", self.schema.schema_str))
        return GetMessageClass(pool.FindMessageTypeByName(name))

    def serializer(self):
        if self.message_class:
            serialize = ProtobufSerializer(self.message_class, **self.options)
            return lambda value, context: serialize(json_format.ParseDict(value, self.message_class()), context)
        kind = JSONSerializer if self.schema.schema_type == "JSON" else AvroSerializer
        return kind(schema_str=None, **self.options)

    def deserializer(self):
        if self.message_class:
            return ProtobufDeserializer(self.message_class, **self.options)
        kind = JSONDeserializer if self.schema.schema_type == "JSON" else AvroDeserializer
        return kind(schema_str=None, **self.options)

    def context(self, headers):
        return SerializationContext(self.topic, MessageField.VALUE, headers)


def split_settings(settings):
    """Java's properties as this client's two dictionaries."""
    conf, rule_conf = {}, {}
    for name, value in settings.items():
        if name in ("use.latest.version", "auto.register.schemas"):
            conf[name] = value == "true"
        elif name == "use.latest.with.metadata":
            conf[name] = dict(pair.split("=") for pair in value.split(","))
        elif name == "value.schema.id.serializer" and value.endswith(".HeaderSchemaIdSerializer"):
            conf["schema.id.serializer"] = header_schema_id_serializer
        else:
            rule_conf[name] = value
    return conf, rule_conf


def register(request):
    registry = SchemaRegistryClient({"url": request["registry"]})
    return registry.register_schema(request["subject"], Schema.from_dict(request["contract"]))


def write(request):
    client = Client(request)
    serialize, records = client.serializer(), []
    for value in request["values"]:
        context = client.context({})
        records.append({"value": serialize(value, context), "headers": context.headers})
    return records


def read(request):
    client = Client(request)
    deserialize, values = client.deserializer(), []
    for record in request["records"]:
        headers = {name: base64.b64decode(value) for name, value in record.get("headers", {}).items()}
        values.append(deserialize(base64.b64decode(record["value"]), client.context(headers)))
    return values


def cel(request):
    environment = celpy.Environment(runner_class=InterpretedRunner)

    def evaluate(expression):
        try:
            result = environment.program(environment.compile(expression), functions=EXTRA_FUNCS).evaluate({})
        except Exception:
            return "error"
        return bool(result) if isinstance(result, celpy.celtypes.BoolType) else result

    return [evaluate(expression) for expression in request["expressions"]]


def variants(_):
    """A variant of each primitive type, as a CEL expression."""
    samples = [
        ("boolean", False), ("byte", -2), ("short", 300), ("int", -70000), ("long", 2**40), ("float", 0.5),
        ("double", -1.25), ("string", "long " * 20), ("binary", b"\xff\x00"), ("date", 19000),
        ("time", 3_600_001_000), ("timestamp_tz", 1_700_000_000_000_001), ("timestamp_ntz", -1_000_000),
        ("timestamp_nanos_tz", 1_700_000_000_000_000_001), ("uuid", uuid.UUID(int=2**100 + 5)),
        ("decimal", decimal.Decimal("-1.50")),
    ]
    expressions = []
    for kind, value in samples:
        builder = VariantBuilder()
        getattr(builder, f"append_{kind}")(value)
        built = builder.build()
        parts = ["".join(f"\\x{byte:02x}" for byte in part) for part in (built.value, built.metadata)]
        expressions.append("variant(b'{}', b'{}')".format(*parts))
    return expressions


def plain_json(value):
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, (decimal.Decimal, uuid.UUID)):
        return str(value)
    if isinstance(value, Message):
        return json_format.MessageToDict(value, preserving_proto_field_name=True)
    raise TypeError(f"{type(value)} has no plain JSON form")


def main():
    for driver in (LocalKmsDriver, HcVaultKmsDriver, AwsKmsDriver):
        driver.register()
    # Plain JSON gives dates and times as their integers.
    for logical_type in list(fastavro.read.LOGICAL_READERS):
        if "date" in logical_type or "time" in logical_type:
            del fastavro.read.LOGICAL_READERS[logical_type]
    operations = {"register": register, "write": write, "read": read, "cel": cel, "variants": variants}
    for line in sys.stdin:
        request = json.loads(line)
        try:
            reply = json.dumps({"result": operations[request["operation"]](request)}, default=plain_json)
        except Exception:
            reply = json.dumps({"error": traceback.format_exc()})
        print(reply, flush=True)


main()
