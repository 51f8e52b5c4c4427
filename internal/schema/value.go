package schema

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

// number keeps a number's text, which the library compares exactly.
type number = json.Number

// decode returns valid JSON as the library takes it. It refuses a repeated name, since readers differ in which member they take.
func decode(text []byte) (any, error) {
	return decodeNext(jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)))
}

func decodeNext(in *jsontext.Decoder) (any, error) {
	token, err := in.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '{':
		return decodeObject(in)
	case '[':
		return decodeArray(in)
	case '"':
		return token.String(), nil
	case '0':
		return number(token.String()), nil
	case 'n':
		return nil, nil
	}
	return token.Bool(), nil
}

func decodeObject(in *jsontext.Decoder) (any, error) {
	object := map[string]any{}
	for {
		token, err := in.ReadToken()
		if err != nil || token.Kind() == '}' {
			return object, err
		}
		name := token.String()
		if _, repeated := object[name]; repeated {
			return nil, fmt.Errorf("at %.200q: the name is repeated", in.StackPointer())
		}
		object[name], err = decodeNext(in)
		if err != nil {
			return nil, err
		}
	}
}

func decodeArray(in *jsontext.Decoder) (any, error) {
	array := []any{}
	for in.PeekKind() != ']' {
		element, err := decodeNext(in)
		if err != nil {
			return nil, err
		}
		array = append(array, element)
	}
	_, err := in.ReadToken()
	return array, err
}

// plainDigits is enough for any 64-bit number.
const plainDigits = 400

// digitsOf is about the digits that a number has with no exponent, which is how the library works on it.
func digitsOf(n number) int {
	at := strings.IndexAny(string(n), "eE")
	if at < 0 {
		return len(n)
	}
	exponent, err := strconv.ParseInt(string(n[at+1:]), 10, 24)
	if err != nil {
		return math.MaxInt32
	}
	return len(n) + int(max(exponent, -exponent))
}

// stepsToRead is what it takes to compare all of a value.
func stepsToRead(v any) int {
	const squaredDigitsPerStep = 2000
	steps := 1
	switch v := v.(type) {
	case number:
		digits := float64(digitsOf(v))
		steps += int(min(digits*digits/squaredDigitsPerStep, maxValueSteps))
	case string:
		steps += len(v) / bytesPerStep
	case []any:
		for _, element := range v {
			steps += stepsToRead(element)
		}
	case map[string]any:
		for name, member := range v {
			steps += len(name)/bytesPerStep + stepsToRead(member)
		}
	}
	return min(steps, maxValueSteps+1)
}

// uniqueItems stands in for the library's keyword, which compares each pair of items if they are made to share a hash.
type uniqueItems struct{}

func (uniqueItems) Validate(checking *jsonschema.ValidatorContext, v any) {
	array, _ := v.([]any)
	seen := make(map[string]int, len(array))
	for i, item := range array {
		text := string(appendCanonical(nil, item))
		if first, repeated := seen[text]; repeated {
			checking.AddError(&kind.UniqueItems{Duplicates: [2]int{first, i}})
			return
		}
		seen[text] = i
	}
}

// appendCanonical appends the same bytes for two values just if they are equal.
func appendCanonical(b []byte, v any) []byte {
	switch v := v.(type) {
	case number:
		exact, _ := new(big.Rat).SetString(string(v)) // The estimate has refused a number that is too long for this.
		return append(b, exact.RatString()...)
	case string:
		return strconv.AppendQuote(b, v)
	case []any:
		b = append(b, '[')
		for _, element := range v {
			b = append(appendCanonical(b, element), ',')
		}
		return append(b, ']')
	case map[string]any:
		b = append(b, '{')
		for _, name := range slices.Sorted(maps.Keys(v)) {
			b = append(appendCanonical(strconv.AppendQuote(b, name), v[name]), ',')
		}
		return append(b, '}')
	}
	return fmt.Append(b, v)
}
