package groups

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// A keyed transaction's offsets reach the group log with its finish entry. Until then a new leader learns them from the
// partitions, each of which remembers only its last share. So if the transaction is stuck on one partition, the leader
// first notes its offsets in the others, and then lets later transactions into those.
//
// A note is an empty transaction under a key of its own, whose receipt holds the offset in place of a request's hash.
// Every reader of format 1 can store that. Receipts lapse, so a note is made again in each period.
// If one is missing all the same, a repeat gets noOffset for that share. No record is lost or stored twice.

const (
	// stuckCheckInterval is how often the leader looks whether a keyed transaction is stuck.
	stuckCheckInterval = 250 * time.Millisecond
	// notePeriod is short enough that two of them fit in a receipt's life.
	notePeriod = 5 * time.Minute
)

func notePeriodAt(atMs int64) int64 { return atMs / notePeriod.Milliseconds() }

func noteKey(index uint64, id partitionID, period int64) [16]byte {
	sum := sha256.Sum256(fmt.Appendf(nil, "offset note %d %s %d %d", index, id.topic, id.index, period))
	return [16]byte(sum[:])
}

// offsetNote is the entry that remembers where the transaction at index put its share of a partition.
func offsetNote(index uint64, id partitionID, first record.Offset, period int64) *transact {
	note := &cluster.Idempotency{Key: noteKey(index, id, period)}
	binary.LittleEndian.PutUint64(note.Request[:], uint64(first))
	return &transact{idempotency: note}
}

// notedOffset returns what offsetNote stored, or noOffset.
func (s *state) notedOffset(index uint64, id partitionID) record.Offset {
	// The leader that made the note may have had a clock that was ahead.
	newest := notePeriodAt(s.nowMs) + 1
	oldest := notePeriodAt(s.nowMs - receiptLifetime.Milliseconds())
	for period := newest; period >= oldest; period-- {
		if r := s.ledger.receipts[noteKey(index, id, period)]; r != nil {
			return record.Offset(binary.LittleEndian.Uint64(r.Request[:]))
		}
	}
	return noOffset
}

// noteOffsets frees the partitions that have taken their share of w, if w is stuck on another.
func (l *leader) noteOffsets(w *transactionWrite) {
	now := time.Now()
	period := notePeriodAt(now.UnixMilli())
	due, hasRoom := l.sharesToNote(w, now, period)
	forEach(due, func(s *shareWrite) {
		if hasRoom && s.first != noOffset {
			_, err := l.propose(l.term, offsetNote(w.index, s.partition, s.first, period))
			// A full ledger empties only if the partition is freed, so then it goes without a note.
			if err != nil && !problem.Is(err, problem.Overloaded) {
				return
			}
		}
		if s.notedIn == 0 {
			close(s.offsetSaved)
		}
		s.notedIn = period
	})
}

// sharesToNote returns the written shares of w that have no note in this period, if w is stuck.
// hasRoom is false if notes could crowd out the receipts of clients.
func (l *leader) sharesToNote(w *transactionWrite, now time.Time, period int64) (due []*shareWrite, hasRoom bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	stuck := false
	for _, s := range w.shares {
		if s.written && s.notedIn != period {
			due = append(due, s)
		}
		if !s.written && l.queues[s.partition].stuck(now) {
			stuck = true
		}
	}
	if !stuck {
		return nil, false
	}
	return due, l.state.ledger.receiptBytes < maxReceiptBytes/2
}
