package main

import (
	"fmt"

	"github.com/confluentinc/confluent-kafka-go/v2/schemaregistry"
	"github.com/confluentinc/confluent-kafka-go/v2/schemaregistry/serde"
	"github.com/jhump/protoreflect/desc"
	"github.com/jhump/protoreflect/desc/protoparse"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
)

type protobufModel struct{ protoreflect.MessageType }

// A dynamic message stands in for the package that protoc would generate.
func newProtobufModel(catalog schemaregistry.Client, contract schemaregistry.SchemaInfo, name string) (model, error) {
	const root = "contract.proto"
	sources := map[string]string{root: contract.Schema}
	if err := serde.ResolveReferences(catalog, contract, sources); err != nil {
		return nil, err
	}
	parser := protoparse.Parser{
		Accessor:     protoparse.FileContentsFromMap(sources),
		LookupImport: desc.LoadFileDescriptor,
	}
	files, err := parser.ParseFiles(root)
	if err != nil {
		return nil, err
	}
	message := files[0].FindMessage(name)
	if message == nil {
		return nil, fmt.Errorf("the contract has no message %q", name)
	}
	return protobufModel{dynamicpb.NewMessageType(message.UnwrapMessage())}, nil
}

func (m protobufModel) empty() any { return m.New().Interface() }

func (m protobufModel) fromJSON(text []byte) (any, error) {
	message := m.New().Interface()
	return message, protojson.Unmarshal(text, message)
}

func (protobufModel) toJSON(message any) ([]byte, error) {
	return protojson.MarshalOptions{UseProtoNames: true}.Marshal(message.(proto.Message))
}
