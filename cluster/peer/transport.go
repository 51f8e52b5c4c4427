package peer

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"
)

// Lane selects one of the independent connections to a node.
type Lane uint8

const (
	Control Lane = iota // heartbeats and votes
	Append              // log entries
	Request             // forwarded client requests
	Copy                // whole replicas
	laneCount
)

// Kind tells the receiver how to read a payload. It is opaque to this package.
type Kind uint8

// After either of these errors the handler certainly never ran. After any other, it may have.
var (
	ErrNotSent = errors.New("not sent")
	ErrBusy    = errors.New("the node is busy")
)

var (
	errClosed = errors.New("the transport is closed")
	errReset  = errors.New("the connection was reset")
)

// Config describes a Transport. Any callback may be nil. None may call Close, or change greeting.
type Config struct {
	Listen, Secret string
	Logger         *slog.Logger
	// Network is TCP unless it is set.
	Network Network

	// Greeting is sent by the dialler on each new connection; Admit judges it on the accepting side.
	// An error closes the connection, and its text reaches the dialler wrapped in ErrNotSent.
	Greeting func() []byte
	Admit    func(greeting []byte) error

	// OnMessage runs on the connection's reader, in order, and may block to slow the sender.
	// It may keep payload.
	OnMessage func(greeting []byte, kind Kind, payload []byte)

	// OnCall runs on a goroutine of its own, except on the Control lane, where it runs on the reader
	// and must be quick. ctx ends when the caller gives up or the connection breaks.
	// The transport keeps answer.
	OnCall func(ctx context.Context, greeting []byte, kind Kind, payload []byte) (answer []byte)

	// OnHangUp tells that an accepted Control connection ended, other than by Close. The dialler may
	// be alive, and may already have a new one.
	OnHangUp func(greeting []byte)
}

// Transport is one node's end of all its connections. It is safe for concurrent use.
type Transport struct {
	cfg      Config
	tls      *tls.Config
	listener net.Listener
	ctx      context.Context
	stop     context.CancelCauseFunc
	running  sync.WaitGroup

	unauthenticated              unauthenticatedConns
	sessions, calls, largeFrames budget
	warnings                     warnings

	mu    sync.Mutex
	links map[route]*link
}

type route struct {
	addr string
	lane Lane
}

// Listen starts accepting connections on cfg.Listen.
func Listen(cfg Config) (*Transport, error) {
	if cfg.Secret == "" {
		return nil, errors.New("the cluster secret is empty")
	}
	if cfg.Logger == nil {
		cfg.Logger = slog.New(slog.DiscardHandler)
	}
	if cfg.Network == nil {
		cfg.Network = tcp{}
	}
	config, err := tlsConfig(cfg.Secret)
	if err != nil {
		return nil, err
	}
	listener, err := cfg.Network.Listen(cfg.Listen)
	if err != nil {
		return nil, fmt.Errorf("listen for other nodes: %w", err)
	}
	t := &Transport{
		cfg:         cfg,
		tls:         config,
		listener:    listener,
		sessions:    budget{maxCount: maxSessions},
		calls:       budget{maxCount: maxCalls, maxBytes: maxCallBytes},
		largeFrames: budget{maxCount: maxSessions, maxBytes: maxLargeFrameBytes},
		warnings:    warnings{log: cfg.Logger, loggedAt: map[warning]time.Time{}},
		links:       map[route]*link{},
	}
	t.ctx, t.stop = context.WithCancelCause(context.Background())
	t.running.Go(t.accept)
	return t, nil
}

// Addr is the address that the transport listens on.
func (t *Transport) Addr() string { return t.listener.Addr().String() }

// Send queues a message and never blocks. It returns false if the message was dropped, because the
// queue is full or the node was unreachable a moment ago; true is no promise of delivery.
// It keeps payload.
func (t *Transport) Send(addr string, lane Lane, kind Kind, payload []byte) bool {
	if len(payload) > maxPayloadBytes {
		return false
	}
	l, err := t.link(route{addr, lane})
	if err != nil {
		return false
	}
	queued := l.outbox.offer(frame{typ: frameMessage, kind: kind, payload: payload})
	return queued != nil
}

// Call runs OnCall on the node at addr and returns its answer. If ctx ends before the call was
// written, the error is ErrNotSent and it never will be. Call keeps payload, even after it returns.
func (t *Transport) Call(ctx context.Context, addr string, lane Lane, kind Kind, payload []byte) ([]byte, error) {
	answer, err := t.call(ctx, route{addr, lane}, kind, payload)
	if err != nil {
		return nil, fmt.Errorf("call %s: %w", addr, err)
	}
	return answer, nil
}

func (t *Transport) call(ctx context.Context, to route, kind Kind, payload []byte) ([]byte, error) {
	if len(payload) > maxPayloadBytes {
		return nil, notSent(tooLarge(int64(len(payload)), maxPayloadBytes))
	}
	if err := ctx.Err(); err != nil {
		return nil, notSent(err)
	}
	l, err := t.link(to)
	if err != nil {
		return nil, notSent(err)
	}
	return l.call(ctx, kind, payload)
}

func notSent(cause error) error { return fmt.Errorf("%w: %w", ErrNotSent, cause) }

// link returns the live link for a route, or a new one unless the last dial failed too recently.
func (t *Transport) link(to route) (*link, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ctx.Err() != nil {
		return nil, errClosed
	}
	var backoff time.Duration
	if last := t.links[to]; last != nil {
		if last.ctx.Err() == nil {
			return last, nil
		}
		if failed, ok := errors.AsType[*dialError](context.Cause(last.ctx)); ok {
			if time.Since(failed.at) < failed.backoff {
				return nil, failed
			}
			backoff = failed.backoff
		}
	}
	l := newLink(t.ctx)
	t.links[to] = l
	t.running.Go(func() { t.runLink(l, to, backoff) })
	return l, nil
}

// Reset closes the outgoing connections to addr and fails their calls. Later use dials again.
func (t *Transport) Reset(addr string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for lane := range laneCount {
		if l := t.links[route{addr, lane}]; l != nil {
			l.fail(errReset)
			delete(t.links, route{addr, lane})
		}
	}
}

// Close ends every connection and waits for running callbacks, so the caller must first release an
// OnMessage that blocks.
func (t *Transport) Close() error {
	t.mu.Lock()
	t.stop(errClosed)
	t.mu.Unlock()
	err := t.listener.Close()
	t.running.Wait()
	if errors.Is(err, net.ErrClosed) {
		return nil
	}
	return err
}
