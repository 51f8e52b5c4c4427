package history

import (
	"math"
	"time"

	"github.com/anishathalye/porcupine"
)

const (
	never        = time.Duration(math.MaxInt64)
	checkTimeout = 2 * time.Minute
)

// Append is a conditional append of one record to a partition, or with no ID a read of its end.
type Append struct {
	Span
	Outcome  Outcome // Failed is a conflict; other refusals are not recorded
	ID       string
	Expected int64
	End      int64 // as a read or a conflict reported it
}

// Mark is a commit of a bare offset to one partition, or a read of it.
type Mark struct {
	Span
	Outcome Outcome // Failed is commit_behind; other refusals are not recorded
	Read    bool
	Offset  int64
}

// checkAppends models the partition as its end offset. The final log settles each unknown append,
// which keeps the search small.
func (c *checker) checkAppends() {
	var ops []porcupine.Operation
	for _, a := range c.Appends {
		at, stored := c.places[a.ID]
		if stored && at.Offset != a.Expected {
			c.report("linearizable-appends", "%s expected offset %d and is at %s", a.ID, a.Expected, at)
		}
		if a.Outcome == Unknown {
			if !stored {
				continue
			}
			a.Outcome, a.Return = Done, never
		}
		ops = append(ops, operation(a.Span, a))
	}
	c.checkModel("linearizable-appends", ops, func(end int64, input any) (bool, int64) {
		switch a := input.(Append); {
		case a.ID == "":
			return a.End == end, end
		case a.Outcome == Done:
			return a.Expected == end, end + 1
		default:
			return a.Expected != end && a.End == end, end
		}
	})
}

// checkMarks models the commit as an offset that only rises.
func (c *checker) checkMarks() {
	var ops []porcupine.Operation
	for _, m := range c.Marks {
		if m.Outcome == Unknown {
			m.Return = c.overtaken(m)
		}
		ops = append(ops, operation(m.Span, m))
	}
	c.checkModel("linearizable-commits", ops, func(committed int64, input any) (bool, int64) {
		switch m := input.(Mark); {
		case m.Read:
			return m.Offset == committed, committed
		case m.Outcome == Done:
			return m.Offset >= committed, m.Offset
		case m.Outcome == Failed:
			return m.Offset < committed, committed
		default:
			return true, max(committed, m.Offset)
		}
	})
}

// overtaken is a time by which the commit had certainly reached m's offset. From then on m can
// change nothing, so closing its span there loses no valid order.
func (c *checker) overtaken(m Mark) time.Duration {
	earliest := never
	for _, other := range c.Marks {
		if other.Outcome == Done && other.Offset >= m.Offset {
			earliest = min(earliest, other.Return)
		}
	}
	return max(earliest, m.Call)
}

func operation(span Span, input any) porcupine.Operation {
	return porcupine.Operation{Input: input, Call: int64(span.Call), Return: int64(span.Return)}
}

func (c *checker) checkModel(rule string, ops []porcupine.Operation, step func(int64, any) (bool, int64)) {
	model := porcupine.Model{
		Init: func() any { return int64(0) },
		Step: func(state, input, _ any) (bool, any) { return step(state.(int64), input) },
	}
	switch porcupine.CheckOperationsTimeout(model, ops, checkTimeout) {
	case porcupine.Illegal:
		c.report(rule, "no order of the %d operations explains their answers", len(ops))
	case porcupine.Unknown:
		c.report(rule, "%d operations could not be judged in %s", len(ops), checkTimeout)
	case porcupine.Ok:
	}
}
