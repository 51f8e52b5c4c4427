package engine

import (
	"slices"

	"github.com/brocklog/brock/engine/internal/entry"
	"github.com/brocklog/brock/engine/internal/fault"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/wire"
)

// HardState is what Raft must never forget.
type HardState struct {
	Term, Vote uint64
	Commit     Index
}

// Membership lists a log's replicas by their Raft ids.
type Membership struct{ Voters, Learners []uint64 }

// maxReplicas is far above any real membership. It keeps a state from a backup or a peer small enough to store.
const maxReplicas = 1 << 10

// State is a log's state record.
//
//  1. Floor <= Applied <= Commit <= Last.
//  2. Start <= End, and neither ever falls.
//  3. Its slices are replaced, never changed, so copies may be kept.
type State struct {
	// Name is the cluster-wide id of the log, and Replica the Raft id of this copy.
	Name, Replica uint64
	Kind          Kind
	HardState
	Membership
	// Raft sees only entries above Floor, whose term is FloorTerm.
	Floor, Applied, Last Index
	FloorTerm            uint64

	// Applied entries decide this group; see partition.go. Readers see [Start, End).
	Start, End record.Offset
	// Marks holds, for each source of transactions, the last index taken from it.
	Marks []Index
	// Fence is the largest partition count announced to this partition.
	Fence int
	transactionState
	// erasure is decided by applied entries too, but for what a purge of this replica changes.
	erasure erasureState

	// Lost says that writes to this log may be missing, so it must not vote or hand out offsets.
	Lost bool
	// Suspect says that a repair left gaps, so the log must not be copied to another replica.
	Suspect bool

	// needsCheckpoint says that an internal log can no longer be rebuilt from its entries alone.
	needsCheckpoint bool
	// reservedEnd is above every offset that may have been handed out: in unapplied entries, and in lost ones.
	reservedEnd record.Offset
	// appliedAtRoll and endAtRoll were Applied and End when the active segment began.
	appliedAtRoll Index
	endAtRoll     record.Offset
}

// Alone reports whether this replica is the log's only voter.
func (s *State) Alone() bool { return slices.Equal(s.Voters, []uint64{s.Replica}) }

// beginSegment notes that whatever is applied from now on goes into a new segment.
func (s *State) beginSegment() {
	s.appliedAtRoll = s.Applied
	s.endAtRoll = s.End
}

// append encodes the state onto dst.
func (s *State) append(dst []byte) []byte {
	w := wire.Writer{B: dst}
	w.Uint(s.Name)
	w.Uint(s.Replica)
	w.Uint(uint64(s.Kind))
	w.Uint(s.Term)
	w.Uint(s.Vote)
	w.Uint(uint64(s.Commit))
	w.Uint(uint64(s.Floor))
	w.Uint(s.FloorTerm)
	w.Uint(uint64(s.Applied))
	w.Uint(uint64(s.Last))
	w.Uint(uint64(s.Start))
	w.Uint(uint64(s.End))
	w.Uint(uint64(s.reservedEnd))
	w.Uint(uint64(s.appliedAtRoll))
	w.Uint(uint64(s.endAtRoll))
	w.Uint(uint64(s.Fence))
	w.Bool(s.Lost)
	w.Bool(s.Suspect)
	w.Bool(s.needsCheckpoint)
	writeList(&w, s.Voters)
	writeList(&w, s.Learners)
	writeList(&w, s.Marks)
	if s.Transactional {
		w.Uint(tagTransactions)
		s.writeTransactions(&w)
	}
	if s.erasure.last > 0 {
		w.Uint(tagErasures)
		s.erasure.write(&w)
	}
	return w.B
}

func parseState(b []byte) (State, error) {
	r := wire.Reader{B: b}
	var s State
	s.Name = r.Uint()
	s.Replica = r.Uint()
	s.Kind = Kind(r.Uint())
	s.Term = r.Uint()
	s.Vote = r.Uint()
	s.Commit = Index(r.Uint())
	s.Floor = Index(r.Uint())
	s.FloorTerm = r.Uint()
	s.Applied = Index(r.Uint())
	s.Last = Index(r.Uint())
	s.Start = record.Offset(r.Uint())
	s.End = record.Offset(r.Uint())
	s.reservedEnd = record.Offset(r.Uint())
	s.appliedAtRoll = Index(r.Uint())
	s.endAtRoll = record.Offset(r.Uint())
	s.Fence = int(r.Uint())
	s.Lost = r.Bool()
	s.Suspect = r.Bool()
	s.needsCheckpoint = r.Bool()
	s.Voters = readList[uint64](&r)
	s.Learners = readList[uint64](&r)
	s.Marks = readList[Index](&r)
	s.readTail(&r)
	if r.Close() != nil || !s.possible() {
		return State{}, fault.Corrupt("state record")
	}
	return s, nil
}

// The tags of the optional parts at the end of a state record. Each is the number of the entry that calls for it.
const (
	tagTransactions = uint64(entry.OpOpen)
	tagErasures     = uint64(entry.OpErase)
)

func (s *State) readTail(r *wire.Reader) {
	for len(r.B) > 0 {
		switch r.Uint() {
		case tagErasures:
			s.erasure.read(r)
		case tagTransactions:
			s.readTransactions(r)
		default:
			r.Fail()
		}
	}
}

// possible reports whether a decoded state is one that the engine could have written.
func (s *State) possible() bool {
	indexesInOrder := s.Floor <= s.Applied && s.Applied <= s.Last
	offsetsInOrder := 0 <= s.Start && s.Start <= s.End
	bounded := len(s.Marks) <= entry.MaxSources && len(s.Voters)+len(s.Learners) <= maxReplicas
	return s.Kind <= CompactedIndexed && indexesInOrder && offsetsInOrder && bounded
}

func writeList[T ~uint64](w *wire.Writer, list []T) {
	w.Len(len(list))
	for _, v := range list {
		w.Uint(uint64(v))
	}
}

func readList[T ~uint64](r *wire.Reader) []T {
	var list []T
	for range r.Len() {
		list = append(list, T(r.Uint()))
	}
	return list
}
