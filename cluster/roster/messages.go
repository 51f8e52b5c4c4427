package roster

import (
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/wire"
)

// These messages only ever gain fields at their end. A release ignores the fields
// that it does not know, and reads zeros for those that an earlier one does not send.

// Greeting says who is at the other end of a connection.
type Greeting struct {
	// Cluster and Node are empty until it has joined.
	Cluster string
	Node    meta.NodeID
	// Incarnation tells this run of the node from every other.
	Incarnation uint64
	Address     string
	// Version is the highest cluster version that it reads, and Release its version of Brock.
	Version meta.ClusterVersion
	Release string
}

// Encode returns the greeting as it is sent.
func (g Greeting) Encode() []byte {
	var w wire.Writer
	w.String(g.Cluster)
	w.Uint(uint64(g.Node))
	w.Uint(g.Incarnation)
	w.String(g.Address)
	w.Uint(uint64(g.Version))
	w.String(g.Release)
	return w.B
}

// ParseGreeting reads what Encode wrote.
func ParseGreeting(b []byte) Greeting { return readGreeting(&wire.Reader{B: b}) }

func readGreeting(r *wire.Reader) (g Greeting) {
	g.Cluster = r.Text()
	g.Node = meta.NodeID(r.Uint())
	g.Incarnation = r.Uint()
	g.Address = r.Text()
	g.Version = max(meta.ClusterVersion(r.Uint()), meta.VersionSilent)
	g.Release = r.Text()
	return g
}

// Hello is the answer to a node that is starting: who answers, and what it knows of the asker.
type Hello struct {
	Greeting
	// Remembered is what the asker's node has reported.
	Remembered Memory
	// HeardAt is where another process with the asker's node id is heard, if one is.
	HeardAt string
}

// Encode returns the answer as it is sent.
func (h Hello) Encode() []byte {
	w := wire.Writer{B: h.Greeting.Encode()}
	h.Remembered.write(&w)
	w.String(h.HeardAt)
	return w.B
}

// ParseHello reads what Encode wrote.
func ParseHello(b []byte) (h Hello) {
	r := wire.Reader{B: b}
	h.Greeting = readGreeting(&r)
	h.Remembered = readMemory(&r)
	h.HeardAt = r.Text()
	return h
}

// Heartbeat is what each node tells each other, every tick.
type Heartbeat struct {
	HearsYou bool
	// Stopping says that the sender is on its way down, and Full that its disk takes no more records.
	Stopping, Full bool
	// Own is the sender's progress, and Yours what it has heard of the receiver's.
	Own   Progress
	Yours Memory
}

// Encode returns the heartbeat as it is sent.
func (h Heartbeat) Encode() []byte {
	var w wire.Writer
	w.Bool(h.HearsYou)
	w.Bool(h.Stopping)
	w.Bool(h.Full)
	h.Own.write(&w)
	h.Yours.write(&w)
	return w.B
}

// ParseHeartbeat reads what Encode wrote.
func ParseHeartbeat(b []byte) (h Heartbeat) {
	r := wire.Reader{B: b}
	h.HearsYou = r.Bool()
	h.Stopping = r.Bool()
	h.Full = r.Bool()
	h.Own = readProgress(&r)
	h.Yours = readMemory(&r)
	return h
}

// Progress is how far a node's directory had come at some moment. It never goes back,
// unless the directory is replaced by an older copy.
type Progress struct {
	Node meta.NodeID
	// Incarnation is the run of the node that reported it.
	Incarnation uint64
	// Since is the version of the metadata at which the node last joined with an empty or incomplete directory.
	Since uint64
	// Commits is the engine's Progress, which begins anew with Since.
	Commits uint64
}

// After reports whether p is further on than other.
func (p Progress) After(other Progress) bool {
	if p.Since != other.Since {
		return p.Since > other.Since
	}
	return p.Commits > other.Commits
}

func (p Progress) write(w *wire.Writer) {
	w.Uint(uint64(p.Node))
	w.Uint(p.Incarnation)
	w.Uint(p.Since)
	w.Uint(p.Commits)
}

func readProgress(r *wire.Reader) (p Progress) {
	p.Node = meta.NodeID(r.Uint())
	p.Incarnation = r.Uint()
	p.Since = r.Uint()
	p.Commits = r.Uint()
	return p
}

// Memory is the furthest progress of the last two runs of a node that were heard, the newer first. The earlier run
// is kept apart because every start moves a directory on, and would so hide that it had gone back before.
type Memory [2]Progress

func (m *Memory) add(p Progress) {
	if p.Incarnation != m[0].Incarnation {
		m[0], m[1] = m[1], m[0]
	}
	if p.Incarnation != m[0].Incarnation || p.After(m[0]) {
		m[0] = p
	}
}

func (m Memory) write(w *wire.Writer) {
	for _, p := range m {
		p.write(w)
	}
}

func readMemory(r *wire.Reader) (m Memory) {
	for i := range m {
		m[i] = readProgress(r)
	}
	return m
}
