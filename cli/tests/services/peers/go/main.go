// Peer is Confluent's Go client behind the line protocol that support/peer.rs describes.
//
// It needs cgo, although it never meets a broker, because the client's serializers import the
// package that links the bundled librdkafka.
package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"runtime/debug"

	"github.com/confluentinc/confluent-kafka-go/v2/schemaregistry"
)

// A request has the arguments of every operation, and each operation uses some of them.
type request struct {
	Operation string
	Registry  string
	Subject   string
	Contract  schemaregistry.SchemaInfo
	Topic     string
	Message   string
	Version   int
	Settings  map[string]string
	Values    []json.RawMessage
	Records   []record
}

var operations = map[string]func(request) (any, error){
	"register": register,
	"write":    write,
	"read":     read,
	"bench":    bench,
}

func main() {
	requests, replies := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var line json.RawMessage
		if err := requests.Decode(&line); err == io.EOF {
			return
		} else if err != nil {
			log.Fatal(err)
		}
		result, err := answer(line)
		reply := map[string]any{"result": result}
		if err != nil {
			reply = map[string]any{"error": err.Error()}
		}
		if err := replies.Encode(reply); err != nil {
			log.Fatal(err)
		}
	}
}

func answer(line []byte) (result json.RawMessage, err error) {
	// The tests share this process, so a panic of the client must fail only its own request.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	var r request
	if err := json.Unmarshal(line, &r); err != nil {
		return nil, err
	}
	operation, isKnown := operations[r.Operation]
	if !isKnown {
		return nil, fmt.Errorf("there is no operation %q", r.Operation)
	}
	value, err := operation(r)
	if err != nil {
		return nil, err
	}
	return json.Marshal(value)
}
