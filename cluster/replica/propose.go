package replica

import (
	"errors"
	"fmt"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/partition"
	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/problem"
)

const (
	// maxWriteBytes leaves room in the engine's largest entry for a batch's header.
	maxWriteBytes = engine.MaxEntryBytes - 4<<10
	// maxReusedBufferBytes keeps a rare large batch from being held for good.
	maxReusedBufferBytes = 192 << 10
)

// proposing is the loop's scratch space for turning submissions into entries.
type proposing struct {
	// staged replicas have writes that wait for their next entry. It is empty outside proposeAll.
	staged []*Replica
	// buffer is reused for each batch, since Raft copies what is proposed. TestRaftCopiesProposals holds it to that.
	buffer []byte
	probe  engine.Probe
}

// proposal is an entry that this replica proposed, and the writes whose answers wait for it.
type proposal struct {
	index, term uint64
	writes      []*pendingWrite
}

// proposeAll decides the submissions in order. The shares that go to one partition are merged into few entries.
func (l *loop) proposeAll(submissions []*Pending) {
	if len(submissions) == 0 {
		return
	}
	nowMs := time.Now().UnixMilli()
	for _, p := range submissions {
		l.accept(p, nowMs)
	}
	for _, r := range l.proposing.staged {
		l.proposeStaged(r)
	}
	clear(l.proposing.staged)
	l.proposing.staged = l.proposing.staged[:0]
}

// accept checks all of a submission's writes before it stages any, so that a refusal can store nothing.
func (l *loop) accept(p *Pending, nowMs int64) {
	var refusal Result
	l.proposing.probe = engine.Probe{}
	for i := range p.writes {
		w := &p.writes[i]
		w.Err = l.check(w, nowMs)
		if p.together && refusal.Err == nil && w.Err != nil && !errors.Is(w.Err, ErrNotServed) {
			refusal = w.Result
		}
	}
	for i := range p.writes {
		w := &p.writes[i]
		if refusal.Err != nil {
			w.Result = refusal
		}
		if w.Err != nil {
			w.answer()
		} else {
			l.stage(w, nowMs)
		}
	}
}

// check finds the write's leader, and any reason to refuse the write. It changes no log.
func (l *loop) check(w *pendingWrite, nowMs int64) (err error) {
	w.replica, err = l.leaderOf(w.Log)
	switch {
	case err != nil:
		return err
	case w.cost() > maxWriteBytes:
		return problem.New(problem.TooLarge, "one write holds at most %d bytes as stored, not %d; split it", maxWriteBytes, w.cost())
	case w.Log.Internal() != (w.Command == nil):
		return fmt.Errorf("%s does not take this kind of write", l.describe(w.Log))
	case w.Command == nil:
		return nil
	}
	w.Result.Result, err = w.replica.leader.partition.Check(w.Command, &l.proposing.probe, nowMs)
	if err != nil {
		return l.storageProblem(w.Log, err)
	}
	// A transaction's share is already promised, so only a new append needs room.
	_, promised := w.Command.(*partition.RollForward)
	if w.Command.RecordBytes() > 0 && !promised && !w.Duplicate {
		return l.checkRoom(w.replica, w.pending.bytes)
	}
	return nil
}

// leaderOf returns the log's replica if Raft is sure to take a proposal from it.
func (l *loop) leaderOf(log meta.LogName) (*Replica, error) {
	r := l.replicas.best(log)
	switch {
	case r == nil:
		return nil, ErrNotLeader
	case r.Condition == Frozen:
		return nil, l.errFrozen(log)
	case r.leader == nil:
		return nil, ErrNotLeader
	case len(r.leader.staged) == 0 && !r.mayPropose(): // with writes staged, Raft has been asked and has heard nothing since
		return nil, ErrNotLeader
	}
	return r, nil
}

// stage has the partition decide a write that has passed its check, and does what that calls for.
func (l *loop) stage(w *pendingWrite, nowMs int64) {
	r := w.replica
	if w.Command == nil {
		l.propose(r, w.Entry, w)
		return
	}
	if !w.Duplicate && r.leader.partition.BatchIsFull(w.Command) {
		l.proposeStaged(r)
	}
	step, err := r.leader.partition.Decide(w.Command, &w.Result.Result, nowMs)
	w.Err = err
	switch {
	case step.Answer == partition.AfterOwnEntry:
		l.proposeStaged(r)
		l.propose(r, step.Entry, w)
	case r.mayAnswerNow(step.Answer):
		w.answer()
	default:
		if len(r.leader.staged) == 0 {
			l.proposing.staged = append(l.proposing.staged, r)
		}
		r.leader.staged = append(r.leader.staged, w)
	}
}

// mayAnswerNow reports whether an answer is already true. One that is not waits for the next entry: if that
// commits, all before it have, and no other leader has written in between.
func (r *Replica) mayAnswerNow(timing partition.Timing) bool {
	allCommitted := len(r.proposals) == 0 && len(r.leader.staged) == 0
	switch timing {
	case partition.AtOnce:
		return true
	case partition.AfterEarlierEntries:
		return allCommitted
	case partition.AfterQuorum:
		return allCommitted && r.Alone()
	}
	return false
}

// proposeStaged proposes the open batch. If no staged write has records, the entry is empty and only proves the leadership.
func (l *loop) proposeStaged(r *Replica) {
	writes := r.leader.staged
	r.leader.staged = nil
	// A command with an entry of its own may have put records into the batch, and is not staged.
	data := r.leader.partition.TakeBatch(l.proposing.buffer[:0])
	if len(writes) == 0 && data == nil {
		return
	}
	l.propose(r, data, writes...)
	if data != nil && cap(data) <= maxReusedBufferBytes {
		l.proposing.buffer = data
	}
}

func (l *loop) propose(r *Replica, data []byte, writes ...*pendingWrite) {
	if err := r.raft.Propose(data); err != nil {
		// leaderOf has made sure of the leadership, and Raft has no limit set that would drop a proposal.
		panic(fmt.Errorf("log %d dropped a proposal after its offsets were handed out: %w", r.Log, err))
	}
	for _, w := range writes {
		w.pending.sync = l.round.nextSync
	}
	r.leader.lastIndex++
	r.proposals = append(r.proposals, proposal{index: r.leader.lastIndex, term: r.leader.term, writes: writes})
	l.wake(r)
}
