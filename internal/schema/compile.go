package schema

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/brocklog/brock/internal/problem"
)

// Limits on a schema. The library's work to compile one grows with the square of its parts.
const (
	maxBytes = 64 << 10
	maxDepth = 64
	maxParts = 5000
	// maxFanOut bounds the subschemas that one schema applies to the same value.
	maxFanOut = 50_000
)

// ownURL is what the library calls the schema. Messages leave it out.
const ownURL = "brock:///schema"

// Schema is compiled, and safe for concurrent use.
type Schema struct {
	root     *jsonschema.Schema
	shortcut *rule
	// dynamic is nil unless the target of some reference depends on the way there.
	dynamic *dynamicScopes
	// memoryBytes is about what it holds.
	memoryBytes int
}

// Prepare checks a schema that a user gave, and returns the text to store. That is empty for {}, which means none.
func Prepare(given []byte) (string, error) {
	text := jsontext.Value(given).Clone()
	if err := text.Compact(); err != nil {
		return "", problem.Invalid("schema is not JSON: %v", err)
	}
	if string(text) == "{}" {
		return "", nil
	}
	if len(text) > maxBytes {
		return "", problem.Invalid("schema has %d bytes without its whitespace, over the limit of %d (64 KiB); leave out descriptions, or use $defs", len(text), maxBytes)
	}
	if err := takeTurn(); err != nil {
		return "", err
	}
	defer endTurn()
	if _, err := compile(string(text)); err != nil {
		return "", problem.Invalid("schema: %s", shortened(strings.ReplaceAll(err.Error(), ownURL, "")))
	}
	return string(text), nil
}

// Same reports whether two texts that Prepare returned differ at most in the order of members and in escapes, as those of two clients may.
func Same(a, b string) bool {
	first, _ := decode([]byte(a)) // An empty text gives nil, which no schema does.
	second, _ := decode([]byte(b))
	return reflect.DeepEqual(first, second)
}

func compile(text string) (*Schema, error) {
	document, err := decode([]byte(text))
	if err != nil {
		return nil, err
	}
	if err := checkSize(document, "", 0, new(int)); err != nil {
		return nil, err
	}
	var found parts
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft2020)
	compiler.UseLoader(nil) // The default reads files.
	compiler.UseRegexpEngine(compilePattern)
	// A vocabulary is shown each subschema as it is compiled.
	compiler.RegisterVocabulary(&jsonschema.Vocabulary{URL: "brock:///vocabulary", Compile: found.add})
	compiler.AssertVocabs()
	if err := compiler.AddResource(ownURL, document); err != nil {
		return nil, err
	}
	root, err := compiler.Compile(ownURL)
	if err != nil {
		return nil, explainCompiling(err)
	}
	counted := fanOuts{}
	for _, s := range found.schemas {
		if _, err := counted.of(s); err != nil {
			return nil, err
		}
	}
	const bytesPerPart, bytesPerInstruction, growthOfText = 2 << 10, 64, 16
	return &Schema{
		root:        root,
		shortcut:    rules{}.of(root),
		dynamic:     dynamicScopesOf(found.schemas),
		memoryBytes: growthOfText*len(text) + bytesPerPart*len(found.schemas) + bytesPerInstruction*found.patternSize,
	}, nil
}

func explainCompiling(err error) error {
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		return errors.New(describe(invalid.Err))
	}
	if missing, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return fmt.Errorf("%.200q is neither within it nor a known draft, and Brock fetches nothing; copy what a $ref needs into $defs",
			strings.TrimPrefix(missing.URL, "brock:///"))
	}
	return err
}

// checkSize refuses a document that would take long to compile. count is the parts that it has met so far.
func checkSize(v any, at jsontext.Pointer, depth int, count *int) error {
	if depth > maxDepth {
		return fmt.Errorf("it is nested more than %d deep, at %.200q; use $ref", maxDepth, at)
	}
	switch v := v.(type) {
	case number:
		if digitsOf(v) > plainDigits {
			return fmt.Errorf("at %.200q: the number has more than %d digits when it is written out", at, plainDigits)
		}
	case bool:
		*count++
	case []any:
		for i, element := range v {
			if err := checkSize(element, at.AppendToken(fmt.Sprint(i)), depth+1, count); err != nil {
				return err
			}
		}
	case map[string]any:
		*count++
		for name, member := range v {
			if err := checkSize(member, at.AppendToken(name), depth+1, count); err != nil {
				return err
			}
		}
	}
	if *count > maxParts {
		return fmt.Errorf("it has more than %d objects and booleans; share what repeats by $ref", maxParts)
	}
	return nil
}

// parts collects the subschemas that have keywords.
type parts struct {
	schemas     []*jsonschema.Schema
	patternSize int
}

func (p *parts) add(compiling *jsonschema.CompilerContext, _ map[string]any) (jsonschema.SchemaExt, error) {
	s := compiling.Enqueue(nil)
	p.schemas = append(p.schemas, s)
	p.patternSize += sizeOf(s.Pattern)
	for re := range s.PatternProperties {
		p.patternSize += sizeOf(re)
	}
	if p.patternSize > maxTotalPatternSize {
		return nil, fmt.Errorf("at %q: its patterns together are too large; use maxLength in place of long repeats", s.Location)
	}
	if !s.UniqueItems {
		return nil, nil
	}
	s.UniqueItems = false
	return uniqueItems{}, nil
}

// fanOuts remembers how many subschemas each schema applies to the same value. It holds 0 for those that are being counted.
type fanOuts map[*jsonschema.Schema]int

func (f fanOuts) of(s *jsonschema.Schema) (int, error) {
	count, seen := f[s]
	if seen && count == 0 {
		return 0, fmt.Errorf("at %q: it refers to itself with no property or item in between, so a check would never end", s.Location)
	}
	if seen {
		return count, nil
	}
	f[s] = 0
	count = 1
	for sub := range inPlace(s, s.If, s.Then, s.Else) {
		subCount, err := f.of(sub)
		if err != nil {
			return 0, err
		}
		count += subCount
	}
	if count > maxFanOut {
		return 0, fmt.Errorf("at %q: it applies more than %d subschemas to one value, which would take too long to check", s.Location, maxFanOut)
	}
	f[s] = count
	return count, nil
}
