package replica

import (
	"errors"
	"io/fs"
	"log/slog"
	"testing"

	"go.etcd.io/raft/v3"

	"github.com/brocklog/brock/cluster/directory"
	"github.com/brocklog/brock/engine"
)

func newTestStorage(t *testing.T) *storage {
	e, err := engine.Open(engine.Options{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = e.Close() })
	return &storage{log: e.Create(directory.WithSoleVoter(engine.State{Applied: 1, FloorTerm: 1, HardState: engine.HardState{Term: 1}}, 1))}
}

// The loop encodes each batch into the same buffer, which is safe only while this holds.
func TestRaftCopiesProposals(t *testing.T) {
	node, err := raft.NewRawNode(&raft.Config{ID: 1, Storage: newTestStorage(t), Applied: 1, ElectionTick: 2, HeartbeatTick: 1,
		MaxInflightMsgs: 1, Logger: raftLogger{out: slog.New(slog.DiscardHandler)}})
	if err != nil {
		t.Fatal(err)
	}
	_ = node.Campaign()
	node.Advance(node.Ready())
	buffer := []byte("first")
	if err := node.Propose(buffer); err != nil {
		t.Fatal(err)
	}
	copy(buffer, "later")
	if entries := node.Ready().Entries; string(entries[len(entries)-1].GetData()) != "first" {
		t.Fatal("Raft keeps the proposed bytes, so the loop must stop reusing its buffer")
	}
}

func TestUnreadableEntriesAreReportedOnceAndSendNoSnapshot(t *testing.T) {
	s, reports := newTestStorage(t), 0
	s.report = func(error) { reports++ }
	s.noteFailure(5, engine.ErrBelowFloor)
	if _, err := s.Snapshot(); err != nil || s.failing() {
		t.Fatalf("a follower below the floor got no snapshot: %v", err)
	}
	s.noteFailure(5, fs.ErrPermission)
	s.noteFailure(5, fs.ErrPermission)
	if _, err := s.Snapshot(); !errors.Is(err, raft.ErrSnapshotTemporarilyUnavailable) || reports != 1 || !s.failing() {
		t.Errorf("got %v and %d reports", err, reports)
	}
}
