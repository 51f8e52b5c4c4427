package rules

import (
	"container/heap"
	"slices"
	"time"

	"github.com/brocklog/brock/internal/record"
)

// Ready is a job that can be handed out.
type Ready struct {
	Job
	// Data is the record in its stored encoding, if the leader has kept it since it read it.
	Data []byte
}

// Schedule says which of a queue's records come next. One goroutine uses it.
//
//  1. An admitted record is in one of fresh, returned, delays, leases and behind, or is dying.
//  2. Of a key's records only its head is anywhere but in behind, and it stays the head until it is finished.
//  3. A key has a head while behind has any of its records, and those are in the order in which they were admitted.
type Schedule struct {
	// fresh holds the ready records in the order in which they became so, and freshBytes counts their Data.
	fresh      []Ready
	freshBytes int
	// returned holds those whose lease lapsed or was given back. They go first.
	returned []Job
	delays   delays
	// cancelled holds the records that were acknowledged while in delays.
	cancelled map[Ref]bool
	leases    leases
	// delayedLast makes fresh records and due ones take turns, so that a backlog of either does not hold up the other.
	delayedLast bool

	heads       map[Key]Ref
	behind      map[Key][]Job
	behindCount int
}

// NewSchedule returns the schedule of a queue's tried records. The others have to be admitted again.
// Nobody knows how much of a lease an earlier leader saw pass, so each starts anew.
func NewSchedule(q *Queue, now time.Time) *Schedule {
	s := &Schedule{cancelled: map[Ref]bool{}, heads: map[Key]Ref{}, behind: map[Key][]Job{}}
	s.leases.byRef = map[Ref]*lease{}
	for lane, l := range q.Lanes {
		for offset, t := range l.eachTry() {
			ref := RefOf(lane, offset)
			if t.Key != NoKey {
				s.heads[t.Key] = ref
			}
			if t.Phase == Leased {
				s.leases.hold(t.job(ref, now.UnixMilli()), after(now, t.Ms))
			} else {
				s.await(ref, t, now)
			}
		}
	}
	return s
}

func after(now time.Time, ms int64) time.Time { return now.Add(time.Duration(ms) * time.Millisecond) }

// Admit adds a record that has never been tried.
func (s *Schedule) Admit(r Ready, nowMs int64) {
	if r.Key != NoKey {
		if _, taken := s.heads[r.Key]; taken {
			s.behind[r.Key] = append(s.behind[r.Key], r.Job)
			s.behindCount++
			return
		}
		s.heads[r.Key] = r.Ref
	}
	s.place(r, nowMs)
}

func (s *Schedule) place(r Ready, nowMs int64) {
	if r.Timed && r.DueMs > nowMs {
		heap.Push(&s.delays, r.Job)
		return
	}
	s.fresh = append(s.fresh, r)
	s.freshBytes += len(r.Data)
}

// await schedules the next delivery of a tried record, if it is to have one.
func (s *Schedule) await(ref Ref, t Try, now time.Time) {
	switch {
	case t.Phase == Returned:
		s.returned = append(s.returned, t.job(ref, t.Ms))
	case t.Phase == Delayed && t.Ms == 0:
		s.fresh = append(s.fresh, Ready{Job: t.job(ref, now.UnixMilli())})
	case t.Phase == Delayed:
		heap.Push(&s.delays, t.job(ref, t.Ms))
	}
}

// free lets a key's next record go, if the finished one was its head.
func (s *Schedule) free(key Key, finished Ref, nowMs int64) {
	if head, taken := s.heads[key]; !taken || head != finished {
		return
	}
	line := s.behind[key]
	if len(line) == 0 {
		delete(s.heads, key)
		return
	}
	next := shift(&line)
	s.setBehind(key, line)
	s.heads[key] = next.Ref
	s.place(Ready{Job: next}, nowMs)
}

func (s *Schedule) setBehind(key Key, line []Job) {
	s.behindCount += len(line) - len(s.behind[key])
	if len(line) == 0 {
		delete(s.behind, key)
	} else {
		s.behind[key] = line
	}
}

// Take removes the next ready job, unless there is none or it is larger than maxBytes. Its Lease must be in the next batch.
func (s *Schedule) Take(nowMs, maxBytes int64) (r Ready, ok bool) {
	due := len(s.delays) > 0 && s.delays[0].DueMs <= nowMs
	switch {
	case len(s.returned) > 0:
		if s.returned[0].Size.Bytes() <= maxBytes {
			return Ready{Job: shift(&s.returned)}, true
		}
	case due && (len(s.fresh) == 0 || !s.delayedLast):
		if s.delays[0].Size.Bytes() <= maxBytes {
			s.delayedLast = true
			return Ready{Job: heap.Pop(&s.delays).(Job)}, true
		}
	case len(s.fresh) > 0:
		if s.fresh[0].Size.Bytes() <= maxBytes {
			s.delayedLast = false
			s.freshBytes -= len(s.fresh[0].Data)
			return shift(&s.fresh), true
		}
	}
	return Ready{}, false
}

// Lapses appends the ops for up to limit leases that have ended. They must be in the next batch.
func (s *Schedule) Lapses(ops []Op, now time.Time, limit int) []Op {
	for ; limit > 0 && s.leases.Len() > 0 && !s.leases.heap[0].ends.After(now); limit-- {
		ended := heap.Pop(&s.leases).(*lease)
		ops = append(ops, Op{Kind: Lapse, Ref: ended.Ref, Delivery: ended.Delivery})
	}
	return ops
}

// Observe brings the schedule in line with an applied op. A lease counts from now. For a Lease, dueMs is its job's.
func (s *Schedule) Observe(op *Op, out *Outcome, dueMs int64, now time.Time) {
	if op.Kind == Lease {
		delete(s.cancelled, op.Ref)
	}
	t := out.Try
	switch {
	case out.Effect == Finished:
		s.leases.remove(op.Ref)
		s.free(t.Key, op.Ref, now.UnixMilli())
		if t.Phase == Delayed && t.Ms != 0 {
			s.cancelled[op.Ref] = true
		}
	case out.Effect != Changed || t.Phase == 0:
	case t.Phase != Leased:
		s.leases.remove(op.Ref)
		s.await(op.Ref, t, now)
	case op.Kind == Extend && s.leases.byRef[op.Ref] == nil:
		s.returned = slices.DeleteFunc(s.returned, func(j Job) bool { return j.Ref == op.Ref })
		s.leases.hold(t.job(op.Ref, now.UnixMilli()), after(now, op.N))
	default:
		s.leases.hold(t.job(op.Ref, dueMs), after(now, op.N))
	}
}

// DropExpired forgets the waiting records below each lane's start, once Expire ops have finished them.
func (s *Schedule) DropExpired(starts map[int]record.Offset, nowMs int64) {
	var dropped []Job
	expired := func(j Job) bool { return j.Ref.Offset() < starts[j.Ref.Lane()] }
	drop := func(j Job) bool {
		if expired(j) && j.Key != NoKey {
			dropped = append(dropped, j)
		}
		return expired(j)
	}
	for key, line := range s.behind {
		s.setBehind(key, slices.DeleteFunc(line, expired))
	}
	for ref := range s.cancelled {
		if expired(Job{Ref: ref}) {
			delete(s.cancelled, ref)
		}
	}
	s.returned = slices.DeleteFunc(s.returned, drop)
	s.delays = slices.DeleteFunc(s.delays, drop)
	heap.Init(&s.delays)
	s.fresh = slices.DeleteFunc(s.fresh, func(r Ready) bool { return drop(r.Job) })
	s.freshBytes = 0
	for _, r := range s.fresh {
		s.freshBytes += len(r.Data)
	}
	for _, j := range dropped {
		if s.leases.byRef[j.Ref] == nil {
			s.free(j.Key, j.Ref, nowMs)
		}
	}
}
