// Package testbed starts the servers that load tests run against: Brock, its peers and a bare Echo handler, each on a
// free loopback port with a directory of its own. It owns their flags, and removes them afterwards.
package testbed

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/brocklog/brock/loadtest/internal/brockproc"
)

const startPatience = time.Minute

// Bed holds servers that end together. It is not safe for concurrent use.
type Bed struct {
	// Dir is removed by Close.
	Dir string
	// Profiled gives each Brock server that starts from now on a ProfileAddr.
	Profiled bool
	servers  []*Server
}

// Running returns the servers whose processes have not exited.
func (b *Bed) Running() (running []*Server) {
	for _, s := range b.servers {
		if s.Process == nil {
			continue
		}
		select {
		case <-s.Done():
		default:
			running = append(running, s)
		}
	}
	return running
}

// New makes a bed in a new directory under parent.
func New(parent string) (*Bed, error) {
	dir, err := os.MkdirTemp(parent, "bed-")
	return &Bed{Dir: dir}, err
}

// Close kills the servers and removes their files.
func (b *Bed) Close() error {
	for _, s := range b.servers {
		if s.Process != nil {
			s.Kill()
		}
	}
	return os.RemoveAll(b.Dir)
}

// Logs returns the end of each server's output, to explain a failure.
func (b *Bed) Logs() (text string) {
	for _, s := range b.servers {
		if log, _ := os.ReadFile(s.log); len(log) > 0 {
			text += fmt.Sprintf("\n--- %s on %s:\n%s", filepath.Base(s.argv[0]), s.Addr, log[max(0, len(log)-1500):])
		}
	}
	return text
}

// Server is a program that can be started again on the same address and directory.
type Server struct {
	*brockproc.Process
	Addr, Dir string
	// ProfileAddr, unless empty, serves /debug/pprof/.
	ProfileAddr string
	// TLS and AdminToken are what a client needs, if the server asks for them.
	TLS        *tls.Config
	AdminToken string
	argv, env  []string
	log        string
}

// reserve gives each of n new servers its address and directory.
func (b *Bed) reserve(n int) ([]*Server, error) {
	servers := make([]*Server, n)
	for i := range servers {
		addr, err := brockproc.FreeAddr()
		if err != nil {
			return nil, err
		}
		dir := filepath.Join(b.Dir, fmt.Sprint(len(b.servers)))
		if err := os.Mkdir(dir, 0o700); err != nil {
			return nil, err
		}
		servers[i] = &Server{Addr: addr, Dir: dir, log: dir + ".log"}
		b.servers = append(b.servers, servers[i])
	}
	return servers, nil
}

func freeAddrs(n int) (addrs []string, err error) {
	addrs = make([]string, n)
	for i := range addrs {
		if addrs[i], err = brockproc.FreeAddr(); err != nil {
			return nil, err
		}
	}
	return addrs, nil
}

// URL is the base of an HTTP server's routes.
func (s *Server) URL() string { return "http://" + s.Addr }

// Start runs the program, and returns once it accepts connections. It must not be running.
func (s *Server) Start(ctx context.Context) error { return startAll(ctx, s) }

func startAll(ctx context.Context, servers ...*Server) (err error) {
	for _, s := range servers {
		if s.Process, err = brockproc.Start(s.log, s.argv, s.env...); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, startPatience)
	defer cancel()
	for _, s := range servers {
		if err := s.waitListening(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) waitListening(ctx context.Context) error {
	for {
		if conn, err := net.Dial("tcp", s.Addr); err == nil {
			return conn.Close()
		}
		select {
		case <-s.Done():
			return fmt.Errorf("%s exited at its start", s.argv[0])
		case <-ctx.Done():
			return fmt.Errorf("wait for %s to listen: %w", s.argv[0], ctx.Err())
		case <-time.After(2 * time.Millisecond):
		}
	}
}

// Ready waits until a Brock server can serve.
func (s *Server) Ready(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startPatience)
	defer cancel()
	if s.TLS != nil {
		return s.WaitReadyTLS(ctx, "https://"+s.Addr, s.TLS)
	}
	return s.WaitReady(ctx, s.URL())
}
