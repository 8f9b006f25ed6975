// Turns the output of `protovalidate-conformance --dump --proto --verbose`, read from standard
// input, into files.json and cases.jsonl in the given folder.
package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/known/anypb"
)

// Field numbers in buf.validate.conformance.harness, whose Go types cannot be imported.
const (
	resultSetSuites = 3

	suiteName  = 1
	suiteCases = 4
	suiteFiles = 5

	caseName   = 1
	caseWanted = 3
	caseInput  = 5

	wantedSuccess          = 1
	wantedViolations       = 2
	wantedCompilationError = 3
	wantedRuntimeError     = 4
)

type file struct {
	Descriptor []byte   `json:"descriptor"`
	Imports    []string `json:"imports"`
	Syntax     string   `json:"syntax"`
	Edition    string   `json:"edition,omitempty"`
}

type testCase struct {
	Suite   string `json:"suite"`
	Name    string `json:"name"`
	File    string `json:"file"`
	Message string `json:"message"`
	Payload []byte `json:"payload"`
	expectation
}

type expectation struct {
	Expect     string      `json:"expect"`
	Violations []violation `json:"violations,omitempty"`
	Error      string      `json:"error,omitempty"`
}

type violation struct {
	RuleID  string `json:"rule_id"`
	Field   string `json:"field"`
	Rule    string `json:"rule"`
	ForKey  bool   `json:"for_key"`
	Message string `json:"message,omitempty"`
}

// The encoded values of a message, by field number.
type fields map[protowire.Number][][]byte

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func split(message []byte) fields {
	found := fields{}
	for len(message) > 0 {
		number, kind, length := protowire.ConsumeField(message)
		check(protowire.ParseError(length))
		_, _, tagLength := protowire.ConsumeTag(message)
		value := message[tagLength:length]
		if kind == protowire.BytesType {
			value, _ = protowire.ConsumeBytes(value)
		}
		found[number] = append(found[number], value)
		message = message[length:]
	}
	return found
}

func (f fields) one(number protowire.Number) []byte {
	if len(f[number]) != 1 {
		log.Fatalf("field %d occurs %d times, not once", number, len(f[number]))
	}
	return f[number][0]
}

func pathText(path *validate.FieldPath) string {
	var steps []string
	for _, element := range path.GetElements() {
		step := element.GetFieldName()
		switch subscript := element.GetSubscript().(type) {
		case *validate.FieldPathElement_Index:
			step += fmt.Sprintf("[%d]", subscript.Index)
		case *validate.FieldPathElement_BoolKey:
			step += fmt.Sprintf("[%t]", subscript.BoolKey)
		case *validate.FieldPathElement_IntKey:
			step += fmt.Sprintf("[%d]", subscript.IntKey)
		case *validate.FieldPathElement_UintKey:
			step += fmt.Sprintf("[%d]", subscript.UintKey)
		case *validate.FieldPathElement_StringKey:
			step += "[" + strconv.Quote(subscript.StringKey) + "]"
		}
		steps = append(steps, step)
	}
	return strings.Join(steps, ".")
}

func readExpectation(wanted fields) expectation {
	switch {
	case wanted[wantedCompilationError] != nil:
		return expectation{Expect: "compilation_error", Error: string(wanted.one(wantedCompilationError))}
	case wanted[wantedRuntimeError] != nil:
		return expectation{Expect: "runtime_error", Error: string(wanted.one(wantedRuntimeError))}
	case wanted[wantedViolations] != nil:
		var listed validate.Violations
		check(proto.Unmarshal(wanted.one(wantedViolations), &listed))
		expected := expectation{Expect: "violations"}
		for _, each := range listed.GetViolations() {
			expected.Violations = append(expected.Violations, violation{
				RuleID:  each.GetRuleId(),
				Field:   pathText(each.GetField()),
				Rule:    pathText(each.GetRule()),
				ForKey:  each.GetForKey(),
				Message: each.GetMessage(),
			})
		}
		return expected
	case wanted.one(wantedSuccess)[0] == 0:
		return expectation{Expect: "violations"}
	default:
		return expectation{Expect: "valid"}
	}
}

// Gives the suite's cases and adds the files that they need to `files`.
func readSuite(suite fields, files map[string]file) []testCase {
	var set descriptorpb.FileDescriptorSet
	check(proto.Unmarshal(suite.one(suiteFiles), &set))
	for _, descriptor := range set.GetFile() {
		described := file{
			Descriptor: must(proto.MarshalOptions{Deterministic: true}.Marshal(descriptor)),
			Imports:    append([]string{}, descriptor.GetDependency()...),
			Syntax:     cmp.Or(descriptor.GetSyntax(), "proto2"),
		}
		if descriptor.Edition != nil {
			described.Edition = strings.TrimPrefix(descriptor.GetEdition().String(), "EDITION_")
		}
		files[descriptor.GetName()] = described
	}
	registry := must(protodesc.NewFiles(&set))
	var cases []testCase
	for _, encoded := range suite[suiteCases] {
		each := split(encoded)
		var input anypb.Any
		check(proto.Unmarshal(each.one(caseInput), &input))
		cases = append(cases, testCase{
			Suite:       string(suite.one(suiteName)),
			Name:        string(each.one(caseName)),
			File:        must(registry.FindDescriptorByName(input.MessageName())).ParentFile().Path(),
			Message:     string(input.MessageName()),
			Payload:     append([]byte{}, input.GetValue()...),
			expectation: readExpectation(split(each.one(caseWanted))),
		})
	}
	return cases
}

func writeLines[T any](path string, values ...T) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	for _, value := range values {
		check(encoder.Encode(value))
	}
	check(os.WriteFile(path, text.Bytes(), 0o644))
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: protovalidate-cases FOLDER <DUMP")
	}
	files := map[string]file{}
	var cases []testCase
	for _, suite := range split(must(io.ReadAll(os.Stdin)))[resultSetSuites] {
		cases = append(cases, readSuite(split(suite), files)...)
	}
	if len(cases) == 0 {
		log.Fatal("the dump has no cases")
	}
	slices.SortFunc(cases, func(a, b testCase) int {
		return cmp.Or(cmp.Compare(a.Suite, b.Suite), cmp.Compare(a.Name, b.Name))
	})
	writeLines(filepath.Join(os.Args[1], "files.json"), files)
	writeLines(filepath.Join(os.Args[1], "cases.jsonl"), cases...)
}
