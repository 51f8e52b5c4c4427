package groups

import (
	"context"
	"log/slog"

	"github.com/brocklog/brock/cluster"
)

// The default bounds on what a cluster holds.
const (
	DefaultMaxGroups  = 10_000
	DefaultMaxMembers = 10_000
)

// Config sets up a node's coordinators. The zero value is usable.
type Config struct {
	MaxGroups, MaxMembers int
	Logger                *slog.Logger
}

// Coordinators is a node's replicas of the group logs.
type Coordinators struct{ cfg Config }

// New returns the coordinators of one node. Give Service to cluster.Config.Groups.
func New(cfg Config) *Coordinators { return &Coordinators{cfg} }

// Service makes the replica of one group log.
func (cs *Coordinators) Service(*cluster.GroupLog) cluster.Service { return idle{} }

type idle struct{}

func (idle) Apply(uint64, []byte) any                       { return nil }
func (idle) Snapshot() []byte                               { return nil }
func (idle) Restore([]byte) error                           { return nil }
func (idle) Lead(context.Context)                           {}
func (idle) Handle(context.Context, []byte) ([]byte, error) { return nil, cluster.ErrNotLeader }

// GroupStats is one group's figures for metrics.
type GroupStats struct {
	Name    string
	Members int
	// Rebalances counts the changes of assignment since the group was created.
	Rebalances int64
	// Lag is in records, by topic name.
	Lag map[string]int64
}

// Stats covers the groups that this node coordinates, sorted by name.
func (cs *Coordinators) Stats(context.Context) []GroupStats { return nil }
