package jsonmatch

import (
	"strings"
	"testing"
)

func TestContainment(t *testing.T) {
	for _, c := range []struct {
		value, pattern string
		want           bool
	}{
		{`{"a":1,"b":{"c":2,"d":3}}`, `{"b":{"c":2}}`, true},
		{`{"a":1,"b":{"c":2}}`, `{"c":2}`, false},
		{`{"a":1}`, `{"a":1,"b":2}`, false},
		{`{"a":{"b":1}}`, `{"a":{}}`, true},
		{`{"a":null}`, `{"a":null}`, true},
		{`{}`, `{"a":null}`, false},
		{`{"a":true}`, `{"a":false}`, false},
		{`{"a":1,"a":2}`, `{"a":1}`, false},
		{`{"a":1,"a":2}`, `{"a":2}`, true},
		{` { "\u0061" : "\u00e9" } `, `{"a":"é"}`, true},
		{`[1,2,3]`, `[3,1,1]`, true},
		{`[1,2,[1,3]]`, `[1,3]`, false},
		{`[1,2,[1,3]]`, `[[3]]`, true},
		{`[{"a":1},{"b":2}]`, `[{"a":1,"b":2}]`, false},
		{`[{"a":1,"b":2}]`, `{"a":1}`, false},
		{`["x","y"]`, `"x"`, true},
		{`"x"`, `["x"]`, false},
		{`{"a":["x"]}`, `{"a":"x"}`, false},
		{`{"a":"1"}`, `{"a":1}`, false},
		{`19.90`, `1.99e1`, true},
		{`100`, `1E+2`, true},
		{`0.010`, `1e-2`, true},
		{`-0.0`, `0`, true},
		{`-1`, `1`, false},
		{`9007199254740993`, `9007199254740992`, false},
		{`1e999999999999999999999`, `10e999999999999999999998`, true},
		{`{"a":1} x`, `{"a":1}`, false},
		{"\xff", `1`, false},
		{``, `1`, false},
	} {
		p, err := Parse([]byte(c.pattern))
		if err != nil {
			t.Fatal(err)
		}
		if got := p.Match([]byte(c.value)); got != c.want {
			t.Errorf("%s @> %s is %v", c.value, c.pattern, got)
		}
	}
}

func TestBadPatternsAreRefused(t *testing.T) {
	for _, text := range []string{``, `{`, `1 2`, `"` + strings.Repeat("x", MaxBytes) + `"`} {
		if _, err := Parse([]byte(text)); err == nil {
			t.Errorf("%.20q was taken", text)
		}
	}
}
