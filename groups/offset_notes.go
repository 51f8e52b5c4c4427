package groups

import (
	"slices"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/record"
)

// A keyed transaction's offsets reach the group log with its finish entry. Until then a new leader learns them from the
// partitions, each of which remembers only its last share. So if the transaction is stuck on one partition, the leader
// first notes its offsets in the others, and then lets later transactions into those.
//
// Notes are part of format 2. During an upgrade there are none, and a repeat may get noOffset for such a share.

// stuckCheckInterval is how often the leader looks whether a keyed transaction is stuck.
const stuckCheckInterval = 250 * time.Millisecond

// offsetNote says where the unfinished transaction at index put its share of a partition.
type offsetNote struct {
	index     uint64
	partition partitionID
	first     record.Offset
}

// noteOffsets keeps notes until their transactions finish.
type noteOffsets struct{ notes []offsetNote }

func (e *noteOffsets) apply(s *state) (any, error) {
	for _, note := range e.notes {
		isUnfinished := slices.ContainsFunc(s.ledger.unfinished, func(t *transaction) bool { return t.index == note.index })
		if isUnfinished && s.notedOffset(note.index, note.partition) == noOffset {
			s.ledger.notes[note.index] = append(s.ledger.notes[note.index], note)
		}
	}
	return nil, nil
}

// notedOffset returns noOffset if there is no note.
func (s *state) notedOffset(index uint64, id partitionID) record.Offset {
	for _, note := range s.ledger.notes[index] {
		if note.partition == id {
			return note.first
		}
	}
	return noOffset
}

// freePartitions frees those that have taken their share of w, if w is stuck on another.
func (l *leader) freePartitions(w *transactionWrite) {
	due := l.sharesToFree(w)
	e := new(noteOffsets)
	for _, s := range due {
		if s.first != noOffset {
			e.notes = append(e.notes, offsetNote{w.index, s.partition, s.first})
		}
	}
	if len(e.notes) > 0 && l.node.Metadata().ClusterVersion() >= meta.VersionStrict {
		if _, err := l.propose(l.term, e); err != nil {
			return // The next check tries again.
		}
	}
	for _, s := range due {
		s.freed = true
		close(s.offsetSaved)
	}
}

// sharesToFree returns the written shares of w that still hold their partitions, if w is stuck.
func (l *leader) sharesToFree(w *transactionWrite) (due []*shareWrite) {
	now := time.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	stuck := false
	for _, s := range w.shares {
		if s.written && !s.freed {
			due = append(due, s)
		}
		if !s.written && l.queues[s.partition].stuck(now) {
			stuck = true
		}
	}
	if !stuck {
		return nil
	}
	return due
}
