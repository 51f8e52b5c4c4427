package cluster

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/peer"
	"github.com/brocklog/brock/engine"
)

// Config sets up a node. Only DataDir is required.
type Config struct {
	DataDir                    string
	SegmentBytes, MinFreeBytes int64
	CleanupInterval            time.Duration
	// ScrubInterval is how often all stored data is read and checked. 0 turns that off.
	ScrubInterval time.Duration
	// MaxPartitions bounds the partition replicas on one node.
	MaxPartitions int
	// URL is where clients reach this node.
	URL string
	// Kafka is where Kafka's clients do, in the form of meta.Member.Kafka.
	Kafka string
	// Release is the version of Brock, which the node tells its peers.
	Release string

	// PeerListen, Peers and Secret make the node part of a cluster.
	PeerListen string
	Peers      []string
	Secret     string
	// PeerAddress is where other nodes reach this one. By default it is the one of Peers that leads here.
	PeerAddress string

	// Groups and Queues make the state machine of a replica of one of their service's logs.
	Groups, Queues func(*ServiceLog) Service
	// GroupBookkeeping reports whether an entry of a group log holds no records, so that it may stay on disk once it is dead.
	GroupBookkeeping func(entry []byte) bool
	Logger           *slog.Logger

	// Network and BeforeSync are for simulations. Network replaces TCP between nodes. BeforeSync stands for a slow
	// disk: the loop calls it, with no lock held, after sending what may precede a commit and before writing that commit.
	Network    peer.Network
	BeforeSync func()
}

func (c Config) withDefaults() Config {
	c.Logger = cmp.Or(c.Logger, slog.Default())
	c.CleanupInterval = cmp.Or(c.CleanupInterval, 10*time.Second)
	c.MaxPartitions = cmp.Or(c.MaxPartitions, 10_000)
	return c
}

func (c *Config) engineOptions() engine.Options {
	return engine.Options{
		Dir:           c.DataDir,
		SegmentBytes:  c.SegmentBytes,
		MinFreeBytes:  c.MinFreeBytes,
		ScrubInterval: c.ScrubInterval,
		Bookkeeping:   c.bookkeeping,
		Logger:        c.Logger,
	}
}

func (c *Config) bookkeeping(log uint64, entry []byte) bool {
	s, _, _ := meta.ServiceOf(meta.LogName(log))
	return s == meta.Groups && c.GroupBookkeeping != nil && c.GroupBookkeeping(entry)
}

// serviceMaker returns what makes the state machines of a service's logs, or nil.
func (c *Config) serviceMaker(s meta.Service) func(*ServiceLog) Service {
	switch s {
	case meta.Groups:
		return c.Groups
	case meta.Queues:
		return c.Queues
	}
	return nil
}

// clustered reports whether the node talks to other nodes.
func (c *Config) clustered() bool { return len(c.Peers) > 0 }
