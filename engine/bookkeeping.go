package engine

import "github.com/brocklog/brock/engine/internal/segment"

// An internal log's entries die at each checkpoint. Some hold users' records, as a transaction does, and must then go
// in time. Most are bookkeeping, such as commits, and are not worth rewriting a segment of live records for.

// mustGoInTime reports whether an entry is an internal log's, and is more than bookkeeping.
func (e *Engine) mustGoInTime(kind Kind, name uint64, stored Entry) bool {
	raftsOwn := stored.Membership || len(stored.Data) == 0
	return kind == Internal && !raftsOwn && !e.bookkeeping(name, stored.Data)
}

// noteStoredIn is called for each entry that the writer puts in a segment, applied or not. It needs the writer's lock, and takes the engine's.
func (l *Log) noteStoredIn(s *segment.Segment, stored Entry) {
	e := l.engine
	if !s.OnlyBookkeeping || !e.mustGoInTime(l.state.Kind, l.state.Name, stored) {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	s.OnlyBookkeeping = false
}

// mayLinger reports whether the dead entries of the log's extent can stay for as long as they waste little. It needs the engine's mu.
func (l *Log) mayLinger(x *segment.Extent) bool {
	return l.state.Kind == Internal && x.Segment.OnlyBookkeeping
}
