package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/labstack/echo/v4"
	"golang.org/x/sync/semaphore"

	"github.com/brocklog/brock"
	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/server/api"
	"github.com/brocklog/brock/server/console"
	"github.com/brocklog/brock/server/http1"
	"github.com/brocklog/brock/telemetry"
)

// The defaults of Config.
const (
	DefaultMaxBodyBytes     = 16 << 20
	DefaultMaxConnections   = 8192
	DefaultClientTimeout    = 15 * time.Second
	DefaultIdleTimeout      = 2 * time.Minute
	DefaultSpareConnections = 1024
)

// maxHeaderBytes has room for the longest key, percent-encoded in a query.
const maxHeaderBytes = 128 << 10

// Config sets up a Server. A zero field takes its default.
type Config struct {
	// Broker is required.
	Broker  *broker.Broker
	Logger  *slog.Logger
	Version string

	// AllowHosts are the names, besides localhost and IP addresses, that a Host
	// header may hold while authentication is off. "*" allows any.
	AllowHosts []string
	// CORSOrigins are the web origins whose pages may call the API. "*" allows any.
	CORSOrigins []string
	// TLS, if set, makes Serve speak HTTPS.
	TLS *tls.Config
	// Telemetry, if set, measures requests and serves /metrics.
	Telemetry *telemetry.Telemetry

	// MaxBodyBytes bounds a request's body after decompression.
	MaxBodyBytes   int64
	MaxConnections int
	// SpareConnections are accepted beyond MaxConnections, to answer probes and to
	// tell other clients why they are refused. Any more wait in the kernel's queue.
	SpareConnections int
	// IdleTimeout is how long a connection may stay open between requests.
	IdleTimeout time.Duration
	// ClientTimeout is how long a client may stall while it sends a request.
	// It may stall twice as long while it reads an answer.
	ClientTimeout time.Duration
	// NoLeanLoop leaves every request to net/http, and none to package http1.
	NoLeanLoop bool
}

// Check refuses the settings that New would, before a node has been opened for them.
func (cfg *Config) Check() error { return checkOrigins(cfg.CORSOrigins) }

// Server serves the HTTP API of one broker. It is safe for concurrent use.
type Server struct {
	cfg    Config
	broker *broker.Broker
	log    *slog.Logger
	http   *http.Server
	// lean serves most requests that come without TLS, and leaves the others to http.
	lean *http1.Server
	// pages are the console and the reference page, by path.
	pages map[string]http.Handler

	// sockets has an element for each one that is open.
	sockets chan struct{}
	// connections counts those that are open, and each HTTP/2 request as one more.
	connections    atomic.Int64
	scrapes        *semaphore.Weighted
	refusedIngests refusalLimiter
	stopping       atomic.Bool
}

var _ api.ServerInterface = (*Server)(nil)

// New returns a Server that has yet to Serve.
func New(cfg Config) (*Server, error) {
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default())
	cfg.MaxBodyBytes = cmp.Or(cfg.MaxBodyBytes, DefaultMaxBodyBytes)
	cfg.MaxConnections = cmp.Or(cfg.MaxConnections, DefaultMaxConnections)
	cfg.SpareConnections = cmp.Or(cfg.SpareConnections, DefaultSpareConnections)
	cfg.IdleTimeout = cmp.Or(cfg.IdleTimeout, DefaultIdleTimeout)
	cfg.ClientTimeout = cmp.Or(cfg.ClientTimeout, DefaultClientTimeout)

	if err := cfg.Check(); err != nil {
		return nil, err
	}
	pages, err := console.Handlers(brock.Spec, cfg.Broker.RequiresToken())
	if err != nil {
		return nil, fmt.Errorf("load the console: %w", err)
	}
	s := &Server{cfg: cfg, broker: cfg.Broker, log: cfg.Logger, pages: pages, scrapes: semaphore.NewWeighted(maxScrapes)}
	s.sockets = make(chan struct{}, cfg.MaxConnections+cfg.SpareConnections)
	// There is no WriteTimeout, which would cut waits: each connection times its
	// own writes. ReadTimeout stops running once the body has been read.
	s.http = &http.Server{
		Handler:        s.router(),
		ReadTimeout:    cfg.ClientTimeout,
		IdleTimeout:    cfg.IdleTimeout,
		MaxHeaderBytes: maxHeaderBytes,
		ErrorLog:       slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	s.withHTTP2()
	s.lean = http1.New(s.http)
	return s, nil
}

func (s *Server) router() *echo.Echo {
	e := echo.New()
	e.Logger.SetOutput(io.Discard)
	// Outermost first. Inside withRequest, a context is a *request and an error is not yet an answer.
	s.measure(e)
	s.cors(e)
	e.Use(s.withRequest)
	e.Use(s.guard)
	api.RegisterHandlersWithOptions(routes{e}, s, api.RegisterHandlersOptions{OperationMiddlewares: operations()})
	for path := range s.pages {
		e.Match([]string{http.MethodGet, http.MethodHead}, path, s.page)
	}
	return e
}

// Serve answers on l until Shutdown, and then returns nil.
func (s *Server) Serve(l net.Listener) error {
	l = s.limit(l)
	var err error
	switch {
	case s.cfg.TLS != nil:
		config := s.cfg.TLS.Clone()
		config.NextProtos = []string{"h2", "http/1.1"}
		err = s.http.Serve(tls.NewListener(l, config))
	case s.cfg.NoLeanLoop:
		err = s.http.Serve(l)
	default:
		err = s.lean.Serve(l)
	}
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

// Shutdown stops listening, and lets the requests under way finish. When ctx ends it
// closes the connections that remain. Stop the broker first, which ends waits and streams.
func (s *Server) Shutdown(ctx context.Context) {
	s.stopping.Store(true)
	s.lean.Shutdown(ctx) // It shuts s.http down too.
}
