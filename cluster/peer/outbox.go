package peer

import (
	"container/list"
	"context"
	"sync"
)

const (
	maxQueuedBytes = 64 << 20
	// frameOverheadBytes is charged for every queued frame, so that empty ones are bounded too.
	frameOverheadBytes = 128
)

// outbox queues the frames of one connection. It holds at most maxQueuedBytes, or a single frame of
// any size, apart from those added by force.
type outbox struct {
	mu     sync.Mutex
	frames list.List // of *queued
	bytes  int
	closed bool
	room   sync.Cond
	wake   chan struct{}
}

// queued is a frame in an outbox, and the handle by which to withdraw it.
type queued struct {
	frame
	element *list.Element // nil once taken or withdrawn
}

func newOutbox() *outbox {
	o := &outbox{wake: make(chan struct{}, 1)}
	o.room.L = &o.mu
	return o
}

func cost(f frame) int { return len(f.payload) + frameOverheadBytes }

func (o *outbox) fits(f frame) bool { return o.bytes == 0 || o.bytes+cost(f) <= maxQueuedBytes }

// offer returns nil if the outbox is full or closed.
func (o *outbox) offer(f frame) *queued {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.fits(f) {
		return nil
	}
	return o.push(f)
}

// put waits for room, which the write deadline bounds.
func (o *outbox) put(f frame) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for !o.closed && !o.fits(f) {
		o.room.Wait()
	}
	o.push(f)
}

// force is for cancellations, of which there is at most one for each call already written.
func (o *outbox) force(f frame) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.push(f)
}

func (o *outbox) push(f frame) *queued {
	if o.closed {
		return nil
	}
	q := &queued{frame: f}
	q.element = o.frames.PushBack(q)
	o.bytes += cost(f)
	select {
	case o.wake <- struct{}{}:
	default:
	}
	return q
}

// withdraw reports whether q was still waiting. If so, no byte of it will ever be written.
func (o *outbox) withdraw(q *queued) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if q.element == nil {
		return false
	}
	o.remove(q)
	return true
}

func (o *outbox) take() (frame, bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed || o.frames.Len() == 0 {
		return frame{}, false
	}
	q := o.frames.Front().Value.(*queued)
	o.remove(q)
	return q.frame, true
}

func (o *outbox) remove(q *queued) {
	o.frames.Remove(q.element)
	q.element = nil
	o.bytes -= cost(q.frame)
	o.room.Broadcast()
}

// close drops the waiting frames. They can still be withdrawn, which is how a call learns its fate.
func (o *outbox) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	for o.frames.Len() > 0 {
		o.frames.Remove(o.frames.Front())
	}
	o.room.Broadcast()
}

// drain writes frames to s until ctx ends or a write fails, and flushes whenever it has caught up.
func (o *outbox) drain(ctx context.Context, s *stream) error {
	for {
		f, ok := o.take()
		if ok {
			if err := s.write(f); err != nil {
				return err
			}
			continue
		}
		if err := s.flush(); err != nil {
			return err
		}
		select {
		case <-o.wake:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
