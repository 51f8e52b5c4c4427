package cluster

import (
	"fmt"
	"runtime"
	"time"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/brocklog/brock/engine"
)

// loop drives all of a node's replicas. What arrives during one sync goes into the next.
type loop struct {
	*Node
	// dirty replicas may have work. awake ones are ticked.
	dirty []*replica
	awake map[*replica]struct{}
	// staged replicas have writes that are not yet proposed.
	staged []*replica
	// early holds messages for replicas that this node has not yet heard of.
	early  []envelope
	out    outgoing
	meters meters
	// reconciled is the metadata that the replicas were last made to agree with.
	reconciled *Metadata
	// unsettled asks for that to be done again, though the metadata is the same.
	unsettled bool
	// sync is the coming commit.
	sync    *interval
	turns   []turn
	updates []engine.Update
	// encoded is reused for each batch, since Raft copies what is proposed. TestRaftCopiesProposals holds it to that.
	encoded []byte
	// loggedFull is what the log last said of the disk, at roomLoggedAt.
	loggedFull   bool
	roomLoggedAt time.Time
	failure      error
}

// turn is one replica's work in a pass.
type turn struct {
	*replica
	ready raft.Ready
}

func newLoop(n *Node) *loop {
	return &loop{Node: n, awake: map[*replica]struct{}{}, out: outgoing{node: n}, meters: newMeters(), sync: new(interval)}
}

func (l *loop) run() {
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	var taken mail
	for l.failure == nil && l.ctx.Err() == nil {
		if len(l.dirty) > 0 || l.reconciled != l.Metadata() {
			l.inbox.wake.raise()
		}
		select {
		case <-l.inbox.wake:
		case <-ticker.C:
			l.tick()
		case <-l.ctx.Done():
		}
		if taken.worthLingering() {
			l.linger()
		}
		taken = l.inbox.take(taken, false)
		for _, call := range taken.calls {
			call()
		}
		l.reconcile()
		for _, e := range taken.messages {
			l.receive(e)
		}
		l.admitAll(taken.submissions)
		l.pass()
	}
	l.end(l.inbox.take(taken, true))
}

// worthLingering reports whether several writers are at work, and their last commit was too small to be worth its sync.
func (m *mail) worthLingering() bool {
	const enoughBytes = 64 << 10
	return len(m.submissions) > 1 && m.submissionBytes < enoughBytes
}

// linger answers the last commit's writes, and lets the requests that are ready to run join the next.
// It never sleeps, so it costs time only when the processors are busy, which is when fewer syncs pay.
func (l *loop) linger() {
	const maxYields = 8
	l.pass()
	for yields, before := 0, -1; yields < maxYields; yields++ {
		waiting := l.inbox.waiting()
		if waiting == before {
			return
		}
		before = waiting
		runtime.Gosched()
	}
}

func (l *loop) end(last mail) {
	for _, s := range last.submissions {
		for i := range s.writes {
			s.writes[i].finish(ErrNotLeader)
		}
	}
	for _, r := range l.replicas.all() {
		l.retire(r)
	}
	if l.failure != nil && l.ctx.Err() == nil {
		l.fail(fmt.Errorf("stopping, so that nothing is acknowledged that may not be on disk: %w", l.failure))
	}
}

func (l *loop) stop(err error) {
	if l.failure == nil {
		l.failure = err
	}
}

// touch says that r may have work, and must be ticked until it is idle again.
func (l *loop) touch(r *replica) {
	if r.raft == nil || r.closed {
		return
	}
	l.awake[r] = struct{}{}
	l.check(r)
}

// check is touch without waking.
func (l *loop) check(r *replica) {
	if !r.dirty {
		r.dirty, l.dirty = true, append(l.dirty, r)
	}
}

// pass takes each replica's work through one shared commit.
func (l *loop) pass() {
	if l.failure != nil {
		return
	}
	l.gather()
	// Followers write while the leader does, and what is already on disk need not wait for this sync.
	for i := range l.turns {
		t := &l.turns[i]
		l.publish(t.replica, &t.ready)
		l.sendMessages(t, true)
		if done, fresh := t.ready.CommittedEntries, t.ready.Entries; len(done) > 0 && (len(fresh) == 0 || done[len(done)-1].GetIndex() < fresh[0].GetIndex()) {
			l.apply(t.replica, done)
			t.ready.CommittedEntries = nil
		}
	}
	l.out.flush()
	if len(l.updates) > 0 {
		l.sync.start = time.Now()
		if l.cfg.BeforeSync != nil {
			l.cfg.BeforeSync()
		}
		l.stop(l.commit(l.updates))
		l.sync.end, l.sync = time.Now(), new(interval)
	}
	if l.failure != nil {
		return
	}
	for i := range l.turns {
		t := &l.turns[i]
		if fresh := t.ready.Entries; len(fresh) > 0 {
			t.last.Store(fresh[len(fresh)-1].GetIndex())
		}
		t.savedTerm = t.status.Load().term
		l.sendMessages(t, false)
	}
	l.out.flush()
	for i := range l.turns {
		l.advance(&l.turns[i])
	}
	clear(l.turns)
	clear(l.updates)
}

func (l *loop) gather() {
	l.turns, l.updates = l.turns[:0], l.updates[:0]
	for _, r := range l.dirty {
		if r.dirty = false; r.closed || !r.raft.HasReady() {
			continue
		}
		ready := r.raft.Ready()
		l.turns = append(l.turns, turn{r, ready})
		if !ready.MustSync {
			continue
		}
		u := engine.Update{Log: r.store, Entries: make([]engine.Entry, len(ready.Entries))}
		for i, e := range ready.Entries {
			u.Entries[i] = storedEntry(e)
		}
		if h := ready.HardState; h != nil {
			u.HardState = &engine.HardState{Term: h.GetTerm(), Vote: h.GetVote(), Commit: engine.Index(h.GetCommit())}
		}
		l.updates = append(l.updates, u)
	}
	clear(l.dirty)
	l.dirty = l.dirty[:0]
}

// commit waits out a full disk. Raft has handed over the entries, so they cannot be given back.
func (l *loop) commit(updates []engine.Update) error {
	for {
		start := time.Now()
		bytes, err := l.engine.Commit(updates)
		full := engine.Temporary(err)
		if l.inbox.blocked.Swap(full) != full && full {
			l.log.Error("not even commits or deletions can be written; free some disk space, or mend what the error names", "error", err)
		}
		if full && pause(l.ctx, tickInterval) {
			continue
		}
		if err == nil {
			l.meters.committed(time.Since(start), bytes)
		}
		return err
	}
}

func (l *loop) advance(t *turn) {
	r := t.replica
	if l.apply(r, t.ready.CommittedEntries); r.closed || l.failure != nil {
		return
	}
	r.raft.Advance(t.ready)
	for _, m := range t.ready.Messages {
		if m.GetType() == pb.MsgSnap {
			// The follower pulls its copy. Until it has one, each heartbeat's answer brings it another notice.
			r.raft.ReportSnapshot(m.GetTo(), raft.SnapshotFailure)
		}
	}
	if r.tenure != nil && r.placement.Moving {
		l.steer(r)
	}
	if r.raft.HasReady() {
		l.check(r)
	}
}

// publish makes a new term or leader known to other goroutines.
func (l *loop) publish(r *replica, ready *raft.Ready) {
	old := r.status.Load()
	term, leader := old.term, old.leader
	if ready.HardState != nil {
		term = ready.GetTerm()
	}
	if ready.SoftState != nil {
		leader = ReplicaID(ready.Lead)
	}
	if term != old.term || leader != old.leader {
		l.endTenure(r)
		if leader == 0 {
			l.touch(r) // it may have been deposed by the very tick that sent it to sleep
		}
		r.status.Store(&status{term: term, leader: leader, voters: old.voters})
		r.watchers.wake()
	}
}
