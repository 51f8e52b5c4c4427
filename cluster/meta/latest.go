package meta

import "sync/atomic"

// Latest holds the newest version of the metadata that a node has. One goroutine publishes, and any may load.
type Latest struct{ current atomic.Pointer[Metadata] }

// NewLatest starts with Empty.
func NewLatest() *Latest {
	l := new(Latest)
	m := Empty()
	m.superseded = make(chan struct{})
	m.withdrawn = make(chan struct{})
	l.current.Store(m)
	return l
}

// Load returns the newest version, which may trail the cluster's.
func (l *Latest) Load() *Metadata { return l.current.Load() }

// Publish makes m the newest, unless that would go back.
func (l *Latest) Publish(m *Metadata) {
	old := l.Load()
	if m.Version <= old.Version {
		return
	}
	m.superseded = make(chan struct{})
	m.withdrawn = old.withdrawn
	if m.era != old.era {
		m.withdrawn = make(chan struct{})
		defer close(old.withdrawn)
	}
	l.current.Store(m)
	close(old.superseded)
}

// Superseded is closed once the node has a newer version.
func (m *Metadata) Superseded() <-chan struct{} { return m.superseded }

// Withdrawn is closed once a newer version may have revoked a token, or deleted or grown a topic.
// Waiting readers watch only this, so that other changes do not wake them all.
func (m *Metadata) Withdrawn() <-chan struct{} { return m.withdrawn }

// era is known only by its address. It has a size because values with none may share theirs.
type era struct{ _ byte }
