package meta

import "sync/atomic"

// Latest holds the newest version of the metadata that a node has. One goroutine publishes, and any may load.
type Latest struct{ current atomic.Pointer[Metadata] }

// NewLatest starts with Empty.
func NewLatest() *Latest {
	l := new(Latest)
	l.current.Store(Empty())
	return l
}

// Load returns the newest version, which may trail the cluster's.
func (l *Latest) Load() *Metadata { return l.current.Load() }

// Publish makes m the newest, unless that would go back.
func (l *Latest) Publish(m *Metadata) {
	old := l.Load()
	if m.Version > old.Version {
		l.current.Store(m)
		close(old.superseded)
	}
}

// Superseded is closed once the node has a newer version.
func (m *Metadata) Superseded() <-chan struct{} { return m.superseded }
