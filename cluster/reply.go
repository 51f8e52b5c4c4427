package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/brocklog/brock/cluster/partition"
	"github.com/brocklog/brock/cluster/replica"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/wire"
)

// encodeReply returns a call's result or its error, and then a byte that says which. That comes last so that a large result is not copied.
func encodeReply(result []byte, err error) []byte {
	w := wire.Writer{B: result}
	if err != nil {
		w.B = nil
		writeError(&w, err)
	}
	w.Bool(err != nil)
	return w.B
}

func parseReply(reply []byte) ([]byte, error) {
	last := len(reply) - 1
	switch {
	case last < 0:
		return nil, errNoAnswer
	case reply[last] != 0:
		return nil, readError(&wire.Reader{B: reply[:last]})
	}
	return reply[:last], nil
}

// The kinds of error that cross between nodes.
const (
	wireNoError = iota
	wireNotServed
	wireStaleSplit
	wireProblem
)

var errNotServedThere = fmt.Errorf("the other node could not serve it, so %w", replica.ErrNotServed)

func writeError(w *wire.Writer, err error) {
	switch {
	case err == nil:
		w.Uint(wireNoError)
	case errors.Is(err, replica.ErrNotServed):
		w.Uint(wireNotServed)
	case errors.Is(err, partition.ErrStaleSplit):
		w.Uint(wireStaleSplit)
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		writeError(w, replica.ErrOutcomeUnknown)
	default:
		encoded, _ := json.Marshal(problem.From(err)) // it holds only text and integers
		w.Uint(wireProblem)
		w.Bytes(encoded)
	}
}

func readError(r *wire.Reader) error {
	switch r.Uint() {
	case wireNoError:
		return nil
	case wireNotServed:
		return errNotServedThere
	case wireStaleSplit:
		return partition.ErrStaleSplit
	}
	p := new(problem.Error)
	if json.Unmarshal(r.Bytes(), p) != nil {
		return errNoAnswer
	}
	return p
}
