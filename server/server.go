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

	"github.com/brocklog/brock"
	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/server/api"
	"github.com/brocklog/brock/server/console"
	"github.com/brocklog/brock/server/http1"
	"github.com/brocklog/brock/telemetry"
)

// The defaults of Config.
const (
	DefaultMaxBodyBytes     = 16 << 20
	DefaultBufferBytes      = 128 << 20
	DefaultMaxWaits         = 4096
	DefaultMaxConnections   = 8192
	DefaultClientTimeout    = 15 * time.Second
	DefaultIdleTimeout      = 2 * time.Minute
	DefaultSpareConnections = 1024
)

// maxHeaderBytes has room for the longest key, percent-encoded in a query.
const maxHeaderBytes = 128 << 10

// Config sets up a Server. A zero field takes its default.
type Config struct {
	Node    *cluster.Node
	Logger  *slog.Logger
	Version string

	// AutoCreateTopics lets a produce create its topic, with the default settings.
	AutoCreateTopics bool
	// AdminToken turns authentication on.
	AdminToken string
	// AllowHosts are the names, besides localhost and IP addresses, that a Host
	// header may hold while there is no AdminToken. "*" allows any.
	AllowHosts []string
	// CORSOrigins are the web origins whose pages may call the API. "*" allows any.
	CORSOrigins []string
	// TLS, if set, makes Serve speak HTTPS.
	TLS *tls.Config
	// Telemetry, if set, measures requests and serves /metrics.
	Telemetry *telemetry.Telemetry

	// MaxBodyBytes bounds a request's body after decompression.
	MaxBodyBytes int64
	// BufferBytes bounds what all requests in flight hold: half for bodies, half for answers.
	BufferBytes int64
	// MaxWaits bounds the long polls and event streams that are open.
	MaxWaits       int
	MaxConnections int
	// SpareConnections are accepted beyond MaxConnections, to answer probes and to
	// tell other clients why they are refused. Any more wait in the kernel's queue.
	SpareConnections int
	// IdleTimeout is how long a connection may stay open between requests.
	IdleTimeout time.Duration
	// ClientTimeout is how long a client may stall while it sends a request.
	// It may stall twice as long while it reads an answer.
	ClientTimeout time.Duration
}

// Check refuses the settings that New would, before a node has been opened for them.
func (cfg *Config) Check() error { return checkOrigins(cfg.CORSOrigins) }

// Server serves the API of one node.
type Server struct {
	cfg  Config
	node *cluster.Node
	log  *slog.Logger
	http *http.Server
	// front serves most requests that come without TLS, and leaves the others to http.
	front *http1.Server
	// pages are the console and the reference page, by path.
	pages map[string]http.Handler

	bodies, answers    *budget
	waits, connections atomic.Int64
	batches            sharedBatches
	refusedIngests     refusalLimiter

	adminHash                     string
	backups, skewReports, scrapes turns

	// leaving fails the readiness check; stopping ends waits and streams.
	leaving  atomic.Bool
	stopping context.Context
	stop     context.CancelFunc
}

var _ api.ServerInterface = (*Server)(nil)

// New returns a Server for cfg.Node, which the caller closes after Shutdown.
func New(cfg Config) (*Server, error) {
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default())
	cfg.MaxBodyBytes = cmp.Or(cfg.MaxBodyBytes, DefaultMaxBodyBytes)
	cfg.BufferBytes = cmp.Or(cfg.BufferBytes, DefaultBufferBytes)
	cfg.MaxWaits = cmp.Or(cfg.MaxWaits, DefaultMaxWaits)
	cfg.MaxConnections = cmp.Or(cfg.MaxConnections, DefaultMaxConnections)
	cfg.SpareConnections = cmp.Or(cfg.SpareConnections, DefaultSpareConnections)
	cfg.IdleTimeout = cmp.Or(cfg.IdleTimeout, DefaultIdleTimeout)
	cfg.ClientTimeout = cmp.Or(cfg.ClientTimeout, DefaultClientTimeout)

	if err := cfg.Check(); err != nil {
		return nil, err
	}
	pages, err := console.Handlers(brock.Spec, cfg.AdminToken != "")
	if err != nil {
		return nil, fmt.Errorf("load the console: %w", err)
	}
	s := &Server{
		cfg: cfg, node: cfg.Node, log: cfg.Logger, pages: pages,
		bodies:  newBudget("request bodies", cfg.BufferBytes/2),
		answers: newBudget("answers that clients have yet to read", cfg.BufferBytes/2),
	}
	s.adminHash = hashSecret(cfg.AdminToken)
	s.backups = make(turns, turnsAtOnce)
	s.skewReports = make(turns, turnsAtOnce)
	s.scrapes = make(turns, scrapesAtOnce)
	s.stopping, s.stop = context.WithCancel(context.Background())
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
	s.front = http1.New(s.http)
	return s, nil
}

func (s *Server) router() *echo.Echo {
	e := echo.New()
	e.Logger.SetOutput(io.Discard)
	// Outermost first. Inside own, a context is a *request and an error is not yet an answer.
	s.measure(e)
	s.cors(e)
	e.Use(s.own)
	e.Use(s.guard)
	api.RegisterHandlersWithOptions(routes{e}, s, api.RegisterHandlersOptions{OperationMiddlewares: s.operations()})
	for path := range s.pages {
		e.Match([]string{http.MethodGet, http.MethodHead}, path, s.page)
	}
	return e
}

// Serve answers on l until Shutdown, and then returns nil.
func (s *Server) Serve(l net.Listener) error {
	l, serve := s.limit(l), s.front.Serve
	if s.cfg.TLS != nil {
		config := s.cfg.TLS.Clone()
		config.NextProtos = []string{"h2", "http/1.1"}
		l, serve = tls.NewListener(l, config), s.http.Serve
	}
	if err := serve(l); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Leave fails the readiness check from now on. Other requests are still served.
func (s *Server) Leave() { s.leaving.Store(true) }

// Shutdown stops listening, ends waits and streams, and lets the other requests
// finish. When ctx ends it closes the connections that remain.
func (s *Server) Shutdown(ctx context.Context) {
	s.Leave()
	s.stop()
	s.front.Shutdown(ctx)
}
