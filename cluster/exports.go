package cluster

import (
	"context"
	"sync"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/replica"
	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/problem"
)

const (
	// sessionTimeout frees the segments that a silent copier or backup holds.
	sessionTimeout = time.Minute
	maxSessions    = 64
)

var errSessionGone = problem.New(problem.Unavailable, "a node that was being read from has restarted, or has too many copies under way; try again")

// exports holds the logs that other nodes, or backups, are reading whole. It is safe for concurrent use.
type exports struct {
	mu       sync.Mutex
	sessions map[sessionID]*session
}

// session is one reader's exports. The exports' mutex guards it.
type session struct {
	byLog  map[meta.LogName]*engine.Export
	usedAt time.Time
	// resumes end the pauses in transactions that it has begun.
	resumes []func()
}

func (s *session) resumeTransactions() {
	for _, resume := range s.resumes {
		resume()
	}
	s.resumes = nil
}

// add puts an export into a session, which it begins if need be. It reports false if there are too many.
func (e *exports) add(id sessionID, log meta.LogName, x *engine.Export, resume func()) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	s := e.sessions[id]
	if s == nil {
		if len(e.sessions) >= maxSessions {
			return false
		}
		if e.sessions == nil {
			e.sessions = map[sessionID]*session{}
		}
		s = &session{byLog: map[meta.LogName]*engine.Export{}}
		e.sessions[id] = s
	}
	if old := s.byLog[log]; old != nil {
		old.Close()
	}
	s.byLog[log] = x
	s.resumes = append(s.resumes, resume)
	s.usedAt = time.Now()
	return true
}

// use runs f on a session, if that is open, and keeps it open.
func (e *exports) use(id sessionID, f func(*session)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if s := e.sessions[id]; s != nil {
		s.usedAt = time.Now()
		f(s)
	}
}

func (e *exports) closeIf(due func(sessionID, *session) bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for id, s := range e.sessions {
		if !due(id, s) {
			continue
		}
		s.resumeTransactions()
		for _, x := range s.byLog {
			x.Close()
		}
		delete(e.sessions, id)
	}
}

func (e *exports) expire() {
	e.closeIf(func(_ sessionID, s *session) bool { return time.Since(s.usedAt) > sessionTimeout })
}

func (e *exports) closeAll() { e.closeIf(func(sessionID, *session) bool { return true }) }

type exportCall = call[sessionID, exportBytes]

func answerExport(s *responder, ctx context.Context, c *exportCall) error {
	for _, r := range s.host.Of(c.log) {
		if r.Sound() {
			return s.openExport(ctx, r, c, false)
		}
	}
	return replica.ErrNoReplica
}

func answerPin(s *responder, ctx context.Context, r *replica.Replica, c *exportCall) error {
	return s.openExport(ctx, r, c, true)
}

func (s *responder) openExport(ctx context.Context, r *replica.Replica, c *exportCall, pauseTransactions bool) error {
	resume := func() {}
	x, header, err := s.host.Export(ctx, r, func(applied uint64) {
		if served, ok := r.Service.(servedLog); ok && pauseTransactions {
			resume = served.log.pauseAfter(applied)
		}
	})
	if err != nil {
		return err
	}
	added := s.exports.add(c.request, r.Log, x, resume)
	if !added {
		x.Close()
		resume()
		return errSessionGone
	}
	c.answer = header
	return nil
}

func answerPage(s *responder, _ context.Context, c *exportCall) error {
	var x *engine.Export
	s.exports.use(c.request, func(open *session) { x = open.byLog[c.log] })
	if x == nil {
		return errSessionGone
	}
	return s.host.ReadFiles(c.log, func() (err error) {
		c.answer, err = x.Next()
		return err
	})
}

func answerRenew(s *responder, _ context.Context, c *exportCall) error {
	s.exports.use(c.request, (*session).resumeTransactions)
	return nil
}

func answerRelease(s *responder, _ context.Context, c *exportCall) error {
	s.exports.closeIf(func(id sessionID, _ *session) bool { return id == c.request })
	return nil
}

// eachPage reads an export that node has open in the session, to its end.
func (r *router) eachPage(ctx context.Context, node meta.NodeID, log meta.LogName, id sessionID, use func(page []byte) error) error {
	for ctx.Err() == nil {
		page := pageOp.newCall(log, id)
		pageOp.ask(ctx, r, node, page)
		if page.err != nil || len(page.answer) == 0 {
			return page.err
		}
		if err := use(page.answer); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// tellSession sends renewOp or releaseOp. A node that misses it times the session out.
func (r *router) tellSession(op *operation[sessionID, exportBytes], id sessionID, nodes ...meta.NodeID) {
	ctx, cancel := context.WithTimeout(r.ctx, time.Second)
	defer cancel()
	var telling sync.WaitGroup
	for _, node := range nodes {
		telling.Go(func() { op.ask(ctx, r, node, op.newCall(0, id)) })
	}
	telling.Wait()
}
