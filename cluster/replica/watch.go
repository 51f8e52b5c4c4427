package replica

import (
	"context"
	"sync"

	"github.com/brocklog/brock/internal/record"
)

// watchers are woken whenever a replica applies entries, changes its status or closes.
type watchers struct {
	mu  sync.Mutex
	all map[Signal]struct{}
}

func (w *watchers) add(s Signal) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.all == nil {
		w.all = map[Signal]struct{}{}
	}
	w.all[s] = struct{}{}
}

func (w *watchers) remove(s Signal) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.all, s)
}

func (w *watchers) wake() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for s := range w.all {
		s.Raise()
	}
}

// AwaitApplied reports whether the replica applied that entry before ctx ended.
func (r *Replica) AwaitApplied(ctx context.Context, index uint64) bool {
	if r.AppliedIndex() >= index {
		return true
	}
	changed := NewSignal()
	r.watchers.add(changed)
	defer r.watchers.remove(changed)
	for r.AppliedIndex() < index {
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// Watch follows some partitions' replicas for one goroutine. The zero value watches none, and it must be closed.
type Watch struct {
	changed Signal
	all     []watched
}

type watched struct {
	replica     *Replica
	from        record.Offset
	status      *Status
	uncommitted bool
}

// Add watches for records at or after from, which must be below the stable offset unless uncommitted is set.
func (w *Watch) Add(r *Replica, from record.Offset, uncommitted bool) {
	if w.changed == nil {
		w.changed = NewSignal()
	}
	r.watchers.add(w.changed)
	w.all = append(w.all, watched{r, from, r.Status(), uncommitted})
}

// Changed delivers whenever Due is worth asking again.
func (w *Watch) Changed() <-chan struct{} { return w.changed }

// Due reports whether a replica has such a record, or can no longer be relied on to get it.
func (w *Watch) Due() bool {
	for _, x := range w.all {
		ends := x.replica.Store.Ends()
		end := ends.Stable
		if x.uncommitted {
			end = ends.Written
		}
		leaderless := x.status.Leader == 0 && !x.status.Leading
		if end > x.from || leaderless || x.replica.Status() != x.status {
			return true
		}
	}
	return false
}

// Close stops watching.
func (w *Watch) Close() {
	for _, x := range w.all {
		x.replica.watchers.remove(w.changed)
	}
}
