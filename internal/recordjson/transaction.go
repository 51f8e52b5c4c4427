package recordjson

import (
	"fmt"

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
	if body, err = TrimBOM(body); err != nil {
		return t, err
	}
	if p.start(body); p.pos == len(body) {
		return t, nil
	}
	err = p.pair("produce", func() (err error) { t.Produce, err = p.outputs(); return },
		"commit", func() (err error) { t.Commit, err = p.raw(); return })
	if err != nil {
		return t, err
	}
	// The list of records may have moved as it grew, so each output takes its part only now.
	rest := p.records
	for i := range t.Produce {
		n := len(t.Produce[i].Records)
		t.Produce[i].Records, rest = rest[:n:n], rest[n:]
	}
	return t, p.end("send one JSON object")
}

func (p *Parser) outputs() ([]Output, error) {
	if !p.take('[') {
		return nil, p.wrongType("produce", "an array")
	}
	var outputs []Output
	for i := 0; ; i++ {
		if more, err := p.more(i == 0, ']'); !more {
			p.path, p.index = "", -1
			return outputs, err
		}
		if i == maxOutputs {
			return nil, problem.New(problem.TooLarge, "produce has more than the limit of %d entries; put a topic's records in one entry", maxOutputs)
		}
		p.path, p.index = "produce", i
		var topic []byte
		start, listed := len(p.records), false
		err := p.pair("topic", func() (err error) { topic, err = p.string("topic"); return },
			"records", func() error { listed = true; return p.list(fmt.Sprintf("produce[%d].records", i)) })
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

// pair reads an object that may have two fields, a and b.
func (p *Parser) pair(a string, readA func() error, b string, readB func() error) error {
	if !p.take('{') {
		return p.wrongType("", "an object with "+a+" and "+b)
	}
	unread := map[string]func() error{a: readA, b: readB}
	for first := true; ; first = false {
		name, err := p.member(first)
		if name == nil || err != nil {
			return err
		}
		read, known := unread[string(name)]
		switch {
		case !known:
			return p.unknown(name, "the fields are "+a+" and "+b)
		case read == nil:
			return p.repeated(name)
		case !p.takeNull():
			if err := read(); err != nil {
				return err
			}
		}
		unread[string(name)] = nil
	}
}
