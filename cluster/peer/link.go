package peer

import (
	"context"
	"fmt"
	"io"
	"sync"
)

// link is one outgoing connection, from its dial to its end.
//  1. It is never reused, so a frame queued for one connection cannot surface on a later one.
//  2. Whoever takes a call out of waiting settles it: the reader by sending the reply, or the caller by giving up.
type link struct {
	// ctx ends, with the reason, when the link fails.
	ctx    context.Context
	cancel context.CancelCauseFunc
	outbox *outbox

	mu      sync.Mutex
	lastID  uint64
	waiting map[uint64]chan frame
}

func newLink(parent context.Context) *link {
	l := &link{outbox: newOutbox(), waiting: map[uint64]chan frame{}}
	l.ctx, l.cancel = context.WithCancelCause(parent)
	return l
}

func (l *link) fail(cause error) {
	l.cancel(cause)
	l.outbox.close()
}

// readReplies returns when the connection breaks, or the peer breaks the protocol.
func (l *link) readReplies(r io.Reader) error {
	for {
		if err := l.readReply(r); err != nil {
			return fmt.Errorf("connection lost: %w", err)
		}
	}
}

func (l *link) readReply(r io.Reader) error {
	h, err := readHeader(r, maxPayloadBytes)
	if err != nil {
		return err
	}
	if h.typ != frameAnswer && h.typ != frameBusy && h.typ != frameFailure {
		return fmt.Errorf("frame type %d is not a reply", h.typ)
	}
	// Only what this node has asked for takes its memory.
	if !l.isWaiting(h.id) {
		return skipPayload(r, h)
	}
	f, err := readPayload(r, h)
	if err != nil {
		return err
	}
	reply := l.takeWaiting(f.id)
	if reply != nil {
		reply <- f
	}
	return nil
}

func (l *link) addWaiting() (id uint64, reply chan frame) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lastID++
	reply = make(chan frame, 1)
	l.waiting[l.lastID] = reply
	return l.lastID, reply
}

func (l *link) isWaiting(id uint64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.waiting[id] != nil
}

// takeWaiting returns nil if the call has been settled.
func (l *link) takeWaiting(id uint64) chan frame {
	l.mu.Lock()
	defer l.mu.Unlock()
	reply := l.waiting[id]
	delete(l.waiting, id)
	return reply
}

func (l *link) call(ctx context.Context, kind Kind, payload []byte) ([]byte, error) {
	id, reply := l.addWaiting()
	queued := l.outbox.offer(frame{typ: frameCall, kind: kind, id: id, payload: payload})
	if queued == nil {
		l.takeWaiting(id)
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
	answered := l.takeWaiting(id) == nil
	if answered {
		return outcome(<-reply)
	}
	// ErrNotSent promises that the handler never runs, so it needs a frame of which no byte was written.
	withdrawn := l.outbox.withdraw(queued)
	if withdrawn {
		return nil, notSent(cause)
	}
	l.outbox.force(frame{typ: frameCancel, id: id})
	return nil, cause
}

func outcome(reply frame) ([]byte, error) {
	switch reply.typ {
	case frameBusy:
		return nil, ErrBusy
	case frameFailure:
		return nil, reply.reason()
	default:
		return reply.payload, nil
	}
}
