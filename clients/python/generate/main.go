// Command generate writes the Python SDK's models and operations from openapi.yaml.
// It runs in its own directory, through `go generate`.
package main

//go:generate go run .

import (
	"bytes"
	"cmp"
	"embed"
	"log"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/brocklog/brock"
)

//go:embed *.tmpl
var templates embed.FS

// skipped are the web pages, the route that only senders of webhooks call, and the backup, which the hand-written client streams.
var skipped = []string{"getConsole", "getDocs", "deliverEvent", "backup"}

// parameterTypes has the parameters that take more than the spec's string, since the transport encodes the rest.
var parameterTypes = map[string]string{"contains": "str | bytes", "match": "str | dict[str, Any] | list[Any]"}

// field is a model's member or an operation's argument.
type field struct {
	Name, Type, Doc string
	// In is path, query, header or body.
	In       string
	Required bool
}

// Arg is the field's name in Python.
func (f field) Arg() string {
	if f.Name == "from" {
		return "from_"
	}
	return strings.ToLower(strings.ReplaceAll(f.Name, "-", "_"))
}

type model struct {
	Name, Doc          string
	Required, Optional []field
	// From is a required member named "from", which a class cannot declare.
	From *field
}

// client is the blocking client's methods, or the asyncio one's.
type client struct {
	Operations []operation
	Async      bool
}

type operation struct {
	Name, Method, Path, Doc, Returns string
	Fields                           []field
	// RawBody is set if the body is the caller's bytes and no JSON object.
	RawBody bool
}

// In returns the fields that travel in one part of the request.
func (o operation) In(part string) []field {
	return slices.DeleteFunc(slices.Clone(o.Fields), func(f field) bool { return f.In != part })
}

func main() {
	spec, err := openapi3.NewLoader().LoadFromData(brock.Spec)
	if err != nil {
		log.Fatal(err)
	}
	t := template.Must(template.New("").Funcs(template.FuncMap{"doc": docstring}).ParseFS(templates, "*.tmpl"))
	for name, data := range map[string]any{
		"models_gen.py":         models(spec),
		"operations_gen.py":     client{Operations: operations(spec)},
		"aio/operations_gen.py": client{Operations: operations(spec), Async: true},
	} {
		var out bytes.Buffer
		if err := t.ExecuteTemplate(&out, path.Base(name)+".tmpl", data); err != nil {
			log.Fatal(err)
		}
		if err := os.WriteFile("../src/brock/"+name, out.Bytes(), 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

func models(spec *openapi3.T) (all []model) {
	for _, name := range slices.Sorted(maps.Keys(spec.Components.Schemas)) {
		schema := spec.Components.Schemas[name].Value
		if len(schema.Properties) == 0 {
			continue
		}
		m := model{Name: name, Doc: schema.Description}
		for _, f := range members(schema, "") {
			switch {
			case !f.Required:
				m.Optional = append(m.Optional, f)
			case f.Name == "from":
				m.From = &f
			default:
				m.Required = append(m.Required, f)
			}
		}
		all = append(all, m)
	}
	return all
}

// members returns an object's required members in the spec's order, and then the others by name.
func members(schema *openapi3.Schema, module string) (fields []field) {
	optional := slices.DeleteFunc(slices.Sorted(maps.Keys(schema.Properties)), func(name string) bool {
		return slices.Contains(schema.Required, name)
	})
	for i, name := range slices.Concat(schema.Required, optional) {
		p := schema.Properties[name]
		fields = append(fields, field{name, pythonType(p, module), p.Value.Description, "body", i < len(schema.Required)})
	}
	return fields
}

var wordStart = regexp.MustCompile(`[A-Z]`)

func operations(spec *openapi3.T) (all []operation) {
	for route, item := range spec.Paths.Map() {
		for method, op := range item.Operations() {
			if slices.Contains(skipped, op.OperationID) {
				continue
			}
			o := operation{
				Name: strings.ToLower(wordStart.ReplaceAllString(op.OperationID, "_$0")), Method: method, Path: route,
				Doc: op.Summary + ".\n\n" + op.Description, Returns: answerType(op),
			}
			for _, ref := range slices.Concat(item.Parameters, op.Parameters) {
				// These two serve event streams and senders that cannot set a header.
				if p := ref.Value; p.Name != "access_token" && p.Name != "Last-Event-ID" {
					kind := cmp.Or(parameterTypes[p.Name], pythonType(p.Schema, "m."))
					o.Fields = append(o.Fields, field{p.Name, kind, p.Description, p.In, p.Required})
				}
			}
			if op.RequestBody != nil {
				body := members(op.RequestBody.Value.Content["application/json"].Schema.Value, "m.")
				o.Fields, o.RawBody = append(o.Fields, body...), len(body) == 0
			}
			all = append(all, o)
		}
	}
	slices.SortFunc(all, func(a, b operation) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

func answerType(op *openapi3.Operation) string {
	ok := cmp.Or(op.Responses.Status(200), op.Responses.Status(201))
	if ok == nil {
		return "None"
	}
	if media := ok.Value.Content["application/json"]; media != nil && len(media.Schema.Value.Properties) > 0 {
		return pythonType(media.Schema, "m.")
	}
	return "bytes"
}

func pythonType(ref *openapi3.SchemaRef, module string) string {
	s := ref.Value
	switch {
	case len(s.Properties) > 0:
		return module + path.Base(ref.Ref)
	case s.Type.Is("array"):
		return "list[" + pythonType(s.Items, module) + "]"
	case s.Type.Is("object"):
		return "dict[str, " + pythonType(s.AdditionalProperties.Schema, module) + "]"
	}
	for name, python := range map[string]string{"string": "str", "integer": "int", "number": "float", "boolean": "bool"} {
		if s.Type.Is(name) {
			return python
		}
	}
	return "Any"
}

// docstring makes text safe between triple quotes, and indents all but its first line.
func docstring(indent int, text string) string {
	lines := strings.Split(strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(strings.TrimSpace(text)), "\n")
	for i := 1; i < len(lines); i++ {
		if lines[i] != "" {
			lines[i] = strings.Repeat(" ", indent) + lines[i]
		}
	}
	return strings.Join(lines, "\n")
}
