package replica

import (
	"slices"
	"sync"

	"github.com/brocklog/brock/cluster/meta"
)

// replicaSet holds a node's replicas. Only the loop changes it, and it replaces a log's slice rather than change it.
type replicaSet struct {
	mu    sync.RWMutex
	byLog map[meta.LogName][]*Replica
}

func (s *replicaSet) of(log meta.LogName) []*Replica {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.byLog[log]
}

func (s *replicaSet) find(log meta.LogName, id meta.ReplicaID) *Replica {
	for _, r := range s.of(log) {
		if r.ID == id {
			return r
		}
	}
	return nil
}

// best prefers the replica that leads, and then the newest that is not awaiting a copy.
func (s *replicaSet) best(log meta.LogName) (best *Replica) {
	for _, r := range s.of(log) {
		switch {
		case r.Status().Leading:
			return r
		case r.Condition == AwaitingCopy:
		case best == nil || r.ID > best.ID:
			best = r
		}
	}
	return best
}

func (s *replicaSet) all() (all []*Replica) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, some := range s.byLog {
		all = append(all, some...)
	}
	return all
}

// replace takes out old and puts in fresh. Either may be nil.
func (s *replicaSet) replace(log meta.LogName, old, fresh *Replica) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byLog == nil {
		s.byLog = map[meta.LogName][]*Replica{}
	}
	kept := slices.DeleteFunc(slices.Clone(s.byLog[log]), func(r *Replica) bool { return r == old })
	if fresh != nil {
		kept = append(kept, fresh)
	}
	if len(kept) == 0 {
		delete(s.byLog, log)
	} else {
		s.byLog[log] = kept
	}
}
