package replica

import (
	"fmt"

	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/engine"
)

// apply makes committed entries visible, and only then answers the writes that wait for them.
// So whatever has been acknowledged can be read.
func (l *loop) apply(r *Replica, entries []*pb.Entry) {
	if len(entries) == 0 || r.closed {
		return
	}
	last := entries[len(entries)-1]
	membership, err := r.changeMembers(entries)
	if err == nil {
		err = r.Store.Apply(engine.Index(last.GetIndex()), membership)
	}
	if err != nil {
		l.reject(r, err)
		return
	}
	if membership != nil {
		// Once the move is over the old voters are gone, and a restart must not need their votes.
		l.stopOn(l.commit([]engine.Update{{Log: r.Store}}))
		if l.failure != nil {
			return
		}
	}
	if r.leader != nil && r.leader.partition != nil {
		r.leader.partition.Applied()
	}
	for _, e := range entries {
		value := l.applyToMachine(r, e)
		if bad, ok := value.(Undecodable); ok {
			l.reject(r, bad.Err)
			return
		}
		r.answerProposals(e, value)
	}
	l.publishApplied(r, last, membership)
}

// changeMembers returns the membership after entries, or nil if they leave it alone.
func (r *Replica) changeMembers(entries []*pb.Entry) (membership *engine.Membership, err error) {
	for _, e := range entries {
		if e.GetType() != pb.EntryConfChange {
			continue
		}
		change := new(pb.ConfChange)
		if err := proto.Unmarshal(e.GetData(), change); err != nil {
			return nil, fmt.Errorf("apply entry %d: %w", e.GetIndex(), err)
		}
		now := r.raft.ApplyConfChange(change)
		membership = &engine.Membership{Voters: now.GetVoters(), Learners: now.GetLearners()}
	}
	return membership, nil
}

// applyToMachine returns what an internal log's machine makes of the entry, or nil if the entry is not for one.
func (l *loop) applyToMachine(r *Replica, e *pb.Entry) any {
	raftsOwn := e.GetType() != pb.EntryNormal || len(e.GetData()) == 0
	if r.machine == nil || raftsOwn || e.GetIndex() <= r.replayedIndex {
		return nil
	}
	value := r.machine.Apply(e.GetIndex(), e.GetData())
	l.publishMetadataOf(r)
	return value
}

// publishApplied tells other goroutines how far the replica has come. The voters come before the
// applied index, so that whoever sees the index also sees the membership as of it.
func (l *loop) publishApplied(r *Replica, last *pb.Entry, membership *engine.Membership) {
	status := *r.Status()
	// Only with an entry of its own term applied does a leader know all that earlier leaders committed.
	startsLeading := r.leader == nil && status.Leader == r.ID && last.GetTerm() == status.Term
	if startsLeading {
		status.Leading = true
	}
	if membership != nil {
		status.Voters = convertIDs[meta.ReplicaID](membership.Voters)
	}
	if startsLeading || membership != nil {
		r.status.Store(new(status))
	}
	r.appliedIndex.Store(last.GetIndex())
	if startsLeading {
		l.startLeading(r, last)
	}
	r.watchers.wake()
}

// answerProposals answers the proposal that e is, and those that e proves will never commit.
func (r *Replica) answerProposals(e *pb.Entry, value any) {
	for len(r.proposals) > 0 && r.proposals[0].decidedBy(e) {
		p := r.proposals[0]
		r.proposals[0] = proposal{}
		r.proposals = r.proposals[1:]
		for _, w := range p.writes {
			if p.is(e) {
				w.Value = value
				w.answer()
			} else {
				w.fail(errOverwritten)
			}
		}
	}
}

// decidedBy reports whether the committed entry e settles p: e has reached its index, or is of a later term, after which no older one follows.
func (p *proposal) decidedBy(e *pb.Entry) bool {
	return p.index <= e.GetIndex() || p.term < e.GetTerm()
}

// is reports whether e is p's own entry. The index is not enough, since another leader may have put its entry there.
func (p *proposal) is(e *pb.Entry) bool { return p.index == e.GetIndex() && p.term == e.GetTerm() }

func (r *Replica) abandonProposals() {
	for _, p := range r.proposals {
		for _, w := range p.writes {
			w.fail(ErrOutcomeUnknown)
		}
	}
	r.proposals = nil
}
