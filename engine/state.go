package engine

import (
	"slices"

	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/wire"
)

// LogID is a log's storage number on this node. It is never reused.
type LogID uint64

// Index is an entry's position in its Raft log.
type Index uint64

// Kind says what a log's entries hold.
type Kind uint8

// The kinds of log. The numbers are stored.
const (
	// Internal entries mean nothing to the engine. A checkpoint stands in for old ones.
	Internal Kind = 0
	// Plain entries are a partition's commands.
	Plain Kind = 1
	// Compacted is Plain with an index of keys.
	Compacted Kind = 2
)

// HardState is what Raft must never forget.
type HardState struct {
	Term, Vote uint64
	Commit     Index
}

// maxReplicas is far above any real membership. It keeps a state from a backup or a peer small enough to store.
const maxReplicas = 1 << 10

// Membership lists a log's replicas by their Raft ids.
type Membership struct{ Voters, Learners []uint64 }

// State is a log's state record. Floor <= Applied <= Commit <= Last, and
// Start <= End. Its slices are replaced, never changed, so copies may be kept.
type State struct {
	// Name is the cluster-wide id of the log, and Replica the Raft id of this copy.
	Name, Replica uint64
	Kind          Kind
	HardState
	Membership
	// Raft sees only entries above Floor, whose term is FloorTerm.
	Floor, Applied, Last Index
	FloorTerm            uint64
	// Readers see [Start, End).
	Start, End record.Offset
	// Marks holds, for each source of transactions, the last index taken from it.
	Marks []Index
	// Fence is the largest partition count announced to this partition.
	Fence int
	// Lost says that writes to this log may be missing, so it must not vote or hand out offsets.
	Lost bool
	// Suspect says that a repair left gaps, so the log must not be copied to another replica.
	Suspect bool

	// needsCheckpoint says that an internal log can no longer be rebuilt from its entries alone.
	needsCheckpoint bool
	// reservedEnd is the end once the unapplied entries are counted, and those that may have been lost.
	reservedEnd record.Offset
	// appliedAtRoll and endAtRoll were Applied and End when the active segment began.
	appliedAtRoll Index
	endAtRoll     record.Offset
}

// Mark returns the last index taken from a source. Sources count from 1.
func (s *State) Mark(source int) Index {
	if source < 1 || source > len(s.Marks) {
		return 0
	}
	return s.Marks[source-1]
}

func (s *State) setMark(source int, index Index) {
	marks := make([]Index, max(source, len(s.Marks)))
	copy(marks, s.Marks)
	marks[source-1] = index
	s.Marks = marks
}

// Alone reports whether this replica is the log's only voter.
func (s *State) Alone() bool { return slices.Equal(s.Voters, []uint64{s.Replica}) }

func (s *State) beginSegment() { s.appliedAtRoll, s.endAtRoll = s.Applied, s.End }

func (s *State) append(dst []byte) []byte {
	w := wire.Writer{B: dst}
	for _, v := range [...]uint64{
		s.Name, s.Replica, uint64(s.Kind), s.Term, s.Vote, uint64(s.Commit), uint64(s.Floor), s.FloorTerm,
		uint64(s.Applied), uint64(s.Last), uint64(s.Start), uint64(s.End), uint64(s.reservedEnd),
		uint64(s.appliedAtRoll), uint64(s.endAtRoll), uint64(s.Fence),
	} {
		w.Uint(v)
	}
	w.Bool(s.Lost)
	w.Bool(s.Suspect)
	w.Bool(s.needsCheckpoint)
	writeList(&w, s.Voters)
	writeList(&w, s.Learners)
	writeList(&w, s.Marks)
	return w.B
}

func parseState(b []byte) (State, error) {
	r := wire.Reader{B: b}
	var s State
	s.Name, s.Replica, s.Kind = r.Uint(), r.Uint(), Kind(r.Uint())
	s.Term, s.Vote, s.Commit = r.Uint(), r.Uint(), Index(r.Uint())
	s.Floor, s.FloorTerm, s.Applied, s.Last = Index(r.Uint()), r.Uint(), Index(r.Uint()), Index(r.Uint())
	s.Start, s.End, s.reservedEnd = record.Offset(r.Uint()), record.Offset(r.Uint()), record.Offset(r.Uint())
	s.appliedAtRoll, s.endAtRoll, s.Fence = Index(r.Uint()), record.Offset(r.Uint()), int(r.Uint())
	s.Lost, s.Suspect, s.needsCheckpoint = r.Bool(), r.Bool(), r.Bool()
	s.Voters, s.Learners, s.Marks = readList[uint64](&r), readList[uint64](&r), readList[Index](&r)
	if r.Close() != nil || s.Kind > Compacted || s.Floor > s.Applied || s.Applied > s.Last || s.Start < 0 || s.Start > s.End {
		return State{}, corrupt("state record")
	}
	if len(s.Marks) > maxSources || len(s.Voters)+len(s.Learners) > maxReplicas {
		return State{}, corrupt("oversized state record")
	}
	return s, nil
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
