package replica

import (
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/peer"
	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/wire"
)

// maxParcelBytes is where messages to one peer stop being packed together.
const maxParcelBytes = 4 << 20

// note is what an envelope says besides its message. The numbers cross between nodes.
type note uint8

const (
	// sleepNote, on a heartbeat, says that no more will come until something happens.
	sleepNote note = 1
	// floorNote, on an append, says that the leader has no earlier entries: a follower that lacks this one needs a copy.
	floorNote note = 2
)

// envelope is a Raft message and the log that it is about. A parcel is envelopes, one after another.
type envelope struct {
	log  meta.LogName
	note note
	*pb.Message
}

func (e envelope) write(w *wire.Writer) {
	w.Uint(uint64(e.log))
	w.Uint(uint64(e.note))
	w.Uint(uint64(e.GetType()))
	w.Uint(e.GetTo())
	w.Uint(e.GetFrom())
	w.Uint(e.GetTerm())
	w.Uint(e.GetLogTerm())
	w.Uint(e.GetIndex())
	w.Uint(e.GetCommit())
	w.Uint(e.GetRejectHint())
	w.Bool(e.GetReject())
	w.Bytes(e.GetContext())
	w.Len(len(e.Entries))
	for _, entry := range e.Entries {
		w.Uint(entry.GetTerm())
		w.Bool(entry.GetType() == pb.EntryConfChange)
		w.Bytes(entry.GetData())
	}
}

// readEnvelope does not copy the entries' data.
func readEnvelope(r *wire.Reader) envelope {
	// One allocation holds the message and the numbers that it points to.
	m := new(struct {
		message                                            pb.Message
		kind                                               pb.MessageType
		to, from, term, logTerm, index, commit, rejectHint uint64
		reject                                             bool
	})
	e := envelope{log: meta.LogName(r.Uint()), note: note(r.Uint()), Message: &m.message}
	m.kind = pb.MessageType(r.Uint())
	for _, number := range []*uint64{&m.to, &m.from, &m.term, &m.logTerm, &m.index, &m.commit, &m.rejectHint} {
		*number = r.Uint()
	}
	m.reject = r.Bool()
	m.message = pb.Message{Type: &m.kind, To: &m.to, From: &m.from, Term: &m.term, LogTerm: &m.logTerm,
		Index: &m.index, Commit: &m.commit, RejectHint: &m.rejectHint, Reject: &m.reject, Context: r.Bytes()}
	for i := range uint64(r.Len()) {
		entry := engine.Entry{Index: engine.Index(m.index + 1 + i), Term: r.Uint(), Membership: r.Bool(), Data: r.Bytes()}
		e.Entries = append(e.Entries, raftEntry(entry))
	}
	return e
}

func readParcel(b []byte) (all []envelope, err error) {
	r := wire.Reader{B: b}
	for len(r.B) > 0 {
		all = append(all, readEnvelope(&r))
	}
	return all, r.Err()
}

// Deliver takes a parcel that another node's loop sent, and keeps it. It drops one that is malformed, or too many.
func (h *Host) Deliver(parcel []byte) { h.shared.deliver(parcel) }

func (s *shared) deliver(parcel []byte) {
	if messages, err := readParcel(parcel); err == nil {
		s.inbox.deliver(messages, len(parcel))
	}
}

// outbox packs the messages of all logs into one parcel for each peer and lane. Only the loop uses it.
type outbox struct {
	shared  *shared
	parcels map[parcelKey]*parcel
}

type parcelKey struct {
	to   meta.NodeID
	lane peer.Lane
}

// parcel is encoded only when it is sent, into a buffer of about the right size.
type parcel struct {
	envelopes []envelope
	bytes     int
}

func (o *outbox) add(e envelope) {
	const envelopeBytes, entryBytes = 64, 16
	key := parcelKey{to: meta.ReplicaID(e.GetTo()).Node(), lane: peer.Control}
	if e.GetType() == pb.MsgApp {
		key.lane = peer.Append
	}
	p := o.parcels[key]
	if p == nil {
		p = new(parcel)
		o.parcels[key] = p
	}
	p.envelopes = append(p.envelopes, e)
	p.bytes += envelopeBytes
	for _, entry := range e.Entries {
		p.bytes += entryBytes + len(entry.GetData())
	}
	if p.bytes >= maxParcelBytes {
		o.send(key, p)
	}
}

func (o *outbox) flush() {
	for key, p := range o.parcels {
		o.send(key, p)
	}
}

func (o *outbox) send(key parcelKey, p *parcel) {
	delete(o.parcels, key)
	w := wire.Writer{B: make([]byte, 0, p.bytes)}
	for _, e := range p.envelopes {
		e.write(&w)
	}
	if key.to == o.shared.self() { // a new replica here is taking over from a damaged one
		o.shared.deliver(w.B)
	} else {
		o.shared.Network.SendParcel(key.to, key.lane, w.B)
	}
}
