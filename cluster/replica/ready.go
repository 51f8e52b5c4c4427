package replica

import (
	"time"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/engine"
)

// round is the work of one pass. Its slices are used again by the next.
type round struct {
	work    []work
	updates []engine.Update
	// nextSync is filled in by the next commit. The writes that it will carry already point to it.
	nextSync *Interval
}

// work is what Raft asks of one replica in a pass.
type work struct {
	replica *Replica
	ready   raft.Ready
}

// pass takes every queued replica's work through one shared commit.
//
// An entry usually takes two passes. The first syncs it. Raft counts it as committed once a majority has synced it, which for
// a lone voter is at the end of that pass, and the next pass applies it and answers its writes.
func (l *loop) pass() {
	if l.failure != nil {
		return
	}
	l.gather()
	work := l.round.work

	// Followers write while the leader does, and what is already on disk need not wait for this sync.
	for i := range work {
		l.publishStatus(&work[i])
		l.sendBeforeSync(&work[i])
		l.applyBeforeSync(&work[i])
	}
	l.outbox.flush()

	l.sync()
	if l.failure != nil {
		return
	}

	for i := range work {
		l.sendAfterSync(&work[i])
	}
	l.outbox.flush()
	for i := range work {
		l.advance(&work[i])
	}
	clear(l.round.work)
	clear(l.round.updates)
}

// gather asks Raft for each queued replica's work, and collects what must be written.
func (l *loop) gather() {
	l.round.work = l.round.work[:0]
	l.round.updates = l.round.updates[:0]
	for _, r := range l.queued {
		r.queued = false
		if r.closed || !r.raft.HasReady() {
			continue
		}
		ready := r.raft.Ready()
		l.round.work = append(l.round.work, work{r, ready})
		if ready.MustSync {
			l.round.updates = append(l.round.updates, updateFor(r, &ready))
		}
	}
	clear(l.queued)
	l.queued = l.queued[:0]
}

func updateFor(r *Replica, ready *raft.Ready) engine.Update {
	u := engine.Update{Log: r.Store, Entries: make([]engine.Entry, len(ready.Entries))}
	for i, e := range ready.Entries {
		u.Entries[i] = storedEntry(e)
	}
	if h := ready.HardState; h != nil {
		u.HardState = &engine.HardState{Term: h.GetTerm(), Vote: h.GetVote(), Commit: engine.Index(h.GetCommit())}
	}
	return u
}

// publishStatus makes a new term or leader known to other goroutines.
func (l *loop) publishStatus(w *work) {
	r := w.replica
	old := r.Status()
	term, leader := old.Term, old.Leader
	if w.ready.HardState != nil {
		term = w.ready.GetTerm()
	}
	if w.ready.SoftState != nil {
		leader = meta.ReplicaID(w.ready.Lead)
	}
	if term == old.Term && leader == old.Leader {
		return
	}
	l.stopLeading(r)
	if leader == 0 {
		l.wake(r) // it may have been deposed by the very tick that sent it to sleep
	}
	r.status.Store(&Status{Term: term, Leader: leader, Voters: old.Voters})
	r.watchers.wake()
}

// mayPrecedeSync reports whether m can leave before its pass's commit is on disk. Votes and acknowledgements promise
// durability, so they wait. A leader's appends and heartbeats promise nothing once its term is stored, since Raft
// counts the leader's own copy only after the sync.
func mayPrecedeSync(m *pb.Message, savedTerm uint64) bool {
	fromLeader := m.GetType() == pb.MsgApp || m.GetType() == pb.MsgHeartbeat
	return fromLeader && m.GetTerm() == savedTerm
}

func (l *loop) sendBeforeSync(w *work) {
	for i, m := range w.ready.Messages {
		if mayPrecedeSync(m, w.replica.savedTerm) {
			l.send(w.replica, m)
			w.ready.Messages[i] = nil
		}
	}
}

// applyBeforeSync applies the committed entries now, unless some of them are only being written by this pass.
func (l *loop) applyBeforeSync(w *work) {
	committed, unsynced := w.ready.CommittedEntries, w.ready.Entries
	if len(committed) == 0 {
		return
	}
	if len(unsynced) > 0 && committed[len(committed)-1].GetIndex() >= unsynced[0].GetIndex() {
		return
	}
	l.apply(w.replica, committed)
	w.ready.CommittedEntries = nil
}

func (l *loop) sync() {
	if len(l.round.updates) == 0 {
		return
	}
	interval := l.round.nextSync
	l.round.nextSync = new(Interval)
	interval.Start = time.Now()
	if l.BeforeSync != nil {
		l.BeforeSync()
	}
	l.stopOn(l.commit(l.round.updates))
	interval.End = time.Now()
}

// commit returns once the updates are on disk. It waits out a full disk or a lack
// of descriptors, because Raft has handed the entries over and cannot take them back.
func (l *loop) commit(updates []engine.Update) error {
	for {
		start := time.Now()
		bytes, err := l.engine.Commit(updates)
		blocked := engine.Temporary(err)
		wasBlocked := l.inbox.blocked.Swap(blocked)
		if err == nil {
			l.meters.committed(time.Since(start), bytes)
		}
		if !blocked {
			return err
		}
		if !wasBlocked {
			l.Logger.Error("not even commits or deletions can be written; free some disk space, or mend what the error names", "error", err)
		}
		select {
		case <-time.After(TickInterval):
		case <-l.ctx.Done():
			return err
		}
	}
}

// sendAfterSync publishes what is now on disk, and then sends the messages that promise it.
func (l *loop) sendAfterSync(w *work) {
	r := w.replica
	if synced := w.ready.Entries; len(synced) > 0 {
		r.lastIndex.Store(synced[len(synced)-1].GetIndex())
	}
	r.savedTerm = r.Status().Term
	for _, m := range w.ready.Messages {
		if m != nil {
			l.send(r, m)
		}
	}
}

// advance applies what was left for after the sync, and tells Raft that its work is done.
func (l *loop) advance(w *work) {
	r := w.replica
	l.apply(r, w.ready.CommittedEntries)
	if r.closed || l.failure != nil {
		return
	}
	r.raft.Advance(w.ready)
	for _, m := range w.ready.Messages {
		if m.GetType() == pb.MsgSnap {
			// The follower pulls its copy. Until it has one, each heartbeat's answer brings it another notice.
			r.raft.ReportSnapshot(m.GetTo(), raft.SnapshotFailure)
		}
	}
	if r.leader != nil && r.placement.Moving {
		l.stepMembership(r)
	}
	if r.raft.HasReady() {
		l.enqueue(r)
	}
}
