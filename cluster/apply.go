package cluster

import (
	"context"
	"fmt"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/brocklog/brock/engine"
)

// formerLeaderWait is how long a replica that stopped leading waits to learn what became of its proposals.
const formerLeaderWait = 1500 * time.Millisecond

// apply makes committed entries visible, and then answers those who wait for them.
func (l *loop) apply(r *replica, entries []*pb.Entry) {
	if len(entries) == 0 || r.closed {
		return
	}
	last := entries[len(entries)-1]
	members, err := r.changeMembers(entries)
	if err == nil {
		err = r.store.Apply(engine.Index(last.GetIndex()), members)
	}
	if err != nil {
		l.rejectEntry(r, err)
		return
	}
	status := *r.status.Load()
	if members != nil {
		// Once the move is over the old voters are gone, and a restart must not need their votes.
		if l.stop(l.commit([]engine.Update{{Log: r.store}})); l.failure != nil {
			return
		}
		status.voters = convertIDs[ReplicaID](members.Voters)
	}
	for _, e := range entries {
		var result any
		if r.machine != nil && e.GetType() == pb.EntryNormal && len(e.GetData()) > 0 && e.GetIndex() > r.restored {
			result = r.machine.Apply(e.GetIndex(), e.GetData())
			if bad, ok := result.(Undecodable); ok {
				l.rejectEntry(r, bad.Err)
				return
			}
			l.publishMetadataOf(r)
		}
		r.resolve(e, result)
	}
	begins := r.tenure == nil && status.leader == r.id && last.GetTerm() == status.term
	if begins || members != nil {
		status.leading = status.leading || begins
		r.status.Store(new(status))
	}
	r.applied.Store(last.GetIndex())
	if begins {
		l.beginTenure(r, last)
	}
	r.watchers.wake()
}

// changeMembers returns the membership after entries, or nil if they leave it alone.
func (r *replica) changeMembers(entries []*pb.Entry) (members *engine.Membership, err error) {
	for _, e := range entries {
		if e.GetType() != pb.EntryConfChange {
			continue
		}
		change := new(pb.ConfChange)
		if err := proto.Unmarshal(e.GetData(), change); err != nil {
			return nil, fmt.Errorf("apply entry %d: %w", e.GetIndex(), err)
		}
		now := r.raft.ApplyConfChange(change)
		members = &engine.Membership{Voters: now.GetVoters(), Learners: now.GetLearners()}
	}
	return members, nil
}

// resolve answers the proposal that e is, and those that e proves will never commit.
func (r *replica) resolve(e *pb.Entry, result any) {
	for len(r.pending) > 0 && (r.pending[0].index <= e.GetIndex() || r.pending[0].term < e.GetTerm()) {
		p := r.pending[0]
		r.pending[0], r.pending = proposal{}, r.pending[1:]
		var err error
		if p.index != e.GetIndex() || p.term != e.GetTerm() {
			err = ErrNotLeader
		}
		for _, w := range p.writes {
			if t := r.tenure; t != nil && w.keyed() && t.receipts[w.receipt.Key] == &w.receipt {
				delete(t.receipts, w.receipt.Key)
			}
			if w.value = result; r.name == metadataLog {
				version, _ := result.(uint64)
				w.number = int64(version)
			}
			w.finish(err)
		}
	}
}

func (r *replica) abandonPending() {
	for _, p := range r.pending {
		for _, w := range p.writes {
			w.finish(errWriteUnknown)
		}
	}
	r.pending = nil
}

// beginTenure follows the leader's first entry, which is also its last: nothing is proposed before this.
func (l *loop) beginTenure(r *replica, first *pb.Entry) {
	s := r.store.State()
	r.tenure = &tenure{term: first.GetTerm(), last: first.GetIndex(), end: s.End, fence: s.Fence}
	if !r.alone() {
		l.elections.Add(1)
	}
	if r.name == metadataLog {
		l.chores.raise()
	}
	if r.group == nil {
		return
	}
	ctx, cancel := context.WithCancel(l.ctx)
	before, served := r.served, make(chan struct{})
	r.tenure.cancel, r.served = cancel, served
	l.running.Go(func() {
		defer close(served)
		if before != nil {
			<-before
		}
		r.group.service.Lead(ctx)
	})
}

func (l *loop) endTenure(r *replica) {
	if r.tenure == nil {
		return
	}
	if r.tenure.cancel != nil {
		r.tenure.cancel()
	}
	r.tenure, r.giveUpAt = nil, time.Now().Add(formerLeaderWait)
}

// retire ends a replica's part in everything. Its stored log is left alone.
func (l *loop) retire(r *replica) {
	l.endTenure(r)
	r.abandonPending()
	r.closed = true
	delete(l.awake, r)
	old := r.status.Load()
	r.status.Store(&status{term: old.term, voters: old.voters})
	r.watchers.wake()
}

// disable takes a replica whose entries make no sense out of Raft. A void one is then replaced.
func (l *loop) disable(r *replica) {
	if r.closed {
		return
	}
	l.retire(r)
	husk := &replica{name: r.name, id: r.id, store: r.store, condition: void, placement: r.placement}
	if r.alone() {
		husk.condition = frozen
	}
	husk.status.Store(&status{voters: r.status.Load().voters, leading: husk.condition == frozen})
	l.replicas.swap(r.name, r, husk)
	l.chores.raise()
}

// publishMetadataOf makes a metadata replica's state the node's.
func (l *loop) publishMetadataOf(r *replica) {
	if s, ok := r.machine.(*metadataMachine); ok && r.condition != void {
		l.publishMetadata(s.now)
	}
}

func (l *loop) publishMetadata(m *Metadata) {
	if old := l.Metadata(); m.Version > old.Version {
		l.metadata.Store(m)
		close(old.superseded)
	}
}
