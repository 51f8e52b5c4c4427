package schema

import (
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/recordjson"
)

const (
	maxValueSteps   = 1_500_000
	maxRequestSteps = 8_000_000
	// A check with more steps or bytes than these can hold much memory, and waits for a turn.
	heavySteps = 50_000
	heavyBytes = 64 << 10
	// patience is how long a heavy check waits.
	patience = 5 * time.Second
)

// turns holds a value for each heavy check or compilation that is running.
var turns = make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2))

func takeTurn() error {
	select {
	case turns <- struct{}{}:
		return nil
	case <-time.After(patience):
		return problem.New(problem.Overloaded, "this node is busy checking large values against schemas; try again shortly")
	}
}

func endTurn() { <-turns }

// Checker checks the records of one request, and bounds the work for them all. The zero Checker is ready. One goroutine uses it.
type Checker struct {
	steps int
	// compiled is the schema that was used last, and text its source.
	text     string
	compiled *Schema
}

// Check refuses a record whose value does not meet a topic's schema, which is text that Prepare returned. name says where the record is in the request.
func (c *Checker) Check(topic, text string, r *record.Record, name func() string) error {
	if text == "" || r.Kind == record.Tombstone {
		return nil
	}
	if c.steps > maxRequestSteps {
		return problem.New(problem.TooLarge, "the records before %s took all the work that one request may spend on the schema of topic %s; send fewer at once", name(), topic)
	}
	if text != c.text {
		compiled, err := shared.get(text)
		if err != nil {
			return fmt.Errorf("compile the schema of topic %s: %w", topic, err)
		}
		c.text = text
		c.compiled = compiled
	}
	err := c.checkValue(r)
	if err == nil || problem.Is(err, problem.Overloaded) {
		return err
	}
	return problem.New(problem.SchemaViolation, "%s does not meet the schema of topic %s: %s", name(), topic, shortened(err.Error()))
}

var (
	errNotJSON   = errors.New("its value is not JSON, or is nested more than 512 deep")
	errTooCostly = errors.New("its value would take too long to check; make the value, its numbers or the schema simpler")
)

func (c *Checker) checkValue(r *record.Record) error {
	if r.Kind != record.CheckedJSON && !recordjson.Valid(r.Value) {
		return errNotJSON
	}
	accepted, steps := c.compiled.shortcut.accepts(r.Value)
	c.steps += steps
	if accepted {
		return nil
	}
	return c.askLibrary(r.Value)
}

func (c *Checker) askLibrary(text []byte) error {
	hasTurn := len(text) > heavyBytes
	if hasTurn {
		if err := takeTurn(); err != nil {
			return err
		}
		defer endTurn()
	}
	value, err := decode(text)
	if err != nil {
		return err
	}
	e := estimate{schema: c.compiled}
	e.visit(c.compiled.root, value)
	c.steps += e.steps
	if e.tooMany() {
		return errTooCostly
	}
	if e.steps > heavySteps && !hasTurn {
		if err := takeTurn(); err != nil {
			return err
		}
		defer endTurn()
	}
	if err := c.compiled.root.Validate(value); err != nil {
		return errors.New(describe(err))
	}
	return nil
}
