package main

import (
	"bytes"
	"encoding/json"
)

// A jsonModel keeps messages in a type that encoding/json can fill.
type jsonModel[T any] struct{}

func (jsonModel[T]) empty() any { return new(T) }

func (jsonModel[T]) fromJSON(text []byte) (any, error) {
	message := new(T)
	return message, json.Unmarshal(text, message)
}

func (jsonModel[T]) toJSON(message any) ([]byte, error) { return json.Marshal(message) }

// A document is a JSON object whose integers are exact, as they would be in an application's
// struct. In a bare map, encoding/json would round them to float64.
type document map[string]any

func (d *document) UnmarshalJSON(text []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var members map[string]any
	if err := decoder.Decode(&members); err != nil {
		return err
	}
	*d = withNativeNumbers(members).(map[string]any)
	return nil
}

// Rules would take a json.Number for a string.
func withNativeNumbers(value any) any {
	switch value := value.(type) {
	case json.Number:
		if integer, err := value.Int64(); err == nil {
			return integer
		}
		float, _ := value.Float64()
		return float
	case []any:
		for index, item := range value {
			value[index] = withNativeNumbers(item)
		}
	case map[string]any:
		for name, member := range value {
			value[name] = withNativeNumbers(member)
		}
	}
	return value
}
