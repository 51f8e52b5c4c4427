package peer

import (
	"context"
	"crypto/tls"
	"fmt"
	"time"
)

const (
	dialTimeout = 2 * time.Second
	minBackoff  = 20 * time.Millisecond
	maxBackoff  = 200 * time.Millisecond
)

// dialError ends a link that was never established, and holds off the next one.
type dialError struct {
	cause   error
	at      time.Time
	backoff time.Duration
}

func (e *dialError) Error() string { return e.cause.Error() }

// runLink dials, and then writes the link's frames until it fails.
func (t *Transport) runLink(l *link, to route, lastBackoff time.Duration) {
	s, err := t.dial(l.ctx, to)
	if err != nil {
		backoff := min(max(2*lastBackoff, minBackoff), maxBackoff)
		l.fail(&dialError{cause: err, at: time.Now(), backoff: backoff})
		return
	}
	t.running.Go(func() { l.fail(l.readReplies(s)) })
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
	if isWrongSecret(err) {
		t.warnings.aboutNode(wrongSecretAdvice, to.addr, err)
		return nil, err
	}
	if err != nil {
		t.cfg.Logger.Debug("a handshake with another node failed", "peer", to.addr, "error", err)
		return nil, err
	}
	if err := t.sendHello(s, to); err != nil {
		return nil, err
	}
	return s, s.markEstablished()
}

// sendHello returns nil once the other node has welcomed this one.
func (t *Transport) sendHello(s *stream, to route) error {
	hello := frame{typ: frameHello, kind: Kind(to.lane), id: protocolVersion}
	if t.cfg.Greeting != nil {
		hello.payload = t.cfg.Greeting()
	}
	if err := s.writeNow(hello); err != nil {
		return err
	}
	reply, err := readFrame(s, maxGreetingBytes)
	if err != nil {
		return err
	}
	if reply.typ != frameWelcome {
		t.warnings.aboutNode("another node refused this one", to.addr, reply.reason())
		return fmt.Errorf("refused: %w", reply.reason())
	}
	return nil
}
