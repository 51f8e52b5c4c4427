package replica

import (
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/brocklog/brock/cluster/meta"
)

// maxPremature bounds the messages that are kept for replicas that this node has not yet heard of.
const maxPremature = 16_384

// send puts one of r's messages into the outbox.
func (l *loop) send(r *Replica, m *pb.Message) {
	e := envelope{log: r.Log, Message: m}
	_, awake := l.awake[r]
	switch {
	case m.GetType() == pb.MsgSnap:
		// No snapshot travels. An empty append at the floor tells the follower to pull a copy.
		floor := m.GetSnapshot().GetMetadata()
		e.note = floorNote
		e.Message = &pb.Message{Type: pb.MsgApp.Enum(), To: m.To, From: m.From, Term: m.Term,
			Index: floor.Index, LogTerm: floor.Term, Commit: floor.Index}
	case m.GetType() == pb.MsgHeartbeat && !awake:
		e.note = sleepNote
	}
	l.outbox.add(e)
}

// receive hands a peer's message to its replica. Any message may be dropped, since Raft sends again.
func (l *loop) receive(e envelope) {
	r := l.replicas.find(e.log, meta.ReplicaID(e.GetTo()))
	if r == nil {
		l.keepIfPremature(e)
		return
	}
	if r.Condition != Running || !crossesNodes(e.GetType()) {
		return
	}
	if r.provesAmnesia(e.Message) {
		l.renewReplicas()
		return
	}
	if len(e.Entries) > 0 {
		e.Entries = l.entriesThatFit(r, e)
		if len(e.Entries) == 0 {
			return
		}
	}
	if e.note == floorNote && !r.holds(e.GetIndex(), e.GetLogTerm()) {
		l.WantCopy(r.Log, r.ID)
	}
	if err := r.step(e.Message); err != nil {
		l.reject(r, err)
		return
	}
	switch {
	case e.note == sleepNote:
		l.fallAsleep(r, e)
	case r.isRoutineAnswer(e.Message):
		l.enqueue(r) // the answers to a sleeping leader's last heartbeat must not wake it
	default:
		l.wake(r)
	}
}

// keepIfPremature saves a new log's first election from waiting for a timeout.
func (l *loop) keepIfPremature(e envelope) {
	notYetNamed := meta.ReplicaID(e.GetTo()).Version() > l.reconciled.Version
	if notYetNamed && len(e.Entries) == 0 && len(l.premature) < maxPremature {
		l.premature = append(l.premature, e)
	}
}

// crossesNodes lists the messages that replicas send each other. A proposal from a peer would bypass the leader's offsets.
func crossesNodes(kind pb.MessageType) bool {
	switch kind {
	case pb.MsgApp, pb.MsgAppResp, pb.MsgHeartbeat, pb.MsgHeartbeatResp,
		pb.MsgVote, pb.MsgVoteResp, pb.MsgPreVote, pb.MsgPreVoteResp, pb.MsgTimeoutNow:
		return true
	}
	return false
}

func (r *Replica) isRoutineAnswer(m *pb.Message) bool {
	isAnswer := m.GetType() == pb.MsgHeartbeatResp || m.GetType() == pb.MsgAppResp
	return isAnswer && r.leader != nil && r.leader.term == m.GetTerm()
}

// step hands Raft a peer's message. One that contradicts the log is an error, and leaves Raft's state unusable.
func (r *Replica) step(m *pb.Message) (err error) {
	if err := r.checkAcknowledgement(m); err != nil {
		return err
	}
	defer func() {
		cause := recover()
		if broken, ok := cause.(raftPanic); ok {
			err = broken.error
		} else if cause != nil {
			panic(cause)
		}
	}()
	_ = r.raft.Step(m) // an answer from a replica that has been removed is refused
	return nil
}
