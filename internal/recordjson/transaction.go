package recordjson

import (
	"fmt"
	"slices"

	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// maxOutputs bounds the entries of a transaction's produce list, whatever topics they name.
const maxOutputs = 10_000

// Transaction is the body of a transaction.
type Transaction struct {
	Produce []Output
	// Commit is the commit field's JSON, of any type but null, or nil.
	Commit []byte
}

// Output is the records that a transaction stores in one topic. There may be none.
type Output struct {
	Topic   string
	Records []record.Input
}

// Transaction reads {"produce":[{"topic":…,"records":[Record,…]},…],"commit":…}.
// An empty body equals {}.
func (p *Parser) Transaction(body []byte) (t Transaction, err error) {
	body, err = TrimBOM(body)
	if err != nil {
		return t, err
	}
	p.start(body)
	if p.atEnd() {
		return t, nil
	}
	err = p.objectOf([2]string{"produce", "commit"}, func(field string) (err error) {
		if field == "produce" {
			t.Produce, err = p.outputs()
		} else {
			t.Commit, err = p.raw()
		}
		return err
	})
	if err != nil {
		return t, err
	}
	if !p.atEnd() {
		return t, p.goesOn("; send one JSON object")
	}
	// The list of records may have moved as it grew, so each output takes its part only now.
	rest := p.records
	for i := range t.Produce {
		n := len(t.Produce[i].Records)
		t.Produce[i].Records = rest[:n:n]
		rest = rest[n:]
	}
	return t, nil
}

func (p *Parser) outputs() ([]Output, error) {
	if !p.take('[') {
		return nil, p.wrongType("produce", "an array")
	}
	var outputs []Output
	for i := 0; ; i++ {
		more, err := p.more(i == 0, ']')
		if !more {
			p.path, p.index = "", -1
			return outputs, err
		}
		if i == maxOutputs {
			return nil, problem.New(problem.TooLarge, "produce has more than the limit of %d entries; put a topic's records in one entry", maxOutputs)
		}
		p.path, p.index = "produce", i
		var topic []byte
		start, listed := len(p.records), false
		err = p.objectOf([2]string{"topic", "records"}, func(field string) (err error) {
			if field == "topic" {
				topic, err = p.string("topic")
				return err
			}
			listed = true
			return p.list(fmt.Sprintf("produce[%d].records", i))
		})
		if err != nil {
			return nil, err
		}
		if topic == nil {
			return nil, p.invalid("topic", "is required")
		}
		if !listed {
			return nil, p.invalid("records", "is required; send [] if there are none")
		}
		outputs = append(outputs, Output{Topic: string(topic), Records: p.records[start:]})
	}
}

// objectOf reads an object that may have two fields, and calls read at the value of each that is not null.
func (p *Parser) objectOf(names [2]string, read func(field string) error) error {
	both := func() string { return names[0] + " and " + names[1] }
	if !p.take('{') {
		return p.wrongType("", "an object with "+both())
	}
	var seen [len(names)]bool
	for first := true; ; first = false {
		name, err := p.member(first)
		if name == nil || err != nil {
			return err
		}
		i := slices.Index(names[:], string(name))
		if i < 0 {
			return p.unknown(name, "the fields are "+both())
		}
		if seen[i] {
			return p.repeated(name)
		}
		seen[i] = true
		if p.takeNull() {
			continue
		}
		if err := read(names[i]); err != nil {
			return err
		}
	}
}
