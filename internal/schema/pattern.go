package schema

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Limits on regular expressions. A size is about the instructions that one compiles to.
const (
	maxPatternBytes     = 4 << 10
	maxPatternSize      = 5000
	maxTotalPatternSize = 100_000
)

// pattern is a regular expression of Go's, which never backtracks: a match costs at most its size for each byte.
type pattern struct {
	*regexp.Regexp
	size int
}

func compilePattern(text string) (jsonschema.Regexp, error) {
	if len(text) > maxPatternBytes {
		return nil, fmt.Errorf("it has more than %d bytes", maxPatternBytes)
	}
	tree, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return nil, fmt.Errorf("%w; patterns are RE2, with no lookaround or backreference", err)
	}
	size := sizeOfTree(tree)
	if size > maxPatternSize {
		return nil, errors.New("it repeats too much; use minLength and maxLength in place of long repeats")
	}
	compiled, err := regexp.Compile(text)
	return &pattern{compiled, size}, err
}

func sizeOfTree(tree *syntax.Regexp) int {
	size := 1 + len(tree.Rune)
	if tree.Op == syntax.OpCharClass {
		const runesPerInstruction = 256
		size = 1 + len(tree.Rune)/runesPerInstruction
	}
	for _, sub := range tree.Sub {
		size += sizeOfTree(sub)
	}
	if tree.Op == syntax.OpRepeat {
		size *= max(tree.Min, tree.Max, 1)
	}
	return size
}

// sizeOf is 0 for nil.
func sizeOf(re jsonschema.Regexp) int {
	if p, ok := re.(*pattern); ok {
		return p.size
	}
	return 0
}

// stepsToMatch is the most that a match of that many bytes takes.
func stepsToMatch(re jsonschema.Regexp, bytes int) int {
	const instructionsPerStep = 64
	return sizeOf(re) * (bytes + 1) / instructionsPerStep
}
