package replica

import (
	"errors"
	"fmt"

	"github.com/brocklog/brock/internal/problem"
)

// ErrNotServed means that nothing was done, and that another node or a later try may do it. Each reason wraps it.
var ErrNotServed = errors.New("nothing was done")

// The reasons.
var (
	ErrNotLeader = fmt.Errorf("this node does not lead the log, so %w", ErrNotServed)
	ErrNoReplica = fmt.Errorf("this node has no usable replica of the log, so %w", ErrNotServed)
	ErrBehind    = fmt.Errorf("this node's replica has not come that far, so %w", ErrNotServed)
	ErrClosed    = fmt.Errorf("this node is closing, so %w", ErrNotServed)

	errOverwritten = fmt.Errorf("another leader replaced the entry: %w", ErrNotLeader)
)

// ErrOutcomeUnknown answers a write that may yet commit.
var ErrOutcomeUnknown = problem.New(problem.OutcomeUnknown,
	"the write was not confirmed, and may or may not be stored").WithHint(problem.HintRepeatSafely, "")

var errLoopAway = problem.New(problem.Unavailable, "a node is stopping, or is too busy with its disk to answer; try again")
