package schema

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

var english = message.NewPrinter(language.English)

// describe words one of the faults that the library found.
func describe(err error) string {
	all, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return err.Error()
	}
	fault := deepest(all)
	var at jsontext.Pointer
	for _, token := range fault.InstanceLocation {
		at = at.AppendToken(token)
	}
	if at == "" {
		return "at the top: " + reasonOf(fault.ErrorKind)
	}
	return fmt.Sprintf("at %.200q: %s", at, reasonOf(fault.ErrorKind))
}

// reasonOf is the library's sentence, except where that would round a number.
func reasonOf(fault jsonschema.ErrorKind) string {
	var got, want *big.Rat
	switch f := fault.(type) {
	case *kind.Minimum:
		got, want = f.Got, f.Want
	case *kind.Maximum:
		got, want = f.Got, f.Want
	case *kind.ExclusiveMinimum:
		got, want = f.Got, f.Want
	case *kind.ExclusiveMaximum:
		got, want = f.Got, f.Want
	case *kind.MultipleOf:
		got, want = f.Got, f.Want
	default:
		return fault.LocalizedString(english)
	}
	return fmt.Sprintf("%s: got %s, want %s", fault.KeywordPath()[0], decimal(got), decimal(want))
}

func decimal(n *big.Rat) string {
	digits, _ := n.FloatPrec() // It is exact, since the number was read from decimal text.
	return n.FloatString(digits)
}

// deepest picks the fault that is furthest into the value, since among alternatives that is likely the one meant.
// The library lists an object's members in no order, so a tie goes to the first place by name.
func deepest(tree *jsonschema.ValidationError) *jsonschema.ValidationError {
	best := tree
	for i, cause := range tree.Causes {
		fault := deepest(cause)
		order := cmp.Or(len(best.InstanceLocation)-len(fault.InstanceLocation), slices.Compare(fault.InstanceLocation, best.InstanceLocation))
		if i == 0 || order < 0 {
			best = fault
		}
	}
	return best
}

// shortened bounds a message of the library's, which may quote a whole value. It keeps both ends, which say where and why.
func shortened(text string) string {
	const keptBytes = 300
	if len(text) <= 2*keptBytes {
		return text
	}
	return strings.ToValidUTF8(text[:keptBytes]+"…"+text[len(text)-keptBytes:], "")
}
