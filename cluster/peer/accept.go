package peer

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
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
			t.warnings.aboutAnyone("cannot accept connections from other nodes", t.Addr(), err)
			time.Sleep(acceptRetry)
			continue
		}
		t.unauthenticated.add(conn)
		t.running.Go(func() { t.serve(conn) })
	}
}

// serve takes an incoming connection from its handshake to its end.
func (t *Transport) serve(conn net.Conn) {
	ctx, hangUp := context.WithCancel(t.ctx)
	defer hangUp()
	context.AfterFunc(ctx, func() { _ = conn.Close() })

	from, _, _ := net.SplitHostPort(conn.RemoteAddr().String())
	stream, err := handshake(conn, tls.Server, t.tls)
	t.unauthenticated.remove(conn)
	if isWrongSecret(err) {
		t.warnings.aboutAnyone(wrongSecretAdvice, from, err)
		return
	}
	if err != nil {
		t.cfg.Logger.Debug("a handshake with another node failed", "peer", from, "error", err)
		return
	}

	admitted := t.sessions.acquire(0)
	if !admitted {
		t.warnings.aboutAnyone("refused a connection from another node", from, errTooManySessions)
		return
	}
	defer t.sessions.release(0)
	hello, err := t.answerHello(stream)
	if err != nil {
		t.cfg.Logger.Debug("did not admit a node", "peer", from, "error", err)
		return
	}

	s := newSession(t, hello)
	t.running.Go(func() {
		_ = s.outbox.drain(ctx, stream) // the reader then fails too, and reports it
		hangUp()
		s.outbox.close()
	})
	err = s.serve(ctx, stream)
	hangUp()
	t.cfg.Logger.Debug("a connection from another node ended", "peer", from, "lane", s.lane, "error", err)
	if s.lane == Control && t.cfg.OnHangUp != nil && t.ctx.Err() == nil {
		t.cfg.OnHangUp(s.greeting)
	}
}

// answerHello reads the dialler's first frame, and welcomes or refuses it.
func (t *Transport) answerHello(s *stream) (hello frame, err error) {
	hello, err = readFrame(s, maxGreetingBytes)
	if err != nil {
		return hello, err
	}
	if refusal := t.checkHello(hello); refusal != nil {
		err = s.writeNow(frame{typ: frameRefusal, payload: []byte(refusal.Error())})
		return hello, errors.Join(refusal, err)
	}
	if err := s.writeNow(frame{typ: frameWelcome}); err != nil {
		return hello, err
	}
	return hello, s.markEstablished()
}

func (t *Transport) checkHello(hello frame) error {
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
