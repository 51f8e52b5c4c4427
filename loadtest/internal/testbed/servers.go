package testbed

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brocklog/brock/loadtest/internal/brockproc"
)

// Brock starts a single node or a cluster, and waits until it is ready. Each setting is a NAME=value variable.
func (b *Bed) Brock(ctx context.Context, binary string, nodes int, settings ...string) ([]*Server, error) {
	servers, err := b.startBrock(ctx, binary, nodes, settings...)
	if err != nil {
		return nil, err
	}
	for _, s := range servers {
		if err := s.Ready(ctx); err != nil {
			return nil, err
		}
	}
	return servers, nil
}

func (b *Bed) startBrock(ctx context.Context, binary string, nodes int, settings ...string) ([]*Server, error) {
	servers, err := b.reserve(nodes)
	if err != nil {
		return nil, err
	}
	peers, err := freeAddrs(nodes)
	if err != nil {
		return nil, err
	}
	secret := "BROCK_CLUSTER_SECRET=" + rand.Text() + rand.Text()
	for i, s := range servers {
		s.argv, s.env = []string{binary, "serve", "--listen", s.Addr, "--data-dir", s.Dir}, slices.Clone(settings)
		if nodes > 1 {
			s.argv = append(s.argv, "--peer-listen", peers[i], "--peers", strings.Join(peers, ","))
			s.env = append(s.env, secret)
		}
		if b.Profiled {
			if s.ProfileAddr, err = brockproc.FreeAddr(); err != nil {
				return nil, err
			}
			s.argv = append(s.argv, "--pprof-listen", s.ProfileAddr)
		}
	}
	return servers, startAll(ctx, servers...)
}

// Redis starts a server with an append-only file. Snapshots and rewrites are off: their forks would only slow it.
func (b *Bed) Redis(ctx context.Context, binary, appendfsync string) (*Server, error) {
	return b.single(ctx, func(s *Server) []string {
		host, port, _ := net.SplitHostPort(s.Addr)
		return []string{binary, "--bind", host, "--port", port, "--dir", s.Dir, "--save", "",
			"--appendonly", "yes", "--appendfsync", appendfsync, "--auto-aof-rewrite-percentage", "0"}
	})
}

// Echo starts cmd/bareecho.
func (b *Bed) Echo(ctx context.Context, binary string) (*Server, error) {
	return b.single(ctx, func(s *Server) []string { return []string{binary, s.Addr} })
}

func (b *Bed) single(ctx context.Context, argv func(*Server) []string) (*Server, error) {
	servers, err := b.reserve(1)
	if err != nil {
		return nil, err
	}
	s := servers[0]
	s.argv = argv(s)
	return s, s.Start(ctx)
}

// NATS starts JetStream servers, named by their addresses. A cluster still has to elect a leader when this returns.
func (b *Bed) NATS(ctx context.Context, binary string, nodes int, syncAlways bool) ([]*Server, error) {
	servers, err := b.reserve(nodes)
	if err != nil {
		return nil, err
	}
	routes, err := freeAddrs(nodes)
	if err != nil {
		return nil, err
	}
	sync := ""
	if syncAlways {
		sync = ", sync_interval: always"
	}
	for i, s := range servers {
		config := fmt.Sprintf("listen: %q\nserver_name: %[1]q\njetstream { store_dir: %q%s }\n", s.Addr, s.Dir, sync)
		if nodes > 1 {
			config += fmt.Sprintf("cluster { name: bench, listen: %q, routes: [\"nats://%s\"] }\n",
				routes[i], strings.Join(routes, `", "nats://`))
		}
		path := filepath.Join(s.Dir, "nats.conf")
		if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
			return nil, err
		}
		s.argv = []string{binary, "-c", path}
	}
	return servers, startAll(ctx, servers...)
}
