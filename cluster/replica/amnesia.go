package replica

import (
	"context"

	pb "go.etcd.io/raft/v3/raftpb"
)

// A directory that was put back from an older copy looks sound, but has forgotten votes and entries. It is
// found out in two ways: its peers remember how far it had come, and Raft's messages name entries that it lacks.

// provesAmnesia reports whether the message refers to an entry that the replica once had on disk, and has no more.
func (r *Replica) provesAmnesia(m *pb.Message) bool {
	switch m.GetType() {
	case pb.MsgHeartbeat:
		// A leader tells a follower to commit only what that follower has acknowledged.
		return m.GetCommit() > r.LastIndex()
	case pb.MsgAppResp:
		// A follower acknowledges only what this leader has sent.
		return r.isRoutineAnswer(m) && !m.GetReject() && m.GetIndex() > r.leader.lastIndex
	}
	return false
}

// RenewReplicasIf gives up every replica if rolledBack, which runs in the loop, still says so.
func (h *Host) RenewReplicasIf(ctx context.Context, rolledBack func() bool) error {
	return h.inLoop(ctx, func(l *loop) error {
		if rolledBack() {
			l.renewReplicas()
		}
		return nil
	})
}

// renewReplicas silences every replica for good, and has the node join again for new ones.
func (l *loop) renewReplicas() {
	const reason = "the data directory is older than the node's peers have seen it"
	l.Logger.Error(reason + "; it was put back from a copy or a snapshot, so its replicas are being replaced from the other nodes")
	for _, r := range l.replicas.all() {
		if r.Condition == Running {
			l.disable(r)
		}
	}
	l.stopOn(l.engine.MarkLost(reason))
	l.WantRejoin()
}
