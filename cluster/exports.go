package cluster

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/problem"
)

const (
	// sessionTimeout frees the segments that a silent copier or backup holds.
	sessionTimeout = time.Minute
	maxSessions    = 64
	// holdLimit is the longest that a backup holds transactions back.
	holdLimit = 3 * time.Second
)

// exports holds the logs that other nodes, or backups, are reading whole. The reader picks its session's id.
type exports struct {
	mu       sync.Mutex
	sessions map[int64]*session
}

type session struct {
	byLog  map[LogName]*engine.Export
	usedAt time.Time
	lifts  []func()
}

func (s *session) lift() {
	for _, lift := range s.lifts {
		lift()
	}
	s.lifts = nil
}

func (s *session) close() {
	s.lift()
	for _, x := range s.byLog {
		x.Close()
	}
}

// use runs f on a session. It reports false if there is none and create is not set, or if there are too many.
func (e *exports) use(id int64, create bool, f func(*session)) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.sessions[id] == nil {
		if !create || len(e.sessions) >= maxSessions {
			return false
		}
		if e.sessions == nil {
			e.sessions = map[int64]*session{}
		}
		e.sessions[id] = &session{byLog: map[LogName]*engine.Export{}}
	}
	e.sessions[id].usedAt = time.Now()
	f(e.sessions[id])
	return true
}

func (e *exports) closeIf(due func(id int64, s *session) bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for id, s := range e.sessions {
		if due(id, s) {
			s.close()
			delete(e.sessions, id)
		}
	}
}

func (e *exports) expire() {
	e.closeIf(func(_ int64, s *session) bool { return time.Since(s.usedAt) > sessionTimeout })
}

func (e *exports) closeAll() { e.closeIf(func(int64, *session) bool { return true }) }

var errSessionGone = problem.New(problem.Unavailable, "a node that was being read from has restarted, or has too many copies under way; try again")

func (n *Node) serveExport(ctx context.Context, kind taskKind, t *task) (page []byte, err error) {
	switch kind {
	case taskExport:
		for _, r := range n.replicas.of(t.log) {
			if r.sound() {
				return n.openExport(ctx, r, t.argument, false)
			}
		}
		return nil, ErrNotLeader
	case taskRenew:
		n.exports.use(t.argument, false, (*session).lift)
	case taskRelease:
		n.exports.closeIf(func(id int64, _ *session) bool { return id == t.argument })
	default:
		var x *engine.Export
		if n.exports.use(t.argument, false, func(s *session) { x = s.byLog[t.log] }); x == nil {
			return nil, errSessionGone
		}
		err = n.onDisk(t.log, func() (err error) { page, err = x.Next(); return err })
	}
	return page, err
}

// openExport returns the header of an export of r as it is now.
func (n *Node) openExport(ctx context.Context, r *replica, id int64, backup bool) (header []byte, err error) {
	if r.condition == frozen {
		return nil, n.errFrozen(r.name)
	}
	var x *engine.Export
	lift := func() {}
	open := func() error {
		return n.onDisk(r.name, func() (err error) {
			if x, err = r.store.Export(time.Now().UnixMilli()); err != nil {
				return err
			}
			var snapshot []byte
			if r.machine != nil {
				snapshot = r.machine.Snapshot()
			}
			if header = x.Header(snapshot); backup && r.group != nil {
				lift = r.group.holdAfter(uint64(x.State.Applied))
			}
			return nil
		})
	}
	if r.machine == nil {
		err = open()
	} else {
		// Only in the loop are the machine and the log at the same index.
		failed, stopped := inLoop(ctx, n, open)
		err = cmp.Or(failed, stopped)
	}
	if err != nil {
		return nil, err
	}
	if !n.exports.use(id, true, func(s *session) {
		if old := s.byLog[r.name]; old != nil {
			old.Close()
		}
		s.byLog[r.name], s.lifts = x, append(s.lifts, lift)
	}) {
		x.Close()
		lift()
		return nil, errSessionGone
	}
	return header, nil
}

func (g *GroupLog) holdAfter(index uint64) (lift func()) {
	ctx, cancel := context.WithTimeout(g.Node.ctx, holdLimit)
	g.hold.Store(&hold{index, ctx.Done()})
	return cancel
}

// eachPage reads an export that node has open in the session, to its end.
func (n *Node) eachPage(ctx context.Context, node NodeID, log LogName, session int64, use func(page []byte) error) error {
	for t := (&task{question: question{log: log, argument: session}}); ; {
		if n.ask(ctx, node, taskPage, t); t.err != nil || len(t.bytes) == 0 {
			return t.err
		}
		if err := cmp.Or(ctx.Err(), use(t.bytes)); err != nil {
			return err
		}
	}
}

// tellSession sends taskRenew or taskRelease. A node that misses it times the session out.
func (n *Node) tellSession(kind taskKind, session int64, nodes ...NodeID) {
	ctx, cancel := context.WithTimeout(n.ctx, time.Second)
	defer cancel()
	var telling sync.WaitGroup
	for _, node := range nodes {
		telling.Go(func() { n.ask(ctx, node, kind, &task{question: question{argument: session}}) })
	}
	telling.Wait()
}
