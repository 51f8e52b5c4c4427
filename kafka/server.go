package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/telemetry"
)

const (
	defaultClientTimeout = 30 * time.Second
	// idleTimeout is Kafka's. Its clients close their own idle connections a little sooner.
	idleTimeout = 10 * time.Minute
	// acceptPause is the time between tries while the system cannot give a connection.
	acceptPause = 100 * time.Millisecond
)

// Config sets up a Server. Only Broker is required.
type Config struct {
	Broker    *broker.Broker
	Logger    *slog.Logger
	Telemetry *telemetry.Telemetry
	TLS       *tls.Config
	// Admit counts a new connection against the node's limit, until release is called. Without it there is no limit.
	Admit func() (release func(), ok bool)
	// MaxRequestBytes bounds a batch, before and after decompression, and about how much is taken of one produce.
	MaxRequestBytes int64
	// ClientTimeout is how long a client may take to send a request, or to sign in. It may stall for twice that within an answer.
	ClientTimeout time.Duration
}

// Server answers Kafka's clients. It is safe for concurrent use.
type Server struct {
	cfg    Config
	broker *broker.Broker
	log    *slog.Logger

	// stopping ends when Shutdown begins, and stopped when it has run out of time.
	stopping, stopped context.Context
	stop, abandon     context.CancelFunc

	// mu orders additions to running and listeners before Shutdown.
	mu        sync.Mutex
	running   sync.WaitGroup
	listeners []net.Listener
}

// New returns a Server that listens nowhere yet.
func New(cfg Config) *Server {
	cfg.MaxRequestBytes = cmp.Or(cfg.MaxRequestBytes, record.MaxRequestBytes)
	cfg.ClientTimeout = cmp.Or(cfg.ClientTimeout, defaultClientTimeout)
	if cfg.Admit == nil {
		cfg.Admit = func() (func(), bool) { return func() {}, true }
	}
	s := &Server{cfg: cfg, broker: cfg.Broker, log: cmp.Or(cfg.Logger, slog.Default())}
	s.stopping, s.stop = context.WithCancel(context.Background())
	s.stopped, s.abandon = context.WithCancel(context.Background())
	return s
}

// Serve answers on l until Shutdown, and then returns nil. A node can listen on several networks, such as
// inside and outside a container. network counts them from 0, and picks the address that is given for each node.
func (s *Server) Serve(l net.Listener, network int) error {
	s.mu.Lock()
	s.listeners = append(s.listeners, l)
	stopping := s.stopping.Err() != nil
	s.mu.Unlock()
	if stopping {
		return l.Close()
	}
	for {
		socket, err := l.Accept()
		switch {
		case err == nil:
			s.start(socket, network)
		case s.stopping.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return err
		default:
			time.Sleep(acceptPause)
		}
	}
}

// start serves a new connection, or closes it if the node is full or stopping.
func (s *Server) start(socket net.Conn, network int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopping.Err() != nil {
		_ = socket.Close()
		return
	}
	release, admitted := s.cfg.Admit()
	if !admitted {
		_ = socket.Close()
		return
	}
	s.running.Go(func() {
		defer release()
		s.newConn(socket, network).serve()
	})
}

// Shutdown stops listening, and answers the requests that have been read. When ctx ends
// it closes the connections that remain. Stop the broker first, which ends waits.
func (s *Server) Shutdown(ctx context.Context) {
	s.mu.Lock()
	s.stop()
	for _, l := range s.listeners {
		_ = l.Close()
	}
	s.mu.Unlock()
	defer s.abandon()

	drained := make(chan struct{})
	go func() {
		s.running.Wait()
		close(drained)
	}()
	select {
	case <-drained:
	case <-ctx.Done():
	}
}
