package cluster

import (
	"context"
	"fmt"
	"log/slog"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/brocklog/brock/engine"
)

// storage shows a stored log to Raft. Raft panics at any error but ErrCompacted,
// so damage is reported as that too; the log is marked, and its leader steps aside.
type storage struct{ log *engine.Log }

func (s storage) InitialState() (*pb.HardState, *pb.ConfState, error) {
	state := s.log.State()
	return &pb.HardState{Term: &state.Term, Vote: &state.Vote, Commit: new(uint64(state.Commit))},
		&pb.ConfState{Voters: state.Voters, Learners: state.Learners}, nil
}

func (s storage) Entries(lo, hi, maxSize uint64) ([]*pb.Entry, error) {
	stored, err := s.log.Entries(engine.Index(lo), engine.Index(hi), maxSize)
	if err != nil {
		return nil, raft.ErrCompacted
	}
	entries := make([]*pb.Entry, len(stored))
	for i, e := range stored {
		entries[i] = raftEntry(e)
	}
	return entries, nil
}

func (s storage) Term(index uint64) (uint64, error) {
	term, err := s.log.Term(engine.Index(index))
	if err != nil {
		return 0, raft.ErrCompacted
	}
	return term, nil
}

func (s storage) FirstIndex() (uint64, error) {
	floor, _ := s.log.Span()
	return uint64(floor) + 1, nil
}

func (s storage) LastIndex() (uint64, error) {
	_, last := s.log.Span()
	return uint64(last), nil
}

// Snapshot holds no data. It only tells a follower where the floor is, and the follower pulls a copy.
func (s storage) Snapshot() (*pb.Snapshot, error) {
	state := s.log.State()
	if s.log.Damaged() {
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
	out.entry.Index, out.entry.Term, out.entry.Data = &out.index, &out.term, e.Data
	if e.Membership {
		out.entry.Type = pb.EntryConfChange.Enum()
	}
	return &out.entry
}

func storedEntry(e *pb.Entry) engine.Entry {
	return engine.Entry{Index: engine.Index(e.GetIndex()), Term: e.GetTerm(), Membership: e.GetType() == pb.EntryConfChange, Data: e.GetData()}
}

// raftLogger keeps Raft's running commentary at the debug level.
type raftLogger struct {
	out *slog.Logger
	log LogName
}

func (l raftLogger) Debug(...any)                     {}
func (l raftLogger) Debugf(string, ...any)            {}
func (l raftLogger) Info(v ...any)                    { l.Infof("%v", v) }
func (l raftLogger) Warning(v ...any)                 { l.Infof("%v", v) }
func (l raftLogger) Warningf(format string, v ...any) { l.Infof(format, v...) }
func (l raftLogger) Error(v ...any)                   { l.Errorf("%v", v) }
func (l raftLogger) Fatal(v ...any)                   { l.Panicf("%v", v) }
func (l raftLogger) Fatalf(format string, v ...any)   { l.Panicf(format, v...) }
func (l raftLogger) Panic(v ...any)                   { l.Panicf("%v", v) }

func (l raftLogger) Infof(format string, v ...any) {
	if l.out.Enabled(context.Background(), slog.LevelDebug) {
		l.out.Debug("raft", "log", l.log, "event", fmt.Sprintf(format, v...))
	}
}

func (l raftLogger) Errorf(format string, v ...any) {
	l.out.Error("raft", "log", l.log, "event", fmt.Sprintf(format, v...))
}

func (l raftLogger) Panicf(format string, v ...any) {
	panic(fmt.Sprintf("raft log %d: %s", l.log, fmt.Sprintf(format, v...)))
}
