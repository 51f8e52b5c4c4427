package rules

import (
	"container/heap"
	"slices"
	"time"
)

// delays is a heap of jobs by the wall-clock time at which they are due, and then in their lanes' order.
type delays []Job

func (d delays) Len() int      { return len(d) }
func (d delays) Swap(i, j int) { d[i], d[j] = d[j], d[i] }

func (d delays) Less(i, j int) bool {
	if d[i].DueMs != d[j].DueMs {
		return d[i].DueMs < d[j].DueMs
	}
	return d[i].Ref < d[j].Ref
}

func (d *delays) Push(job any) { *d = append(*d, job.(Job)) }

func (d *delays) Pop() any {
	last := (*d)[len(*d)-1]
	*d = (*d)[:len(*d)-1]
	if len(*d) > 0 && len(*d) < cap(*d)/4 {
		*d = slices.Clone(*d)
	}
	return last
}

// countDue counts the jobs that are due, up to limit, in the part of the heap that starts at place.
func (d delays) countDue(place int, nowMs int64, limit int) int {
	if limit <= 0 || place >= len(d) || d[place].DueMs > nowMs {
		return 0
	}
	count := 1 + d.countDue(2*place+1, nowMs, limit-1)
	return count + d.countDue(2*place+2, nowMs, limit-count)
}

// lease is a job that a worker has.
type lease struct {
	Job
	// ends is compared by its monotonic reading, so a change of the wall clock ends no lease.
	ends  time.Time
	place int
}

// leases is a heap of leases by their end, from which any can be removed.
type leases struct {
	heap  []*lease
	byRef map[Ref]*lease
}

func (l *leases) Len() int           { return len(l.heap) }
func (l *leases) Less(i, j int) bool { return l.heap[i].ends.Before(l.heap[j].ends) }

func (l *leases) Swap(i, j int) {
	l.heap[i], l.heap[j] = l.heap[j], l.heap[i]
	l.heap[i].place = i
	l.heap[j].place = j
}

func (l *leases) Push(x any) {
	added := x.(*lease)
	added.place = len(l.heap)
	l.heap = append(l.heap, added)
	l.byRef[added.Ref] = added
}

func (l *leases) Pop() any {
	end := len(l.heap) - 1
	last := l.heap[end]
	l.heap[end] = nil
	l.heap = l.heap[:end]
	delete(l.byRef, last.Ref)
	return last
}

// hold makes the job's lease last at least until ends.
func (l *leases) hold(job Job, ends time.Time) {
	held := l.byRef[job.Ref]
	if held == nil {
		heap.Push(l, &lease{Job: job, ends: ends})
	} else if ends.After(held.ends) {
		held.ends = ends
		heap.Fix(l, held.place)
	}
}

func (l *leases) remove(ref Ref) {
	if held := l.byRef[ref]; held != nil {
		heap.Remove(l, held.place)
	}
}

// shift takes the first item off a list that has one.
func shift[T any](list *[]T) T {
	first := (*list)[0]
	clear((*list)[:1])
	*list = (*list)[1:]
	if len(*list) == 0 {
		*list = nil
	}
	return first
}
