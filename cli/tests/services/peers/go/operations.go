package main

import (
	"encoding/json"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// A record is a line of `kafka-contracts serialize`, with its bytes in base64.
type record struct {
	Value   []byte            `json:"value"`
	Headers map[string][]byte `json:"headers"`
}

func register(r request) (any, error) {
	registry, err := connect(r)
	if err != nil {
		return nil, err
	}
	return registry.Register(r.Subject, r.Contract, false)
}

func write(r request) (any, error) {
	app, err := setUp(r)
	if err != nil {
		return nil, err
	}
	serializer, err := app.serializer()
	if err != nil {
		return nil, err
	}
	records := []record{}
	for _, value := range r.Values {
		message, err := app.model.fromJSON(value)
		if err != nil {
			return nil, err
		}
		headers, payload, err := serializer.SerializeWithHeaders(r.Topic, message)
		if err != nil {
			return nil, err
		}
		written := record{Value: payload, Headers: map[string][]byte{}}
		for _, header := range headers {
			written.Headers[header.Key] = header.Value
		}
		records = append(records, written)
	}
	return records, nil
}

func read(r request) (any, error) {
	app, err := setUp(r)
	if err != nil {
		return nil, err
	}
	deserializer, err := app.deserializer()
	if err != nil {
		return nil, err
	}
	values := []json.RawMessage{}
	for _, each := range r.Records {
		var headers []kafka.Header
		for key, value := range each.Headers {
			headers = append(headers, kafka.Header{Key: key, Value: value})
		}
		message := app.model.empty()
		err := deserializer.DeserializeWithHeadersInto(r.Topic, headers, each.Value, message)
		if err != nil {
			return nil, err
		}
		value, err := app.model.toJSON(message)
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}
