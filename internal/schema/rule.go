package schema

import (
	"math"
	"math/big"
	"strconv"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// types is a set of JSON's types.
type types uint8

const (
	nullType types = 1 << iota
	booleanType
	integerType
	fractionType
	stringType
	arrayType
	objectType
	anyType = objectType<<1 - 1
)

var typesByName = map[string]types{
	"null": nullType, "boolean": booleanType, "integer": integerType, "number": integerType | fractionType,
	"string": stringType, "array": arrayType, "object": objectType,
}

// rule is what the shortcut knows of a subschema.
//
//  1. A value that meets the rule meets the subschema. The reverse need not hold.
//  2. A type to which some keyword applies that the shortcut does not know is left out of types.
type rule struct {
	types types
	// allOf includes $ref.
	allOf, anyOf []*rule

	// members has each name that is declared or required, and others is for the rest.
	members  map[string]member
	required uint64
	others   *rule

	items    *rule
	itemSpan span

	// readsText says that a string has more to meet than its type. choices is nil if any will do.
	readsText bool
	choices   map[string]bool
	length    span
	pattern   *pattern
	format    *jsonschema.Format

	// literals is like choices, for the text of numbers, booleans and null.
	literals map[string]bool
	bounds   []bound
}

// member is a name of an object. Each has a bit of its own.
type member struct {
	bit  uint64
	rule *rule
}

// span is the counts from least to most.
type span struct{ least, most int }

func spanOf(least, most *int) span {
	s := span{0, math.MaxInt}
	if least != nil {
		s.least = *least
	}
	if most != nil {
		s.most = *most
	}
	return s
}

func (s span) holds(count int) bool { return s.least <= count && count <= s.most }

// bound is a limit on a number, rounded. sign is 1 for a lower one, and -1 for an upper.
type bound struct {
	limit, sign float64
	// reachable says that the limit is allowed, and lost nothing by the rounding.
	reachable bool
}

// rules makes one rule of each subschema, so that recursive ones end.
type rules map[*jsonschema.Schema]*rule

var (
	// anything is the rule for a keyword that is absent.
	anything = &rule{types: anyType}
	nothing  = &rule{}
)

func (made rules) of(s *jsonschema.Schema) *rule {
	switch {
	case s == nil, s.Bool != nil && *s.Bool:
		return anything
	case s.Bool != nil, s.Not != nil, s.OneOf != nil, s.If != nil, s.DynamicRef != nil, s.RecursiveRef != nil:
		return nothing
	case made[s] != nil:
		return made[s]
	}
	r := &rule{types: typesOf(s)}
	made[s] = r
	if s.Ref != nil {
		r.allOf = append(r.allOf, made.of(s.Ref))
	}
	for _, sub := range s.AllOf {
		r.allOf = append(r.allOf, made.of(sub))
	}
	for _, sub := range s.AnyOf {
		r.anyOf = append(r.anyOf, made.of(sub))
	}
	made.learnObject(r, s)
	made.learnArray(r, s)
	r.learnString(s)
	r.learnNumber(s)
	return r
}

func typesOf(s *jsonschema.Schema) (all types) {
	if s.Types == nil {
		return anyType
	}
	for _, name := range s.Types.ToStrings() {
		all |= typesByName[name]
	}
	return all
}

func (made rules) learnObject(r *rule, s *jsonschema.Schema) {
	r.others = made.of(asSchema(s.AdditionalProperties))
	if s.AdditionalProperties == false {
		r.others = nothing
	}
	r.members = map[string]member{}
	for _, name := range s.Required {
		m := member{bit: 1 << len(r.members), rule: r.others}
		r.members[name] = m
		r.required |= m.bit
	}
	for name, sub := range s.Properties {
		m, known := r.members[name]
		if !known {
			m.bit = 1 << len(r.members)
		}
		m.rule = made.of(sub)
		r.members[name] = m
	}
	const bits = 64
	depends := s.Dependencies != nil || s.DependentRequired != nil || s.DependentSchemas != nil
	counts := s.MinProperties != nil || s.MaxProperties != nil
	if len(r.members) > bits || depends || counts || s.PropertyNames != nil || s.PatternProperties != nil || s.UnevaluatedProperties != nil {
		r.types &^= objectType
	}
}

func (made rules) learnArray(r *rule, s *jsonschema.Schema) {
	r.items = made.of(s.Items2020)
	if s.Items != nil {
		r.items = made.of(asSchema(s.Items))
	}
	r.itemSpan = spanOf(s.MinItems, s.MaxItems)
	_, isTuple := s.Items.([]*jsonschema.Schema)
	if isTuple || s.PrefixItems != nil || s.Contains != nil || s.UnevaluatedItems != nil || len(s.Extensions) > 0 {
		r.types &^= arrayType
	}
}

func (r *rule) learnString(s *jsonschema.Schema) {
	r.length = spanOf(s.MinLength, s.MaxLength)
	r.pattern, _ = s.Pattern.(*pattern)
	r.format = s.Format
	switch {
	case s.Const != nil && s.Enum != nil:
		r.types = 0
	case s.Const != nil:
		r.allowOnly([]any{*s.Const})
	case s.Enum != nil:
		r.allowOnly(s.Enum.Values)
	}
	r.readsText = r.choices != nil || r.pattern != nil || r.format != nil || s.MinLength != nil || s.MaxLength != nil
}

// allowOnly leaves objects and arrays to the library.
func (r *rule) allowOnly(choices []any) {
	r.choices = map[string]bool{}
	r.literals = map[string]bool{}
	r.types &^= objectType | arrayType
	for _, choice := range choices {
		switch choice := choice.(type) {
		case string:
			r.choices[choice] = true
		case number:
			r.literals[string(choice)] = true
		case bool:
			r.literals[strconv.FormatBool(choice)] = true
		case nil:
			r.literals["null"] = true
		}
	}
}

func (r *rule) learnNumber(s *jsonschema.Schema) {
	add := func(limit *big.Rat, sign float64, inclusive bool) {
		if limit != nil {
			rounded, exact := limit.Float64()
			r.bounds = append(r.bounds, bound{limit: rounded, sign: sign, reachable: inclusive && exact})
		}
	}
	add(s.Minimum, 1, true)
	add(s.ExclusiveMinimum, 1, false)
	add(s.Maximum, -1, true)
	add(s.ExclusiveMaximum, -1, false)
	if s.MultipleOf != nil {
		r.types &^= integerType | fractionType
	}
}
