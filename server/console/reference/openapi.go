package reference

import (
	"encoding/json"
	"fmt"
	"path"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The types here are the part of OpenAPI 3.0 that the page shows. OpenAPI libraries keep paths and
// properties in maps, which loses the order in which the document explains them.

type entry[T any] struct {
	Name  string
	Value T
}

// ordered is a YAML mapping in the order of the document.
type ordered[T any] []entry[T]

func (o *ordered[T]) UnmarshalYAML(node *yaml.Node) error {
	for i := 0; i+1 < len(node.Content); i += 2 {
		next := entry[T]{Name: node.Content[i].Value}
		if err := node.Content[i+1].Decode(&next.Value); err != nil {
			return fmt.Errorf("%s: %w", next.Name, err)
		}
		*o = append(*o, next)
	}
	return nil
}

// resolve returns the component that ref names, or inline when there is no ref.
func (o ordered[T]) resolve(ref string, inline T) (T, error) {
	if ref == "" {
		return inline, nil
	}
	for _, component := range o {
		if component.Name == path.Base(ref) {
			return component.Value, nil
		}
	}
	return inline, fmt.Errorf("%s names no component", ref)
}

type document struct {
	Info       struct{ Title, Version, Description string }
	Tags       []struct{ Name, Description string }
	FirstSteps []call `yaml:"x-first-steps"`
	Paths      ordered[ordered[yaml.Node]]
	Components struct {
		SecuritySchemes ordered[struct{ Description string }] `yaml:"securitySchemes"`
		Parameters      ordered[parameter]
		Headers         ordered[parameter]
		RequestBodies   ordered[message] `yaml:"requestBodies"`
		Responses       ordered[message]
		Schemas         ordered[schema]
	}
}

type operation struct {
	ID          string `yaml:"operationId"`
	Tags        []string
	Summary     string
	Description string
	Parameters  []parameter
	RequestBody *message `yaml:"requestBody"`
	Responses   ordered[message]
	// Security is nil where the document's own applies.
	Security *[]yaml.Node
	Example  call `yaml:"x-example"`
}

func (o operation) isPublic() bool { return o.Security != nil && len(*o.Security) == 0 }

// answersOnlyBytes reports whether the answer is one to keep off a terminal.
func (o operation) answersOnlyBytes() bool {
	if len(o.Responses) == 0 {
		return false
	}
	content := o.Responses[0].Value.Content
	return len(content) == 1 && content[0].Name == "application/octet-stream"
}

// parameter is also a response's header.
type parameter struct {
	Ref         string `yaml:"$ref"`
	Name, In    string
	Description string
	Required    bool
	Example     string
	Schema      schema
}

// message is a request body or a response.
type message struct {
	Ref         string `yaml:"$ref"`
	Description string
	Required    bool
	Headers     ordered[parameter]
	Content     ordered[struct{ Schema schema }]
}

type schema struct {
	Ref          string `yaml:"$ref"`
	Type, Format string
	Description  string
	Enum         []string
	Minimum      string
	Maximum      string
	Items        *schema
	Required     []string
	Properties   ordered[schema]
	Example      yaml.Node
}

// exampleJSON writes an example as JSON. Numbers keep their digits: 19.90 is the point of some.
func exampleJSON(node *yaml.Node) string {
	var parts []string
	switch {
	case node.Kind == yaml.MappingNode:
		for i := 0; i+1 < len(node.Content); i += 2 {
			parts = append(parts, quote(node.Content[i].Value)+":"+exampleJSON(node.Content[i+1]))
		}
		return "{" + strings.Join(parts, ",") + "}"
	case node.Kind == yaml.SequenceNode:
		for _, item := range node.Content {
			parts = append(parts, exampleJSON(item))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case node.Tag != "!!str" && json.Valid([]byte(node.Value)):
		return node.Value
	default:
		return quote(node.Value)
	}
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always marshals
	return string(quoted)
}
