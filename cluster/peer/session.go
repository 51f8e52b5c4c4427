package peer

import (
	"context"
	"fmt"
	"io"
	"sync"
)

// session serves the messages and calls of one admitted incoming connection.
//  1. One goroutine reads the connection, so messages are handled in order.
//  2. A payload is allocated only once it has room in a budget, or if it is small.
//  3. cancels has an entry for each call that runs on a goroutine of its own, and no other.
type session struct {
	transport *Transport
	lane      Lane
	greeting  []byte
	outbox    *outbox

	mu      sync.Mutex
	cancels map[uint64]context.CancelFunc
}

func newSession(t *Transport, hello frame) *session {
	return &session{
		transport: t,
		lane:      Lane(hello.kind),
		greeting:  hello.payload,
		outbox:    newOutbox(),
		cancels:   map[uint64]context.CancelFunc{},
	}
}

// serve returns when ctx ends, the connection breaks, or the peer breaks the protocol.
func (s *session) serve(ctx context.Context, r io.Reader) error {
	for ctx.Err() == nil {
		h, err := readHeader(r, maxPayloadBytes)
		if err != nil {
			return err
		}
		switch {
		case h.typ == frameCall && s.lane != Control:
			err = s.startCall(ctx, r, h)
		case h.typ == frameCall, h.typ == frameMessage:
			err = s.handleInline(ctx, r, h)
		case h.typ == frameCancel:
			s.cancelCall(h.id)
			err = skipPayload(r, h)
		default:
			err = fmt.Errorf("frame type %d is not a request", h.typ)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// handleInline runs the callback on the reader.
func (s *session) handleInline(ctx context.Context, r io.Reader, h header) error {
	// Heartbeats and votes are small, and must get through however busy the node is.
	if h.size > smallFrameBytes {
		fits := s.transport.largeFrames.acquire(h.size)
		if !fits {
			return s.refuse(r, h)
		}
		defer s.transport.largeFrames.release(h.size)
	}
	f, err := readPayload(r, h)
	if err != nil {
		return err
	}
	if f.typ == frameCall {
		s.answer(ctx, f)
	} else if onMessage := s.transport.cfg.OnMessage; onMessage != nil {
		onMessage(s.greeting, f.kind, f.payload)
	}
	return nil
}

// refuse drops a frame for which there is no room, and tells a caller so.
func (s *session) refuse(r io.Reader, h header) error {
	if h.typ == frameCall {
		s.outbox.put(frame{typ: frameBusy, id: h.id})
	}
	return skipPayload(r, h)
}

// startCall runs the callback on a goroutine of its own.
func (s *session) startCall(ctx context.Context, r io.Reader, h header) error {
	calls := &s.transport.calls
	fits := calls.acquire(h.size)
	if !fits {
		return s.refuse(r, h)
	}
	f, err := readPayload(r, h)
	if err == nil {
		ctx, err = s.beginCall(ctx, h.id)
	}
	if err != nil {
		calls.release(h.size)
		return err
	}
	s.transport.running.Go(func() {
		defer calls.release(h.size)
		defer s.endCall(h.id)
		s.answer(ctx, f)
	})
	return nil
}

func (s *session) beginCall(ctx context.Context, id uint64) (context.Context, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cancels[id] != nil {
		return nil, fmt.Errorf("call %d is already running", id)
	}
	ctx, cancel := context.WithCancel(ctx)
	s.cancels[id] = cancel
	return ctx, nil
}

// cancelCall does nothing to a call that has ended.
func (s *session) cancelCall(id uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cancel := s.cancels[id]; cancel != nil {
		cancel()
	}
}

func (s *session) endCall(id uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cancels[id]()
	delete(s.cancels, id)
}

func (s *session) answer(ctx context.Context, call frame) {
	reply := frame{typ: frameAnswer, id: call.id}
	if onCall := s.transport.cfg.OnCall; onCall != nil {
		reply.payload = onCall(ctx, s.greeting, call.kind, call.payload)
	}
	if size := len(reply.payload); size > maxPayloadBytes {
		reply.typ = frameFailure
		reply.payload = []byte(tooLarge(int64(size), maxPayloadBytes).Error())
	}
	if ctx.Err() == nil {
		s.outbox.put(reply)
	}
}
