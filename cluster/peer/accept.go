package peer

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"
)

const acceptRetry = 50 * time.Millisecond

func (t *Transport) accept() {
	for {
		conn, err := t.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			t.warn("cannot accept connections from other nodes", t.Addr(), err.Error())
			time.Sleep(acceptRetry)
			continue
		}
		t.lobby.enter(conn)
		t.running.Go(func() { t.serve(conn) })
	}
}

// session is one admitted incoming connection.
type session struct {
	t        *Transport
	ctx      context.Context
	stream   *stream
	lane     Lane
	greeting []byte
	outbox   *outbox

	mu      sync.Mutex
	cancels map[uint64]context.CancelFunc
}

func (t *Transport) serve(conn net.Conn) {
	ctx, hangUp := context.WithCancel(t.ctx)
	defer hangUp()
	context.AfterFunc(ctx, func() { _ = conn.Close() })

	from, _, _ := net.SplitHostPort(conn.RemoteAddr().String())
	st, err := handshake(conn, tls.Server, t.tls)
	t.lobby.leave(conn)
	if err != nil {
		t.reportHandshake(from, err)
		return
	}
	hello, err := t.admit(st)
	if err != nil {
		t.cfg.Logger.Debug("did not admit a node", "peer", from, "error", err)
		return
	}
	s := &session{
		t: t, ctx: ctx, stream: st, lane: Lane(hello.kind), greeting: hello.payload,
		outbox: newOutbox(), cancels: map[uint64]context.CancelFunc{},
	}
	t.running.Go(func() {
		_ = s.outbox.drain(ctx, st) // the reader then fails too, and reports it
		hangUp()
		s.outbox.close()
	})
	err = s.read()
	hangUp()
	t.cfg.Logger.Debug("a connection from another node ended", "peer", from, "lane", s.lane, "error", err)
	if s.lane == Control && t.cfg.OnHangUp != nil && t.ctx.Err() == nil {
		t.cfg.OnHangUp(s.greeting)
	}
}

func (t *Transport) admit(s *stream) (hello frame, err error) {
	if hello, err = readFrame(s, maxGreetingBytes); err != nil {
		return hello, err
	}
	if err := t.judge(hello); err != nil {
		return hello, errors.Join(err, s.writeNow(frame{typ: frameRefusal, payload: []byte(err.Error())}))
	}
	if err := s.writeNow(frame{typ: frameWelcome}); err != nil {
		return hello, err
	}
	return hello, s.established()
}

func (t *Transport) judge(hello frame) error {
	switch {
	case hello.typ != frameHello:
		return errors.New("the first frame is not a greeting")
	case hello.id != protocolVersion:
		return fmt.Errorf("the caller speaks peer protocol %d and this node speaks %d: upgrade the older one",
			hello.id, protocolVersion)
	case Lane(hello.kind) >= laneCount:
		return fmt.Errorf("unknown lane %d", hello.kind)
	case t.cfg.Admit != nil:
		return t.cfg.Admit(hello.payload)
	}
	return nil
}

func (s *session) read() error {
	for s.ctx.Err() == nil {
		h, err := readHeader(s.stream, maxPayloadBytes)
		if err != nil {
			return err
		}
		if h.typ == frameCall && s.lane != Control {
			err = s.startCall(h)
		} else {
			err = s.handleInline(h)
		}
		if err != nil {
			return err
		}
	}
	return s.ctx.Err()
}

func (s *session) handleInline(h header) error {
	f, err := readPayload(s.stream, h)
	if err != nil {
		return err
	}
	switch f.typ {
	case frameMessage:
		if s.t.cfg.OnMessage != nil {
			s.t.cfg.OnMessage(s.greeting, f.kind, f.payload)
		}
	case frameCall:
		s.answer(s.ctx, f)
	case frameCancel:
		s.endCall(f.id)
	default:
		return fmt.Errorf("frame type %d is not a request", f.typ)
	}
	return nil
}

// startCall reserves room before it reads the payload, so a refused call allocates nothing.
func (s *session) startCall(h header) error {
	if !s.t.calls.acquire(h.size) {
		s.outbox.put(frame{typ: frameBusy, id: h.id})
		_, err := io.CopyN(io.Discard, s.stream, int64(h.size))
		return err
	}
	f, err := readPayload(s.stream, h)
	if err != nil {
		s.t.calls.release(h.size)
		return err
	}
	ctx, cancel := context.WithCancel(s.ctx)
	s.mu.Lock()
	s.cancels[h.id] = cancel
	s.mu.Unlock()
	s.t.running.Go(func() {
		defer s.t.calls.release(h.size)
		defer s.endCall(h.id)
		s.answer(ctx, f)
	})
	return nil
}

func (s *session) endCall(id uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cancel := s.cancels[id]; cancel != nil {
		cancel()
		delete(s.cancels, id)
	}
}

func (s *session) answer(ctx context.Context, call frame) {
	reply := frame{typ: frameAnswer, id: call.id}
	if s.t.cfg.OnCall != nil {
		reply.payload = s.t.cfg.OnCall(ctx, s.greeting, call.kind, call.payload)
	}
	if size := len(reply.payload); size > maxPayloadBytes {
		reply.typ, reply.payload = frameFailure, []byte(tooLarge(int64(size), maxPayloadBytes).Error())
	}
	if ctx.Err() == nil {
		s.outbox.put(reply)
	}
}
