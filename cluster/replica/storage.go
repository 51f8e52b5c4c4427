package replica

import (
	"errors"
	"time"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/brocklog/brock/engine"
)

// storage shows a stored log to Raft, in the loop. Raft panics at any error but ErrCompacted,
// so damage is reported as that too; the log is marked, and its leader steps aside.
type storage struct {
	log    *engine.Log
	report func(error)
	// unreadable is the entry that could not be read at failedAt, though it is neither damaged nor gone.
	unreadable           uint64
	failedAt, reportedAt time.Time
}

const (
	// readRetryPause is the time between tries to read an unreadable entry.
	readRetryPause     = time.Second
	readReportInterval = time.Minute
)

// failing reports whether a follower is waiting for entries that cannot be read.
func (s *storage) failing() bool { return time.Since(s.failedAt) < 2*readRetryPause }

func (s *storage) noteFailure(index uint64, err error) {
	if errors.Is(err, engine.ErrBelowFloor) || errors.Is(err, engine.ErrCorrupt) || errors.Is(err, engine.ErrDropped) {
		return
	}
	s.unreadable = index
	s.failedAt = time.Now()
	if s.failedAt.Sub(s.reportedAt) > readReportInterval {
		s.reportedAt = s.failedAt
		s.report(err)
	}
}

func (s *storage) InitialState() (*pb.HardState, *pb.ConfState, error) {
	state := s.log.State()
	return &pb.HardState{Term: &state.Term, Vote: &state.Vote, Commit: new(uint64(state.Commit))},
		&pb.ConfState{Voters: state.Voters, Learners: state.Learners}, nil
}

func (s *storage) Entries(lo, hi, maxSize uint64) ([]*pb.Entry, error) {
	if lo == s.unreadable && time.Since(s.failedAt) < readRetryPause {
		return nil, raft.ErrCompacted
	}
	stored, err := s.log.Entries(engine.Index(lo), engine.Index(hi), maxSize)
	if err != nil {
		s.noteFailure(lo, err)
		return nil, raft.ErrCompacted
	}
	entries := make([]*pb.Entry, len(stored))
	for i, e := range stored {
		entries[i] = raftEntry(e)
	}
	return entries, nil
}

func (s *storage) Term(index uint64) (uint64, error) {
	term, err := s.log.Term(engine.Index(index))
	if err != nil {
		s.noteFailure(0, err)
		return 0, raft.ErrCompacted
	}
	return term, nil
}

func (s *storage) FirstIndex() (uint64, error) {
	floor, _ := s.log.Span()
	return uint64(floor) + 1, nil
}

func (s *storage) LastIndex() (uint64, error) {
	_, last := s.log.Span()
	return uint64(last), nil
}

// Snapshot holds no data. It only tells a follower where the floor is, and the follower pulls a copy.
func (s *storage) Snapshot() (*pb.Snapshot, error) {
	state := s.log.State()
	// After a failed read the follower is not below the floor, and would only ask for the same entries again at once.
	if s.log.Damaged() || s.failing() {
		return nil, raft.ErrSnapshotTemporarilyUnavailable
	}
	return &pb.Snapshot{Metadata: &pb.SnapshotMetadata{Index: new(uint64(state.Floor)), Term: new(state.FloorTerm)}}, nil
}

func raftEntry(e engine.Entry) *pb.Entry {
	// One allocation holds the entry and the numbers that it points to.
	out := &struct {
		entry       pb.Entry
		index, term uint64
	}{index: uint64(e.Index), term: e.Term}
	out.entry = pb.Entry{Index: &out.index, Term: &out.term, Data: e.Data}
	if e.Membership {
		out.entry.Type = pb.EntryConfChange.Enum()
	}
	return &out.entry
}

func storedEntry(e *pb.Entry) engine.Entry {
	return engine.Entry{Index: engine.Index(e.GetIndex()), Term: e.GetTerm(), Membership: e.GetType() == pb.EntryConfChange, Data: e.GetData()}
}
