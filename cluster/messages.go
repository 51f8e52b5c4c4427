package cluster

import (
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/brocklog/brock/cluster/peer"
	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/wire"
)

const (
	// maxParcelBytes is where messages to one peer stop being packed together.
	maxParcelBytes = 4 << 20
	maxEarly       = 16_384
)

// note is what an envelope says besides its message.
type note uint8

const (
	// sleepNote, on a heartbeat, says that no more will come until something happens.
	sleepNote note = 1
	// floorNote, on an append, says that the leader has no earlier entries: a follower that lacks this one needs a copy.
	floorNote note = 2
)

// envelope is a Raft message and the log that it is about.
type envelope struct {
	log  LogName
	note note
	*pb.Message
}

func (e envelope) write(w *wire.Writer) {
	for _, v := range [...]uint64{uint64(e.log), uint64(e.note), uint64(e.GetType()), e.GetTo(), e.GetFrom(),
		e.GetTerm(), e.GetLogTerm(), e.GetIndex(), e.GetCommit(), e.GetRejectHint()} {
		w.Uint(v)
	}
	w.Bool(e.GetReject())
	w.Bytes(e.GetContext())
	w.Len(len(e.Entries))
	for _, entry := range e.Entries {
		w.Uint(entry.GetTerm())
		w.Bool(entry.GetType() == pb.EntryConfChange)
		w.Bytes(entry.GetData())
	}
}

// readEnvelopes does not copy the entries' data.
func readEnvelopes(b []byte) (all []envelope, err error) {
	r := wire.Reader{B: b}
	for len(r.B) > 0 {
		e := envelope{log: LogName(r.Uint()), note: note(r.Uint())}
		kind := pb.MessageType(r.Uint())
		var v [7]uint64
		for i := range v {
			v[i] = r.Uint()
		}
		e.Message = &pb.Message{Type: &kind, To: &v[0], From: &v[1], Term: &v[2], LogTerm: &v[3], Index: &v[4], Commit: &v[5],
			RejectHint: &v[6], Reject: new(r.Bool()), Context: r.Bytes()}
		for i := range uint64(r.Len()) {
			e.Entries = append(e.Entries, raftEntry(engine.Entry{Index: engine.Index(e.GetIndex() + 1 + i), Term: r.Uint(), Membership: r.Bool(), Data: r.Bytes()}))
		}
		all = append(all, e)
	}
	return all, r.Err()
}

// outgoing packs the messages of all logs into one parcel for each peer and lane.
type outgoing struct {
	node    *Node
	parcels map[parcelKey]*parcel
}

type parcelKey struct {
	to   NodeID
	lane peer.Lane
}

// parcel is encoded only when it is sent, into a buffer of about the right size.
type parcel struct {
	envelopes []envelope
	bytes     int
}

func (o *outgoing) add(e envelope) {
	key := parcelKey{ReplicaID(e.GetTo()).node(), peer.Control}
	if e.GetType() == pb.MsgApp {
		key.lane = peer.Append
	}
	p := o.parcels[key]
	if p == nil {
		if o.parcels == nil {
			o.parcels = map[parcelKey]*parcel{}
		}
		p = new(parcel)
		o.parcels[key] = p
	}
	p.envelopes, p.bytes = append(p.envelopes, e), p.bytes+64
	for _, entry := range e.Entries {
		p.bytes += len(entry.GetData()) + 16
	}
	if p.bytes >= maxParcelBytes {
		o.send(key, p)
	}
}

func (o *outgoing) flush() {
	for key, p := range o.parcels {
		o.send(key, p)
	}
}

func (o *outgoing) send(key parcelKey, p *parcel) {
	delete(o.parcels, key)
	w := wire.Writer{B: make([]byte, 0, p.bytes)}
	for _, e := range p.envelopes {
		e.write(&w)
	}
	if key.to == o.node.self() {
		o.node.receiveParcel(w.B)
	} else {
		o.node.send(key.to, key.lane, kindRaft, w.B)
	}
}

func (n *Node) receiveParcel(b []byte) {
	if messages, err := readEnvelopes(b); err == nil {
		n.inbox.deliver(messages, len(b))
	}
}

// sendMessages sends either the messages that may go before the commit, or the rest.
// A leader's appends may, since it counts its own copy only once that is synced.
func (l *loop) sendMessages(t *turn, early bool) {
	for i, m := range t.ready.Messages {
		if m == nil || early && (m.GetType() != pb.MsgApp && m.GetType() != pb.MsgHeartbeat || m.GetTerm() != t.savedTerm) {
			continue
		}
		e := envelope{log: t.name, Message: m}
		switch {
		case early:
			t.ready.Messages[i] = nil
		case m.GetType() == pb.MsgSnap:
			floor := m.GetSnapshot().GetMetadata()
			e.note, e.Message = floorNote, &pb.Message{Type: pb.MsgApp.Enum(), To: m.To, From: m.From, Term: m.Term,
				Index: floor.Index, LogTerm: floor.Term, Commit: floor.Index}
		}
		if _, awake := l.awake[t.replica]; !awake && m.GetType() == pb.MsgHeartbeat {
			e.note = sleepNote
		}
		l.out.add(e)
	}
}

func (l *loop) receive(e envelope) {
	to := ReplicaID(e.GetTo())
	r := l.replicas.find(e.log, to)
	switch {
	case r == nil && to.version() > l.reconciled.Version && len(e.Entries) == 0 && len(l.early) < maxEarly:
		l.early = append(l.early, e)
		return
	case r == nil || r.condition != running || !crossesNodes(e.GetType()):
		return
	case r.provesAmnesia(e.Message):
		l.renewReplicas()
		return
	case len(e.Entries) > 0 && !l.engine.HasReserve() && !l.dropRecords(r, e):
		return
	case e.note == floorNote && !r.holds(e.GetIndex(), e.GetLogTerm()):
		l.copier.want(r.name, r.id)
	}
	if err := r.step(e.Message); err != nil {
		l.rejectEntry(r, err)
		return
	}
	switch {
	case e.note == sleepNote:
		l.fallAsleep(r, e)
	case r.tenure != nil && r.tenure.term == e.GetTerm() && (e.GetType() == pb.MsgHeartbeatResp || e.GetType() == pb.MsgAppResp):
		l.check(r)
	default:
		l.touch(r)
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

// holds reports whether the replica has that committed entry, or has already gone past it.
func (r *replica) holds(index, term uint64) bool {
	if index <= r.applied.Load() {
		return true
	}
	if index > r.last.Load() {
		return false
	}
	stored, err := r.store.Term(engine.Index(index))
	return err == nil && stored == term
}
