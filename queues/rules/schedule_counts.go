package rules

import (
	"math"
	"time"
)

// CountReady counts the jobs that Take would give now. It may stop counting at limit.
func (s *Schedule) CountReady(nowMs int64, limit int) int {
	count := len(s.fresh) + len(s.returned)
	return count + s.delays.countDue(0, nowMs, limit-count)
}

// CountLeased counts the records that workers have.
func (s *Schedule) CountLeased() int { return s.leases.Len() }

// CountDelayed counts the records that wait for a time.
func (s *Schedule) CountDelayed(nowMs int64) int {
	return max(0, len(s.delays)-s.delays.countDue(0, nowMs, math.MaxInt)-len(s.cancelled))
}

// Fresh returns how many untried records are ready, and the bytes that are kept of them.
func (s *Schedule) Fresh() (count, bytes int) { return len(s.fresh), s.freshBytes }

// NextLapse returns when the first lease ends, or the zero time.
func (s *Schedule) NextLapse() time.Time {
	if s.leases.Len() == 0 {
		return time.Time{}
	}
	return s.leases.heap[0].ends
}

// NextDue returns when the first delayed record is due, or the zero time.
func (s *Schedule) NextDue() time.Time {
	if len(s.delays) == 0 {
		return time.Time{}
	}
	return time.UnixMilli(s.delays[0].DueMs)
}

// Oldest returns for how long the oldest record that is ready or leased has been so.
func (s *Schedule) Oldest(nowMs int64) time.Duration {
	since := nowMs
	for _, r := range s.fresh {
		since = min(since, r.DueMs)
	}
	for _, j := range s.returned {
		since = min(since, j.DueMs)
	}
	for _, l := range s.leases.heap {
		since = min(since, l.DueMs)
	}
	if len(s.delays) > 0 {
		since = min(since, s.delays[0].DueMs)
	}
	return time.Duration(nowMs-since) * time.Millisecond
}

// What the parts of a queue take in memory, with the slack of their slices and maps.
// A job is counted with the Try that it may come to need, so that a queue which has stopped reading stops growing.
const (
	jobBytes   = 64
	leaseBytes = 160
	headBytes  = 40
	lineBytes  = 72
	pageBytes  = 128
	spanBytes  = 24
)

// MemoryBytes estimates what the schedule takes.
func (s *Schedule) MemoryBytes() int64 {
	jobs := len(s.fresh) + len(s.returned) + len(s.delays) + s.behindCount
	return int64(jobs*jobBytes + s.leases.Len()*leaseBytes + len(s.heads)*headBytes + len(s.behind)*lineBytes + s.freshBytes)
}

// MemoryBytes estimates what the queue takes, beyond what its schedule counts.
func (q *Queue) MemoryBytes() (bytes int64) {
	for _, l := range q.Lanes {
		bytes += int64(len(l.pages)*pageBytes + len(l.written)*spanBytes)
	}
	return bytes
}
