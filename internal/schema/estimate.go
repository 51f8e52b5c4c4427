package schema

import (
	"iter"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const (
	// maxPath bounds the subschemas that are entered one within another, and so ends a circle of dynamic references.
	maxPath = 4096
	// cheapPerStep is how many lookups or comparisons of names make a step.
	cheapPerStep = 8
)

// estimate follows the library's way through a schema and a value, and counts the steps. It takes every branch that the library might.
type estimate struct {
	schema *Schema
	steps  int
	// path is the subschemas that have been entered and not left.
	path []*jsonschema.Schema
}

func (e *estimate) tooMany() bool { return e.steps > maxValueSteps }

// visit takes nil for a keyword that is absent.
func (e *estimate) visit(s *jsonschema.Schema, v any) {
	if s == nil || e.tooMany() {
		return
	}
	if len(e.path) == maxPath {
		e.steps += maxValueSteps
		return
	}
	// The library searches the path for a circle, and copies the value's place into each error.
	e.steps += 1 + len(e.path)/cheapPerStep
	if s.Bool != nil {
		return
	}
	e.path = append(e.path, s)
	e.visitKeywords(s, v)
	e.path = e.path[:len(e.path)-1]
}

func (e *estimate) visitKeywords(s *jsonschema.Schema, v any) {
	e.compare(s, v)
	switch v := v.(type) {
	case map[string]any:
		e.visitObject(s, v)
	case []any:
		e.visitArray(s, v)
	case string:
		e.readString(s, v)
	case number:
		if s.Types != nil || hasBounds(s) || s.MultipleOf != nil {
			e.steps += stepsToRead(v)
		}
	}
	for sub := range inPlace(s, e.schema.dynamic.targets(s, e.path)...) {
		e.visit(sub, v)
	}
	if s.If != nil {
		e.visitCondition(s, v)
	}
}

// inPlace yields those of others that are not nil, and the subschemas that s may apply to its own value, but for conditions and dynamic references.
func inPlace(s *jsonschema.Schema, others ...*jsonschema.Schema) iter.Seq[*jsonschema.Schema] {
	all := slices.Concat(others, s.AllOf, s.AnyOf, s.OneOf)
	for _, sub := range [...]*jsonschema.Schema{s.Ref, s.Not} {
		if sub != nil {
			all = append(all, sub)
		}
	}
	for _, sub := range s.DependentSchemas {
		all = append(all, sub)
	}
	for _, dependency := range s.Dependencies {
		all = append(all, asSchema(dependency))
	}
	return slices.Values(slices.DeleteFunc(all, func(sub *jsonschema.Schema) bool { return sub == nil }))
}

// asSchema returns nil if a keyword that can hold several things does not hold a schema.
func asSchema(keyword any) *jsonschema.Schema {
	s, _ := keyword.(*jsonschema.Schema)
	return s
}

func hasBounds(s *jsonschema.Schema) bool {
	return s.Minimum != nil || s.Maximum != nil || s.ExclusiveMinimum != nil || s.ExclusiveMaximum != nil
}

// visitCondition finds out which branch applies. To count both would refuse deep values of a schema that picks among recursive cases.
func (e *estimate) visitCondition(s *jsonschema.Schema, v any) {
	before := e.steps
	e.visit(s.If, v)
	e.steps += e.steps - before // It is checked here, and again by the library.
	switch {
	case e.tooMany():
	case e.schema.dynamic != nil: // Out of its place, the condition could mean something else.
		e.visit(s.Then, v)
		e.visit(s.Else, v)
	case s.If.Validate(v) == nil:
		e.visit(s.Then, v)
	default:
		e.visit(s.Else, v)
	}
}

// compare counts const and enum.
func (e *estimate) compare(s *jsonschema.Schema, v any) {
	choices := 0
	if s.Const != nil {
		choices++
	}
	if s.Enum != nil {
		choices += len(s.Enum.Values)
	}
	if _, cheap := v.(string); cheap {
		e.steps += choices / (4 * cheapPerStep)
	} else if choices > 0 {
		e.steps += 2 * choices * stepsToRead(v)
	}
}

func (e *estimate) visitObject(s *jsonschema.Schema, object map[string]any) {
	e.steps += (len(object) + len(s.Required) + len(s.Dependencies) + len(s.DependentSchemas)) / cheapPerStep
	for _, names := range s.DependentRequired {
		e.steps += 1 + len(names)/cheapPerStep
	}
	for _, dependency := range s.Dependencies {
		names, _ := dependency.([]string)
		e.steps += len(names) / cheapPerStep
	}
	for name, member := range object {
		if e.tooMany() {
			return
		}
		const hashedBytesPerStep = 1 << 10
		e.steps += len(name) / hashedBytesPerStep
		declared := s.Properties[name]
		e.visit(declared, member)
		matched := false
		for re, sub := range s.PatternProperties {
			e.steps += 1 + 2*stepsToMatch(re, len(name))
			if !e.tooMany() && re.MatchString(name) {
				matched = true
				e.visit(sub, member)
			}
		}
		if declared == nil && !matched {
			e.visit(asSchema(s.AdditionalProperties), member)
			e.visit(s.UnevaluatedProperties, member)
		}
		if s.PropertyNames != nil {
			e.visitName(s.PropertyNames, name)
		}
	}
}

// visitName begins a path of its own, as the library does.
func (e *estimate) visitName(s *jsonschema.Schema, name string) {
	apart := estimate{schema: e.schema, steps: e.steps}
	apart.visit(s, name)
	e.steps = apart.steps
}

func (e *estimate) visitArray(s *jsonschema.Schema, array []any) {
	e.steps += len(array) / cheapPerStep
	if len(s.Extensions) > 0 {
		e.steps += 2 * stepsToRead(array) // uniqueItems
	}
	first, _ := s.Items.([]*jsonschema.Schema)
	if s.PrefixItems != nil {
		first = s.PrefixItems
	}
	for i, item := range array {
		if e.tooMany() {
			return
		}
		if i < len(first) {
			e.visit(first[i], item)
		} else {
			e.visit(s.Items2020, item)
			e.visit(asSchema(s.Items), item)
			e.visit(asSchema(s.AdditionalItems), item)
			e.visit(s.UnevaluatedItems, item)
		}
		e.visit(s.Contains, item)
	}
}

func (e *estimate) readString(s *jsonschema.Schema, text string) {
	const countedBytesPerStep = 256
	e.steps += len(text)/countedBytesPerStep + stepsToMatch(s.Pattern, len(text)) + stepsToCheckFormat(s.Format, len(text))
}

func stepsToCheckFormat(format *jsonschema.Format, bytes int) int {
	switch {
	case format == nil:
		return 0
	case format.Name == "regex":
		return maxPatternSize
	}
	return 1 + bytes/cheapPerStep
}
