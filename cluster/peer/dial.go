package peer

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"sync"
	"time"
)

const (
	dialTimeout = 2 * time.Second
	minBackoff  = 20 * time.Millisecond
	maxBackoff  = 200 * time.Millisecond
)

// link is one outgoing connection, from its dial to its end. It is never reused, so a frame queued
// for one connection cannot surface on a later one.
type link struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	outbox *outbox

	mu      sync.Mutex
	lastID  uint64
	waiting map[uint64]chan frame
}

// dialError ends a link that was never established, and holds off the next one.
type dialError struct {
	cause   error
	at      time.Time
	backoff time.Duration
}

func (e *dialError) Error() string { return e.cause.Error() }

func newLink(parent context.Context) *link {
	l := &link{outbox: newOutbox(), waiting: map[uint64]chan frame{}}
	l.ctx, l.cancel = context.WithCancelCause(parent)
	return l
}

func (l *link) fail(cause error) {
	l.cancel(cause)
	l.outbox.close()
}

func (t *Transport) runLink(l *link, to route, lastBackoff time.Duration) {
	s, err := t.dial(l.ctx, to)
	if err != nil {
		l.fail(&dialError{cause: err, at: time.Now(), backoff: min(max(2*lastBackoff, minBackoff), maxBackoff)})
		return
	}
	t.running.Go(func() { l.fail(l.readAnswers(s)) })
	l.fail(l.outbox.drain(l.ctx, s))
}

// dial returns an admitted stream, which closes when ctx ends.
func (t *Transport) dial(ctx context.Context, to route) (*stream, error) {
	dialing, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	conn, err := t.cfg.Network.Dial(dialing, to.addr)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	s, err := handshake(conn, tls.Client, t.tls)
	if err != nil {
		t.reportHandshake(to.addr, err)
		return nil, err
	}
	hello := frame{typ: frameHello, kind: Kind(to.lane), id: protocolVersion}
	if t.cfg.Greeting != nil {
		hello.payload = t.cfg.Greeting()
	}
	if err := s.writeNow(hello); err != nil {
		return nil, err
	}
	verdict, err := readFrame(s, maxGreetingBytes)
	if err != nil {
		return nil, err
	}
	if verdict.typ != frameWelcome {
		t.warn("another node refused this one", to.addr, string(verdict.payload))
		return nil, fmt.Errorf("refused: %s", verdict.payload)
	}
	return s, s.established()
}

func (l *link) readAnswers(s *stream) error {
	for {
		f, err := readFrame(s, maxPayloadBytes)
		if err != nil {
			return fmt.Errorf("connection lost: %w", err)
		}
		if f.typ != frameAnswer && f.typ != frameBusy && f.typ != frameFailure {
			return fmt.Errorf("frame type %d is not an answer", f.typ)
		}
		if reply := l.forget(f.id); reply != nil {
			reply <- f
		}
	}
}

func (l *link) expect() (uint64, chan frame) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lastID++
	reply := make(chan frame, 1)
	l.waiting[l.lastID] = reply
	return l.lastID, reply
}

func (l *link) forget(id uint64) chan frame {
	l.mu.Lock()
	defer l.mu.Unlock()
	reply := l.waiting[id]
	delete(l.waiting, id)
	return reply
}

func (l *link) call(ctx context.Context, kind Kind, payload []byte) ([]byte, error) {
	id, reply := l.expect()
	q := l.outbox.offer(frame{typ: frameCall, kind: kind, id: id, payload: payload})
	if q == nil {
		l.forget(id)
		if l.ctx.Err() != nil {
			return nil, notSent(context.Cause(l.ctx))
		}
		return nil, ErrBusy
	}
	var cause error
	select {
	case f := <-reply:
		return outcome(f)
	case <-ctx.Done():
		cause = ctx.Err()
	case <-l.ctx.Done():
		cause = context.Cause(l.ctx)
	}
	if l.forget(id) == nil {
		return outcome(<-reply) // the answer won the race
	}
	if l.outbox.withdraw(q) {
		return nil, notSent(cause)
	}
	l.outbox.force(frame{typ: frameCancel, id: id})
	return nil, cause
}

func outcome(f frame) ([]byte, error) {
	switch f.typ {
	case frameBusy:
		return nil, ErrBusy
	case frameFailure:
		return nil, errors.New(string(f.payload))
	default:
		return f.payload, nil
	}
}
