package rules

import (
	"slices"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/record"
)

func (c change) applyToLane(l *Lane, op *Op) Outcome {
	out := Outcome{Effect: Changed}
	switch op.Kind {
	case Pass:
		l.pass(Span{op.Ref.Offset(), record.Offset(op.N)})
	case Expire:
		out.N = l.expire(record.Offset(op.N))
		c.Totals.Expired += out.N
	case Rewind:
		c.rewind(op.Ref.Lane(), record.Offset(op.N))
	case Grow:
		for index := range min(int(op.N), meta.MaxPartitions) {
			c.laneOf(PartitionID{c.Settings.TopicID, index}, false)
		}
	case Redrive:
		for _, l := range c.Lanes {
			out.N += l.redrive()
		}
	}
	return out
}

// laneOf returns a partition's lane, which it adds if need be. It returns nil if there is no room for another.
func (q *Queue) laneOf(p PartitionID, letters bool) *Lane {
	for _, l := range slices.Backward(q.Lanes) {
		if l.Partition == p {
			return l
		}
	}
	if len(q.Lanes) == maxLanes {
		return nil
	}
	l := newLane(p, letters, 0)
	q.Lanes = append(q.Lanes, l)
	return l
}

func (l *Lane) pass(s Span) {
	for offset, t := range l.openIn(s) {
		if t.Phase == 0 {
			l.finish(offset)
		}
	}
	if !l.Letters {
		l.openUpTo(s.From)
		l.Next = max(l.Next, s.To)
	}
}

// expire finishes the records below start, and counts them. It spares those that a worker has, whose
// key is not free yet, and those whose letter may be half written. They end by their own ops.
func (l *Lane) expire(start record.Offset) (count int64) {
	for offset, t := range l.openIn(Span{0, start}) {
		if t.Phase != Leased && t.Phase != Dying {
			l.finish(offset)
			count++
		}
	}
	l.written = slices.DeleteFunc(l.written, func(s Span) bool { return s.To <= start })
	if len(l.written) > 0 {
		l.written[0].From = max(l.written[0].From, start)
	}
	if !l.Letters && l.Next < start {
		count += int64(start - l.Next)
		l.Next = start
	}
	return count
}

func (c change) rewind(lane int, end record.Offset) {
	l := c.Lanes[lane]
	for offset := range l.openIn(Span{end, l.Next}) {
		ref := RefOf(lane, offset)
		c.state.endBurial(c.Dying[ref])
		delete(c.Dying, ref)
		l.finish(offset)
		c.Totals.Expired++
	}
	l.Next = min(l.Next, end)
	c.endings = endings{}
}

// redrive opens the letters that were written, and counts them.
func (l *Lane) redrive() (count int64) {
	before := l.open
	for _, s := range l.written {
		l.Next = max(l.Next, s.From)
		l.openUpTo(s.To)
	}
	l.written = nil
	return l.open - before
}
