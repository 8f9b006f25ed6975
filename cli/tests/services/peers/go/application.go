package main

import (
	"strings"

	"github.com/confluentinc/confluent-avro-go/v2"
	"github.com/confluentinc/confluent-kafka-go/v2/schemaregistry"
	"github.com/confluentinc/confluent-kafka-go/v2/schemaregistry/rules/cel"
	"github.com/confluentinc/confluent-kafka-go/v2/schemaregistry/rules/encryption"
	_ "github.com/confluentinc/confluent-kafka-go/v2/schemaregistry/rules/encryption/localkms"
	"github.com/confluentinc/confluent-kafka-go/v2/schemaregistry/rules/jsonata"
	"github.com/confluentinc/confluent-kafka-go/v2/schemaregistry/serde"
	"github.com/confluentinc/confluent-kafka-go/v2/schemaregistry/serde/avrov3"
	"github.com/confluentinc/confluent-kafka-go/v2/schemaregistry/serde/jsonschema"
	"github.com/confluentinc/confluent-kafka-go/v2/schemaregistry/serde/protobuf"
	tink "github.com/tink-crypto/tink-go/v2/core/registry"
)

// A model is a Go type in which an application keeps its messages.
type model interface {
	empty() any
	fromJSON(text []byte) (any, error)
	toJSON(message any) ([]byte, error)
}

// An application is what one user of the client would set up.
type application struct {
	registry    schemaregistry.Client
	contract    schemaregistry.SchemaInfo
	model       model
	config      serde.SerializerConfig
	idsInHeader bool
}

func connect(r request) (schemaregistry.Client, error) {
	return schemaregistry.NewClient(schemaregistry.NewConfig(r.Registry))
}

func setUp(r request) (*application, error) {
	forgetEarlierRequests()
	// This is another client, so that its look-ups fill none of the serializers' caches.
	catalog, err := connect(r)
	if err != nil {
		return nil, err
	}
	version, err := catalog.GetSchemaMetadata(r.Topic+"-value", r.Version)
	if err != nil {
		return nil, err
	}
	app := &application{contract: version.SchemaInfo}
	app.configure(r.Settings)
	if app.registry, err = connect(r); err != nil {
		return nil, err
	}
	switch app.contract.SchemaType {
	case protobuf.SchemaType:
		app.model, err = newProtobufModel(catalog, app.contract, r.Message)
	case jsonschema.SchemaType:
		app.model = jsonModel[document]{}
	default:
		app.model, err = newAvroModel(catalog, app.contract)
	}
	return app, err
}

// The client keeps its executors, KMS clients and named Avro types in global variables, and no
// key or schema may outlive a request.
func forgetEarlierRequests() {
	cel.Register()
	jsonata.Register()
	encryption.Register()
	tink.ClearKMSClients()
	avro.DefaultSchemaCache = &avro.SchemaCache{}
}

// The settings come under Java's property names.
func (a *application) configure(settings map[string]string) {
	a.config = *serde.NewSerializerConfig()
	a.config.AutoRegisterSchemas = false
	a.config.RuleConfig = map[string]string{}
	for name, value := range settings {
		switch name {
		case "auto.register.schemas":
			a.config.AutoRegisterSchemas = value == "true"
		case "use.latest.version":
			a.config.UseLatestVersion = value == "true"
		case "use.latest.with.metadata":
			a.config.UseLatestWithMetadata = map[string]string{}
			for pair := range strings.SplitSeq(value, ",") {
				key, wanted, _ := strings.Cut(pair, "=")
				a.config.UseLatestWithMetadata[key] = wanted
			}
		case "value.schema.id.serializer":
			a.idsInHeader = strings.HasSuffix(value, ".HeaderSchemaIdSerializer")
		default:
			a.config.RuleConfig[name] = value
		}
	}
}

func (a *application) serializer() (serde.Serializer, error) {
	ids := serde.PrefixSchemaIDSerializer
	if a.idsInHeader {
		ids = serde.HeaderSchemaIDSerializer
	}
	switch a.contract.SchemaType {
	case protobuf.SchemaType:
		config := protobuf.SerializerConfig{SerializerConfig: a.config}
		serializer, err := protobuf.NewSerializer(a.registry, serde.ValueSerde, &config)
		if err == nil {
			serializer.SchemaIDSerializer = ids
		}
		return serializer, err
	case jsonschema.SchemaType:
		config := jsonschema.SerializerConfig{SerializerConfig: a.config, EnableValidation: true}
		serializer, err := jsonschema.NewSerializer(a.registry, serde.ValueSerde, &config)
		if err == nil {
			serializer.SchemaIDSerializer = ids
		}
		return serializer, err
	default:
		config := avrov3.SerializerConfig{SerializerConfig: a.config}
		serializer, err := avrov3.NewSerializer(a.registry, serde.ValueSerde, &config)
		if err == nil {
			serializer.SchemaIDSerializer = ids
		}
		return serializer, err
	}
}

func (a *application) deserializer() (serde.Deserializer, error) {
	common := serde.DeserializerConfig{
		UseLatestVersion:        a.config.UseLatestVersion,
		UseLatestWithMetadata:   a.config.UseLatestWithMetadata,
		RuleConfig:              a.config.RuleConfig,
		SubjectNameStrategyType: a.config.SubjectNameStrategyType,
	}
	switch a.contract.SchemaType {
	case protobuf.SchemaType:
		config := protobuf.DeserializerConfig{DeserializerConfig: common}
		return protobuf.NewDeserializer(a.registry, serde.ValueSerde, &config)
	case jsonschema.SchemaType:
		config := jsonschema.DeserializerConfig{DeserializerConfig: common, EnableValidation: true}
		return jsonschema.NewDeserializer(a.registry, serde.ValueSerde, &config)
	default:
		config := avrov3.DeserializerConfig{DeserializerConfig: common}
		return avrov3.NewDeserializer(a.registry, serde.ValueSerde, &config)
	}
}
