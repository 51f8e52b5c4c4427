package main

import (
	"fmt"
	"log/slog"
	"math"
	"syscall"

	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/server"
)

const (
	// ownFiles are for the engine and the process itself, whatever the load.
	ownFiles = engine.MaxFiles + 32
	// peerFiles are for the connections to other nodes, and from those that have yet to prove the secret.
	peerFiles = 320
	// minClientFiles is the fewest that clients can do with.
	minClientFiles = 128
)

// filePlan shares out the process's limit on open files, so that no crowd of clients can take one that a write needs.
type filePlan struct {
	limit, wanted int
	// The rest are set only if limit is below wanted.
	connections, spareConnections int
}

// openFileLimit returns the soft limit, which Go has already raised as far as it can.
func openFileLimit() int {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return math.MaxInt32
	}
	return int(min(limit.Cur, math.MaxInt32))
}

func fitFiles(limit, connections int, clustered bool) (filePlan, error) {
	reserved := ownFiles
	if clustered {
		reserved += peerFiles
	}
	plan := filePlan{limit: limit, wanted: reserved + connections + server.DefaultSpareConnections}
	if !plan.tight() {
		return plan, nil
	}
	sockets := limit - reserved
	if sockets < minClientFiles {
		return plan, fmt.Errorf("this process may open %d files, and Brock needs at least %d; raise the limit to %d, with ulimit -n or systemd's LimitNOFILE",
			limit, reserved+minClientFiles, plan.wanted)
	}
	plan.spareConnections = min(sockets/8, server.DefaultSpareConnections)
	plan.connections = min(sockets-plan.spareConnections, connections)
	return plan, nil
}

func (p filePlan) tight() bool { return p.limit < p.wanted }

func (p filePlan) apply(o *serveOptions) {
	if !p.tight() {
		return
	}
	if p.connections < o.http.MaxConnections {
		// Long polls must leave some connections to producers.
		o.broker.MaxWaits = min(o.broker.MaxWaits, p.connections/4*3)
	}
	o.http.MaxConnections = p.connections
	o.http.SpareConnections = p.spareConnections
}

func (p filePlan) announce(log *slog.Logger, o *serveOptions) {
	if !p.tight() {
		return
	}
	log.Warn("the limit on open files is low, so these limits are fitted to it; raise it with ulimit -n or systemd's LimitNOFILE",
		"file_limit", p.limit, "wanted", p.wanted,
		"max_connections", p.connections, "max_waits", o.broker.MaxWaits)
}
