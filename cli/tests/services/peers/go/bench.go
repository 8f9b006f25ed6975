package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/confluentinc/confluent-kafka-go/v2/schemaregistry"
	"github.com/confluentinc/confluent-kafka-go/v2/schemaregistry/serde"
)

// The answer is the nanoseconds for one write and for one read of the order in benches/workload.
func bench(r request) (any, error) {
	if len(r.Values) != 1 {
		return nil, errors.New("`values` must hold the one order")
	}
	app, err := setUp(r)
	if err != nil {
		return nil, err
	}
	// The default strategy hashes the schema's text for each record.
	app.config.SubjectNameStrategyType = serde.TopicNameStrategyType
	// The client runs a contract's rules only if it takes the contract from the registry.
	app.config.UseLatestVersion = true
	serializer, err := app.serializer()
	if err != nil {
		return nil, err
	}
	// A reader needs only the writer's contract, and is quicker without a second one.
	app.config.UseLatestVersion = false
	deserializer, err := app.deserializer()
	if err != nil {
		return nil, err
	}
	input, output := app.quickestModels()

	var payload []byte
	var result any
	writes := func(calls int) (func() error, error) {
		// Rules change a message in place, so each call needs its own.
		messages := make([]any, calls)
		for index := range messages {
			if messages[index], err = input.fromJSON(r.Values[0]); err != nil {
				return nil, err
			}
		}
		return func() (err error) {
			payload, err = serializer.Serialize(r.Topic, messages[0])
			messages = messages[1:]
			return err
		}, nil
	}
	reads := func(int) (func() error, error) {
		return func() error {
			result = output.empty()
			return deserializer.DeserializeInto(r.Topic, payload, result)
		}, nil
	}
	for _, each := range []side{writes, reads} {
		if _, err := each.round(1); err != nil {
			return nil, err
		}
	}
	if err := app.checkOrder(output, r.Values[0], result); err != nil {
		return nil, err
	}
	times, err := race(writes, reads)
	if err != nil {
		return nil, err
	}
	return map[string]float64{"write": times[0], "read": times[1]}, nil
}

func (a *application) quickestModels() (input, output model) {
	if dynamic, isProtobuf := a.model.(protobufModel); isProtobuf {
		generated := protobufModel{protoOrderType(dynamic.Descriptor())}
		return generated, generated
	}
	// CEL knows a struct's fields only by their Go names, so `message.order_id` needs a map.
	if a.hasRule("CEL") {
		return a.model, jsonModel[order]{}
	}
	return jsonModel[order]{}, jsonModel[order]{}
}

func (a *application) checkOrder(output model, written []byte, result any) error {
	var sent document
	if err := json.Unmarshal(written, &sent); err != nil {
		return err
	}
	// The workload has one such rule, which marks the note for good.
	if a.hasRule("CEL_FIELD") {
		sent["note"] = fmt.Sprint("web: ", sent["note"])
	}
	expected, err := json.Marshal(sent)
	if err != nil {
		return err
	}
	message, err := output.fromJSON(expected)
	if err != nil {
		return err
	}
	// Both go through the model, because Protobuf's JSON form quotes long integers.
	wanted, wantedErr := output.toJSON(message)
	got, gotErr := output.toJSON(result)
	if err := errors.Join(wantedErr, gotErr); err != nil {
		return err
	}
	if !slices.Equal(got, wanted) {
		return fmt.Errorf("it reads %s in place of %s", got, wanted)
	}
	return nil
}

func (a *application) hasRule(kind string) bool {
	rules := a.contract.RuleSet
	return rules != nil && slices.ContainsFunc(rules.DomainRules, func(rule schemaregistry.Rule) bool {
		return rule.Type == kind
	})
}
