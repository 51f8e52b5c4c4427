package schema

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

const orderSchema = `{"type":"object","required":["id","status","total"],"additionalProperties":false,"properties":{
	"id":{"type":"integer","minimum":1},"status":{"enum":["open","paid"]},"total":{"type":"number","minimum":0},
	"customer":{"type":"string","maxLength":40},"items":{"type":"array","items":{"$ref":"#/$defs/item"}}},
	"$defs":{"item":{"type":"object","required":["sku"],"properties":{"sku":{"type":"string","pattern":"^[A-Z]+-[0-9]+$"}}}}}`

const order = `{"id":7,"status":"paid","total":19.90,"customer":"user-7","items":[{"sku":"A-1","count":2}]}`

func prepared(t testing.TB, text string) string {
	t.Helper()
	stored, err := Prepare([]byte(text))
	if err != nil {
		t.Fatalf("%.300s: %v", text, err)
	}
	return stored
}

func check(c *Checker, text, value string) error {
	return c.Check("t", text, &record.Record{Value: []byte(value)}, func() string { return "it" })
}

// doubling has n levels, each of which applies the next twice.
func doubling(n int) string {
	var levels []string
	for i := range n {
		levels = append(levels, fmt.Sprintf(`"%d":{"allOf":[{"$ref":"#/$defs/%d"},{"$ref":"#/$defs/%[2]d"}]}`, i, i+1))
	}
	return fmt.Sprintf(`{"items":{"$ref":"#/$defs/0"},"$defs":{%s,"%d":{"not":false}}}`, strings.Join(levels, ","), n)
}

func nested(open, inner, closing string, depth int) string {
	return strings.Repeat(open, depth) + inner + strings.Repeat(closing, depth)
}

func TestBadSchemas(t *testing.T) {
	file := filepath.Join(t.TempDir(), "schema.json")
	if err := os.WriteFile(file, []byte(`{"type":"string"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		`{"properties":{"a":{"type":"text"}}}`:               `"/properties/a/type"`,
		`{"minimum":"1"}`:                                    `"/minimum"`,
		`"{}"`:                                               "at the top",
		`{"$ref":"file://` + file + `"}`:                     "fetches nothing",
		`{"$schema":"file://` + file + `"}`:                  "fetches nothing",
		`{"$ref":"other.json"}`:                              `"other.json"`,
		`{"$ref":"#/$defs/missing"}`:                         "#/$defs/missing",
		`{"anyOf":[{"$ref":"#"}]}`:                           "never end",
		`{"items":{"pattern":"(?=a)"}}`:                      "RE2",
		`{"pattern":"` + strings.Repeat("a{1000}", 9) + `"}`: "repeats too much",
		`{"maximum":1e999999999}`:                            `"/maximum"`,
		doubling(40):                                         "too long",
		nested(`{"not":`, "true", "}", 100):                  "deep",
		`{"allOf":[` + strings.Repeat("{},", 6000) + `{}]}`:  "more than 5000",
		`{"title":"` + strings.Repeat("a", maxBytes) + `"}`:  "64 KiB",
	} {
		_, err := Prepare([]byte(text))
		if !problem.Is(err, problem.InvalidRequest) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "brock:") {
			t.Errorf("%.100s: got %v, want %s", text, err, want)
		}
	}
}

func TestValues(t *testing.T) {
	// Items that differ only in their signs share the library's own hash.
	var signs []string
	for i := range 1 << 14 {
		signs = append(signs, "["+strings.NewReplacer("0", "-1,", "1", "1,").Replace(fmt.Sprintf("%014b", i))+"1]")
	}
	const tree = `{"allOf":[{"if":{"required":["a"]},"then":{"properties":{"a":{"$ref":"#"}}}},{"if":{"required":["b"]},"then":{"properties":{"a":{"$ref":"#"}}}}]}`
	const dynamicDoubling = `{"$dynamicAnchor":"n","allOf":[{"$ref":"list"},{"$ref":"list"}],
		"$defs":{"list":{"$id":"list","items":{"$dynamicRef":"#n"},"$defs":{"any":{"$dynamicAnchor":"n"}}}}}`
	for _, c := range []struct{ schema, value, want string }{
		{orderSchema, order, ""},
		{orderSchema, ` { "id" : 7.0 , "st\u0061tus" : "paid" , "total" : 0 } `, ""},
		{orderSchema, `{"id":7,"status":"paid"}`, "at the top: missing property 'total'"},
		{orderSchema, strings.Replace(order, "A-1", "a", 1), `at "/items/0/sku"`},
		{orderSchema, `{"id":0,"status":"lost","total":-1}`, `at "/id"`},
		{orderSchema, `{"id":"x","id":7,"status":"paid","total":1}`, `at "/id": the name is repeated`},
		{orderSchema, "\xff", "not JSON"},
		{orderSchema, "", "not JSON"},
		{`{"maximum":9007199254740992}`, `9007199254740993`, "maximum: got 9007199254740993, want 9007199254740992"},
		{`{"multipleOf":0.01}`, `19.905`, "multipleOf: got 19.905, want 0.01"},
		{`{"format":"email"}`, `"x"`, ""},
		{`{"$schema":"http://json-schema.org/draft-07/schema#","format":"email"}`, `"x"`, "email"},
		{`{"$ref":"https://json-schema.org/draft/2020-12/schema"}`, nested(`{"not":`, `{"type":"string"}`, "}", 20), ""},
		{`{"uniqueItems":true}`, `[{"a":1,"b":2},{"b":2.0,"a":1}]`, "items at 0 and 1 are equal"},
		{`{"uniqueItems":true}`, "[" + strings.Join(signs, ",") + "]", ""},
		{tree, nested(`{"a":`, "1", "}", 60), ""},
		{`{"uniqueItems":true}`, `[1e99999999999999999999,1]`, "too long"},
		{`{"multipleOf":3}`, `1e999999`, "too long"},
		{`{"enum":[[1]]}`, `[1e-999999]`, "too long"},
		{`{"items":{"$ref":"#"},"contains":{"$ref":"#"}}`, nested("[", "1", "]", 60), "too long"},
		{`{"anyOf":[{"items":{"$ref":"#"},"minItems":2},{"items":{"$ref":"#"}}]}`, nested("[", "1", "]", 60), "too long"},
		{dynamicDoubling, nested("[", "1", "]", 60), "too long"},
		{`{"$dynamicAnchor":"n","$dynamicRef":"#n"}`, "1", "too long"},
		{`{"pattern":"[ab]{1000}c"}`, `"` + strings.Repeat("a", 1<<20) + `"`, "too long"},
	} {
		err := check(new(Checker), prepared(t, c.schema), c.value)
		if (c.want == "") != (err == nil) || (err != nil && (!problem.Is(err, problem.SchemaViolation) || !strings.Contains(err.Error(), c.want))) {
			t.Errorf("%.80s on %.80s: got %v, want %q", c.schema, c.value, err, c.want)
		}
	}
}

func TestRequestSharesOneBound(t *testing.T) {
	text := prepared(t, doubling(8))
	c := Checker{steps: maxRequestSteps - 100}
	if err := check(&c, text, "[1]"); err != nil {
		t.Fatal(err)
	}
	if err := check(&c, text, "[1]"); !problem.Is(err, problem.TooLarge) {
		t.Fatalf("got %v", err)
	}
}

func TestCacheIsBounded(t *testing.T) {
	c := cache{maxBytes: 20 << 10}
	for i := range 100 {
		text := fmt.Sprintf(`{"minimum":%d}`, i)
		first, _ := c.get(text)
		if again, _ := c.get(text); again != first || c.bytes > c.maxBytes || len(c.entries) > 10 {
			t.Fatalf("%d entries of %d bytes; compiled again: %v", len(c.entries), c.bytes, again != first)
		}
	}
}

type generator struct{ *rand.Rand }

func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g generator) number() string {
	return g.pick("0", "-0", "1", "1.0", "2", "-1", "0.1", "1e0", "0.10000000000000000001", "1e-330", "9007199254740992", "9007199254740993")
}

func (g generator) value(depth int) string {
	switch kind := g.IntN(6); {
	case kind == 0 && depth > 0:
		return g.pick("[]", "[ "+g.value(depth-1)+" ]", "["+g.value(depth-1)+" , "+g.value(depth-1)+"]")
	case kind <= 2 && depth > 0:
		return g.pick("{ }", `{`+g.pick(`"a"`, `"\u0061"`, `"c"`)+` : `+g.value(depth-1)+g.pick("", `,"b":`+g.value(depth-1))+"}")
	case kind == 3:
		return g.number()
	}
	return g.pick("null", "true", `""`, `"a"`, `"\u0061"`, `"é"`, `"1"`, `"a\"]"`, `"a@b.example"`)
}

func (g generator) schema(depth int) string {
	if depth == 0 {
		return g.pick("{}", `{"type":"integer"}`, `{"type":"string"}`)
	}
	sub := g.schema(depth - 1)
	keywords := []string{
		`"type":` + g.pick(`"object"`, `"array"`, `"number"`, `["integer","null"]`, `["string","boolean"]`),
		`"enum":[` + g.value(1) + `]`, `"const":` + g.value(1), `"not":` + sub, `"if":` + sub + `,"then":false`,
		`"allOf":[` + sub + `]`, `"anyOf":[` + sub + `,{"type":"null"}]`, `"oneOf":[` + sub + `,{}]`,
		`"properties":{"a":` + g.pick(sub, `{"$ref":"#"}`) + `}`, `"required":["b"]`, `"additionalProperties":` + g.pick("false", sub),
		`"patternProperties":{"a":false}`, `"propertyNames":false`, `"minProperties":2`, `"unevaluatedProperties":false`,
		`"dependentRequired":{"a":["b"]}`, `"dependentSchemas":{"a":false}`, `"dependencies":{"a":["b"]}`,
		`"items":` + sub, `"prefixItems":[false]`, `"contains":` + sub, `"minItems":1`, `"maxItems":1`, `"uniqueItems":true`, `"unevaluatedItems":false`,
		`"minLength":1`, `"maxLength":1`, `"pattern":"^a$"`, `"format":"email"`, `"multipleOf":2`,
		`"minimum":` + g.number(), `"maximum":` + g.number(), `"exclusiveMinimum":` + g.number(), `"exclusiveMaximum":` + g.number(),
	}
	g.Shuffle(len(keywords), func(i, j int) { keywords[i], keywords[j] = keywords[j], keywords[i] })
	return "{" + strings.Join(keywords[:1+g.IntN(3)], ",") + "}"
}

func TestShortcutAcceptsOnlyWhatTheLibraryDoes(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(1, 2))}
	accepted := 0
	for range 1000 {
		text := g.pick("{", `{"$schema":"http://json-schema.org/draft-07/schema#",`) + g.schema(2)[1:]
		compiled, err := compile(text)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		for range 50 {
			value := g.value(2)
			if sure, _ := compiled.shortcut.accepts([]byte(value)); sure {
				accepted++
				if err := (&Checker{compiled: compiled}).askLibrary([]byte(value)); err != nil {
					t.Fatalf("%s accepted %s, but: %v", text, value, err)
				}
			}
		}
	}
	typical, _ := compile(orderSchema)
	if sure, _ := typical.shortcut.accepts([]byte(order)); !sure || accepted < 10_000 {
		t.Fatalf("it accepted only %d values; the order: %v", accepted, sure)
	}
}

func BenchmarkCheck(b *testing.B) {
	compiled, _ := compile(orderSchema)
	c := Checker{compiled: compiled}
	r := &record.Record{Kind: record.CheckedJSON, Value: []byte(order)}
	b.Run("shortcut", func(b *testing.B) {
		for b.Loop() {
			_ = c.checkValue(r)
		}
	})
	b.Run("library", func(b *testing.B) {
		for b.Loop() {
			_ = c.askLibrary(r.Value)
		}
	})
}
