package rules

import (
	"strings"

	"github.com/brocklog/brock/internal/record"
)

const (
	// MaxDying is how many dead letters may wait to be written before a queue stops handing out records.
	MaxDying = 10_000
	// MaxReasonBytes bounds why a record failed. Records that die while MaxDying others wait keep only shortReasonBytes.
	MaxReasonBytes   = 1024
	shortReasonBytes = 64
)

// Letter is what is stored of a dying record, beside its Try. The record itself stays in its topic until it is copied.
type Letter struct {
	Reason   string
	Attempts uint16
	Delivery Delivery
	// Index is the entry that decided on the partition To, or 0. The partition takes an entry's letters only once.
	Index uint64
	To    PartitionID
}

// Shorten cuts text to at most that many bytes of UTF-8.
func Shorten(text string, bytes int) string {
	return strings.Clone(strings.ToValidUTF8(text[:min(len(text), bytes)], ""))
}

func (c change) giveUp(ref Ref, t Try, reason string) Outcome {
	if len(c.Dying) >= MaxDying {
		reason = Shorten(reason, shortReasonBytes)
	}
	c.Dying[ref] = Letter{Reason: reason, Attempts: t.Attempts, Delivery: t.Delivery}
	return c.enter(ref, t, Dying, 0)
}

func (c change) applyToDying(op *Op, t Try) Outcome {
	letter := c.Dying[op.Ref]
	switch {
	case op.fails():
		return Outcome{}
	case op.Kind == Bury && letter.Index == 0:
		return c.bury(op, letter)
	case op.Kind == Unbury:
		c.state.endBurial(letter)
		letter.Index = 0
		letter.To = PartitionID{}
		c.Dying[op.Ref] = letter
		return Outcome{}
	case op.Kind == Buried && letter.Index != 0:
		c.Totals.Buried++
		c.noteWritten(letter.To, record.Offset(op.N))
	case op.Kind == Missing:
		c.Totals.Expired++
	default:
		return Outcome{Effect: Stale}
	}
	c.state.endBurial(letter)
	delete(c.Dying, op.Ref)
	c.endings.add(ending{ref: op.Ref, delivery: t.Delivery, buried: true})
	return c.finish(op.Ref, t)
}

func (c change) bury(op *Op, letter Letter) Outcome {
	current, busy := c.state.burials[op.partition()]
	if busy && current.index != c.index {
		return Outcome{Effect: Busy}
	}
	letter.Index = c.index
	letter.To = op.partition()
	c.Dying[op.Ref] = letter
	c.state.beginBurial(letter)
	return Outcome{Effect: Changed, N: int64(c.index)}
}

func (s *State) beginBurial(letter Letter) {
	if letter.Index != 0 {
		s.burials[letter.To] = burial{letter.Index, s.burials[letter.To].letters + 1}
	}
}

func (s *State) endBurial(letter Letter) {
	if letter.Index == 0 {
		return
	}
	left := s.burials[letter.To].letters - 1
	if left > 0 {
		s.burials[letter.To] = burial{letter.Index, left}
	} else {
		delete(s.burials, letter.To)
	}
}

// noteWritten remembers where a letter is, so that a redrive takes this queue's letters and no others.
func (q *Queue) noteWritten(p PartitionID, offset record.Offset) {
	l := q.laneOf(p, true)
	if l == nil || offset < 0 {
		return
	}
	last := len(l.written) - 1
	if last >= 0 && l.written[last].To == offset {
		l.written[last].To++
	} else {
		l.written = append(l.written, Span{offset, offset + 1})
	}
}

// Dead counts the letters that a redrive would open.
func (q *Queue) Dead() (count int64) {
	for _, l := range q.Lanes {
		for _, s := range l.written {
			count += int64(s.To - s.From)
		}
	}
	return count
}
