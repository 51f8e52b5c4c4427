package replica

import (
	"context"
	"errors"
	"fmt"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/brocklog/brock/cluster/meta"
)

// A directory that was put back from an older copy looks sound, but has forgotten votes and entries. It is
// found out in two ways: its peers remember how far it had come, and Raft's messages name entries that it lacks.

// provesAmnesia reports whether the message refers to an entry that the replica once had on disk, and has no more.
// A leader tells a follower to commit only what that follower has acknowledged.
func (r *Replica) provesAmnesia(m *pb.Message) bool {
	return m.GetType() == pb.MsgHeartbeat && m.GetCommit() > r.LastIndex()
}

// checkAcknowledgement refuses one for entries that this leader never had. They were committed under an earlier
// leader, so this one was elected by a voter that had forgotten them, and its log must be replaced.
func (r *Replica) checkAcknowledgement(m *pb.Message) error {
	if m.GetType() == pb.MsgAppResp && r.isRoutineAnswer(m) && !m.GetReject() && m.GetIndex() > r.leader.lastIndex {
		return fmt.Errorf("a follower has committed entry %d, but this leader's log ends at %d", m.GetIndex(), r.leader.lastIndex)
	}
	return nil
}

// RenewReplicasIf gives up every replica if rolledBack, which runs in the loop, still says so.
func (h *Host) RenewReplicasIf(ctx context.Context, rolledBack func() bool) error {
	return h.inLoop(ctx, func(l *loop) error {
		if rolledBack() {
			l.renewReplicas()
		}
		return l.failure
	})
}

// renewReplicas silences every replica for good, and has the node join again for new ones.
func (l *loop) renewReplicas() {
	const reason = "the data directory is older than the node's peers have seen it"
	if r := l.replicas.best(meta.MetadataLog); r != nil && r.Alone() {
		// Its replicas know of no other voter, so they would go on serving the past.
		err := errors.New(reason + ", and from before it had any; start this node with an empty data directory, and it copies its replicas back")
		l.Fail(err)
		l.stopOn(err)
		return
	}
	l.Logger.Error(reason + "; it was put back from a copy or a snapshot, so its replicas are being replaced from the other nodes")
	// The note of the loss comes first, so that the join which follows asks for every replica.
	l.stopOn(l.engine.MarkLost(reason))
	for _, r := range l.replicas.all() {
		if r.Condition == Running {
			l.disable(r)
		}
	}
	l.WantRejoin()
}
