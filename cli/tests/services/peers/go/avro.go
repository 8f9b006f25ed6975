package main

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/big"
	"reflect"
	"time"

	"github.com/confluentinc/confluent-avro-go/v2"
	"github.com/confluentinc/confluent-kafka-go/v2/schemaregistry"
)

const secondsInADay = 24 * 60 * 60

// An avroModel keeps records in maps, with the Go types that the Avro library has for each field.
type avroModel struct{ schema avro.Schema }

func newAvroModel(catalog schemaregistry.Client, contract schemaregistry.SchemaInfo) (model, error) {
	schema, err := parseAvro(catalog, contract, &avro.SchemaCache{})
	return avroModel{schema}, err
}

func parseAvro(catalog schemaregistry.Client, contract schemaregistry.SchemaInfo, names *avro.SchemaCache) (avro.Schema, error) {
	for _, reference := range contract.References {
		version, err := catalog.GetSchemaMetadata(reference.Subject, reference.Version)
		if err != nil {
			return nil, err
		}
		if _, err := parseAvro(catalog, version.SchemaInfo, names); err != nil {
			return nil, err
		}
	}
	return avro.ParseWithCache(contract.Schema, "", names)
}

func (avroModel) empty() any { return new(map[string]any) }

func (m avroModel) fromJSON(text []byte) (any, error) {
	var plain document
	if err := json.Unmarshal(text, &plain); err != nil {
		return nil, err
	}
	value, err := toAvro(m.schema, map[string]any(plain))
	fields, _ := value.(map[string]any)
	return &fields, err
}

func (m avroModel) toJSON(message any) ([]byte, error) {
	value, err := fromAvro(m.schema, *message.(*map[string]any))
	if err != nil {
		return nil, err
	}
	return json.Marshal(value)
}

func toAvro(schema avro.Schema, value any) (any, error) {
	schema = named(schema)
	if union, isUnion := schema.(*avro.UnionSchema); isUnion {
		return toFirstBranch(union, value)
	}
	kind := schema.Type()
	switch value := value.(type) {
	case nil:
		if kind == avro.Null {
			return nil, nil
		}
	case bool:
		if kind == avro.Boolean {
			return value, nil
		}
	case int64:
		// The library takes dates and times as integers too, except for time-micros.
		switch {
		case logical(schema) != nil && logical(schema).Type() == avro.TimeMicros:
			return time.Duration(value) * time.Microsecond, nil
		case kind == avro.Long:
			return value, nil
		case kind == avro.Int && value == int64(int32(value)):
			return int(value), nil
		}
		return toAvro(schema, float64(value))
	case float64:
		switch kind {
		case avro.Float:
			return float32(value), nil
		case avro.Double:
			return value, nil
		}
	case string:
		switch kind {
		case avro.String, avro.Enum:
			return value, nil
		case avro.Bytes, avro.Fixed:
			return toBinary(schema, value)
		}
	default:
		return convertParts(schema, value, toAvro)
	}
	return nil, fmt.Errorf("%v is no Avro %s", value, kind)
}

func toFirstBranch(union *avro.UnionSchema, value any) (any, error) {
	for _, branch := range union.Types() {
		converted, err := toAvro(branch, value)
		if err != nil {
			continue
		}
		if _, isPrimitive := branch.(*avro.PrimitiveSchema); isPrimitive || value == nil {
			return converted, nil
		}
		// The library cannot tell the other branches from their Go types.
		return map[string]any{branchName(branch): converted}, nil
	}
	return nil, fmt.Errorf("%v fits no branch of %s", value, union)
}

func toBinary(schema avro.Schema, text string) (any, error) {
	if _, isDecimal := logical(schema).(*avro.DecimalLogicalSchema); isDecimal {
		number := new(big.Rat)
		return number, number.UnmarshalText([]byte(text))
	}
	content, err := base64.StdEncoding.DecodeString(text)
	if err != nil || schema.Type() == avro.Bytes {
		return content, err
	}
	array := reflect.New(reflect.ArrayOf(len(content), reflect.TypeFor[byte]())).Elem()
	reflect.Copy(array, reflect.ValueOf(content))
	return array.Interface(), nil
}

func fromAvro(schema avro.Schema, value any) (any, error) {
	schema = named(schema)
	if union, isUnion := schema.(*avro.UnionSchema); isUnion {
		return fromBranch(union, value)
	}
	switch value := value.(type) {
	case map[string]any, []any:
		return convertParts(schema, value, fromAvro)
	case *big.Rat:
		return value.FloatString(logical(schema).(*avro.DecimalLogicalSchema).Scale()), nil
	case time.Time:
		switch logical(schema).Type() {
		case avro.Date:
			return value.Unix() / secondsInADay, nil
		case avro.TimestampMillis, avro.LocalTimestampMillis:
			return value.UnixMilli(), nil
		}
		return value.UnixMicro(), nil
	case time.Duration:
		if logical(schema).Type() == avro.TimeMillis {
			return value.Milliseconds(), nil
		}
		return value.Microseconds(), nil
	}
	// A fixed is an array, which encoding/json would give as a list of numbers.
	if array := reflect.ValueOf(value); array.Kind() == reflect.Array {
		content := make([]byte, array.Len())
		reflect.Copy(reflect.ValueOf(content), array)
		return content, nil
	}
	return value, nil
}

// The library gives some branches bare, and the others in a map under their name.
func fromBranch(union *avro.UnionSchema, value any) (any, error) {
	wrapper, _ := value.(map[string]any)
	for _, branch := range union.Types() {
		if inner, isWrapped := wrapper[branchName(branch)]; isWrapped && len(wrapper) == 1 {
			return fromAvro(branch, inner)
		}
	}
	for _, branch := range union.Types() {
		switch value.(type) {
		case *big.Rat, time.Time, time.Duration:
			if logical(branch) == nil {
				continue
			}
		}
		if converted, err := fromAvro(branch, value); err == nil {
			return converted, nil
		}
	}
	return nil, fmt.Errorf("%v fits no branch of %s", value, union)
}

// Records, maps and arrays have the same shape on both sides, so both directions share this.
func convertParts(schema avro.Schema, value any, convert func(avro.Schema, any) (any, error)) (_ any, err error) {
	if items, isList := value.([]any); isList && schema.Type() == avro.Array {
		converted := make([]any, len(items))
		for index, item := range items {
			if converted[index], err = convert(schema.(*avro.ArraySchema).Items(), item); err != nil {
				return nil, err
			}
		}
		return converted, nil
	}
	members, isObject := value.(map[string]any)
	if !isObject {
		return nil, fmt.Errorf("%v is no Avro %s", value, schema.Type())
	}
	converted := map[string]any{}
	for name, member := range members {
		part := memberSchema(schema, name)
		if part == nil {
			return nil, fmt.Errorf("%s has no member %q", branchName(schema), name)
		}
		if converted[name], err = convert(part, member); err != nil {
			return nil, err
		}
	}
	return converted, nil
}

func memberSchema(schema avro.Schema, name string) avro.Schema {
	switch schema := schema.(type) {
	case *avro.MapSchema:
		return schema.Values()
	case *avro.RecordSchema:
		for _, field := range schema.Fields() {
			if field.Name() == name {
				return field.Type()
			}
		}
	}
	return nil
}

func named(schema avro.Schema) avro.Schema {
	if reference, isReference := schema.(*avro.RefSchema); isReference {
		return reference.Schema()
	}
	return schema
}

func branchName(schema avro.Schema) string {
	if withName, hasName := named(schema).(avro.NamedSchema); hasName {
		return withName.FullName()
	}
	return string(schema.Type())
}

func logical(schema avro.Schema) avro.LogicalSchema {
	if annotated, canHaveOne := named(schema).(avro.LogicalTypeSchema); canHaveOne {
		return annotated.Logical()
	}
	return nil
}
