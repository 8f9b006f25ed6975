// Confluent's JavaScript client behind the line protocol that support/peer.rs describes.

const readline = require('node:readline');
const confluent = require('@confluentinc/schemaregistry');
const protobuf = require('@bufbuild/protobuf');

const VALUE = confluent.SerdeType.VALUE;
const EXECUTORS = [
  confluent.CelExecutor,
  confluent.CelFieldExecutor,
  confluent.JsonataExecutor,
  confluent.EncryptionExecutor,
  confluent.FieldEncryptionExecutor,
];
const SERDES = {
  AVRO: [confluent.AvroSerializer, confluent.AvroDeserializer],
  JSON: [confluent.JsonSerializer, confluent.JsonDeserializer],
  PROTOBUF: [confluent.ProtobufSerializer, confluent.ProtobufDeserializer],
};

const connect = (request) => new confluent.SchemaRegistryClient({ baseURLs: [request.registry] });

// Java's properties as this client's configuration.
function configuration(settings) {
  const {
    'use.latest.version': latest,
    'use.latest.with.metadata': metadata,
    'auto.register.schemas': register,
    ...ruleConfig
  } = settings;
  return {
    useLatestVersion: latest === 'true',
    useLatestWithMetadata: metadata && Object.fromEntries(metadata.split(',').map((pair) => pair.split('='))),
    autoRegisterSchemas: register === 'true',
    ruleConfig,
  };
}

// What one application would set up. No key or schema outlives a request.
async function setUp(request) {
  confluent.clearKmsClients();
  const rules = new confluent.RuleRegistry();
  EXECUTORS.forEach((Executor) => rules.registerExecutor(new Executor()));
  // Another client, so that this look-up fills none of the serializers' caches.
  const catalog = connect(request);
  const schema = await catalog.getSchemaMetadata(`${request.topic}-value`, request.version, false, 'serialized');
  const config = configuration(request.settings);
  let type;
  if (request.message) {
    // Stands in for the module that protoc would generate.
    const file = await new confluent.ProtobufDeserializer(catalog, VALUE, {}).toFileDesc(catalog, schema);
    config.registry = protobuf.createMutableRegistry(file);
    type = config.registry.getMessage(request.message);
  }
  const [serializer, deserializer] = SERDES[schema.schemaType ?? 'AVRO'].map(
    (Serde) => () => new Serde(connect(request), VALUE, config, rules),
  );
  return { serializer, deserializer, type };
}

const operations = {
  register: (request) => connect(request).register(request.subject, request.contract),

  async write(request) {
    const client = await setUp(request);
    const serializer = client.serializer();
    const records = [];
    for (const value of request.values) {
      const message = client.type ? protobuf.fromJson(client.type, value) : value;
      records.push({ value: (await serializer.serialize(request.topic, message)).toString('base64') });
    }
    return records;
  },

  async read(request) {
    const client = await setUp(request);
    const deserializer = client.deserializer();
    const values = [];
    for (const record of request.records) {
      const message = await deserializer.deserialize(request.topic, Buffer.from(record.value, 'base64'));
      values.push(client.type ? protobuf.toJson(client.type, message, { useProtoFieldName: true }) : message);
    }
    return values;
  },
};

async function main() {
  confluent.LocalKmsDriver.register();
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const request = JSON.parse(line);
    const reply = await operations[request.operation](request).then(
      (result) => ({ result }),
      (error) => ({ error: error.stack ?? String(error) }),
    );
    console.log(JSON.stringify(reply));
  }
}

main();
