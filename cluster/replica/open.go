package replica

import (
	"errors"
	"fmt"

	"go.etcd.io/raft/v3"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/problem"
)

// open makes a replica of a stored log, in the condition that the log deserves.
func (l *loop) open(store *engine.Log) (*Replica, error) {
	state := store.State()
	r := &Replica{Log: meta.LogName(state.Name), ID: meta.ReplicaID(state.Replica), Store: store, savedTerm: state.Term}

	_, termErr := store.Term(state.Last)
	incomplete := state.Lost || termErr != nil
	if incomplete && state.Alone() {
		// With one voter, an entry on disk is committed. A fault marks the log as damaged, and it is frozen either way.
		_ = store.Apply(state.Last, nil)
	}
	if err := l.replay(r); errors.Is(err, engine.ErrCorrupt) {
		incomplete = true
	} else if err != nil {
		return nil, err
	}

	state = store.State()
	switch {
	case incomplete && state.Alone():
		r.Condition = Frozen
	case incomplete:
		r.Condition = AwaitingCopy
	}
	r.status.Store(&Status{Term: state.Term, Voters: convertIDs[meta.ReplicaID](state.Voters), Leading: r.Condition == Frozen})
	r.lastIndex.Store(uint64(state.Last))
	r.appliedIndex.Store(uint64(state.Applied))
	if r.Condition != Running {
		return r, nil
	}
	return r, l.startRaft(r)
}

func (l *loop) startRaft(r *Replica) (err error) {
	r.storage = &storage{log: r.Store, report: func(err error) {
		l.Logger.Error("cannot read entries that a follower needs; another replica should lead", "log", l.describe(r.Log), "error", err)
	}}
	r.raft, err = raft.NewRawNode(&raft.Config{
		ID:      uint64(r.ID),
		Storage: r.storage,
		Applied: r.AppliedIndex(),
		Logger:  raftLogger{l.Logger, r.Log},

		ElectionTick:      electionTicks,
		HeartbeatTick:     1,
		PreVote:           true,
		CheckQuorum:       true,
		StepDownOnRemoval: true,
		// Only the leader that gave an entry its offsets may propose it.
		DisableProposalForwarding: true,

		MaxSizePerMsg:            1 << 20,
		MaxCommittedSizePerReady: 64 << 20,
		MaxInflightMsgs:          256,
		MaxInflightBytes:         16 << 20,
	})
	return err
}

// replay builds an internal log's machine from its checkpoint and entries.
func (l *loop) replay(r *Replica) (err error) {
	switch {
	case r.Log == meta.MetadataLog:
		r.machine = &metadataMachine{meta.Empty()}
	case r.Log.Internal():
		r.Service, err = l.NewService(r)
		if err != nil {
			return err
		}
		r.machine = r.Service
	default:
		return nil
	}
	var entryErr error
	seen, err := r.Store.Replay(r.machine.Restore, func(e engine.Entry) {
		result := r.machine.Apply(uint64(e.Index), e.Data)
		if bad, ok := result.(Undecodable); ok && entryErr == nil {
			entryErr = bad.Err
		}
	})
	r.replayedIndex = uint64(seen)
	if errors.Is(entryErr, problem.ErrNewerFormat) {
		err = entryErr
	} else if entryErr != nil && err == nil {
		err = fmt.Errorf("%w: %w", engine.ErrCorrupt, entryErr)
	}
	if err != nil {
		return fmt.Errorf("replay %s: %w", l.describe(r.Log), err)
	}
	return nil
}

// retire ends a replica's part in everything. Its stored log is left alone.
func (l *loop) retire(r *Replica) {
	l.stopLeading(r)
	r.abandonProposals()
	r.closed = true
	delete(l.awake, r)
	old := r.Status()
	r.status.Store(&Status{Term: old.Term, Voters: old.Voters})
	r.watchers.wake()
}

// disable takes a replica out of Raft for good. What stands in its place is frozen, or awaits a copy.
func (l *loop) disable(r *Replica) {
	if r.closed {
		return
	}
	l.retire(r)
	placeholder := &Replica{Log: r.Log, ID: r.ID, Store: r.Store, Condition: AwaitingCopy, placement: r.placement}
	if r.Alone() {
		placeholder.Condition = Frozen
	}
	placeholder.status.Store(&Status{Voters: r.Status().Voters, Leading: placeholder.Condition == Frozen})
	l.replicas.replace(r.Log, r, placeholder)
	l.WantUpkeep()
	if r.Log == meta.MetadataLog {
		l.WantRejoin() // without it the node can change no metadata, so another must ask for its new replica
	}
}

// reject ends a replica that has met an entry or a message that it cannot take.
// An entry of a newer release stops the node instead, since the replica is sound and a copy would hold the same.
func (l *loop) reject(r *Replica, err error) {
	if errors.Is(err, problem.ErrNewerFormat) {
		l.Fail(fmt.Errorf("cannot read %s: %w", l.describe(r.Log), err))
		l.stopOn(err)
		return
	}
	l.Logger.Error("a replica is out of service", "log", l.describe(r.Log), "error", err)
	l.disable(r)
}
