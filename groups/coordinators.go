package groups

import (
	"cmp"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
)

// The default bounds on what one node holds.
const (
	DefaultMaxGroups  = 10_000
	DefaultMaxMembers = 10_000
)

// Config sets up a node's coordinators. The zero value is usable.
type Config struct {
	// MaxGroups and MaxMembers count over all the group logs that the node holds.
	// Past them, a request that would add one gets overloaded.
	MaxGroups, MaxMembers int
	// FirstStrayCheck is how long a new leader waits before it aborts Kafka transactions that no coordinator knows.
	FirstStrayCheck time.Duration
	Logger          *slog.Logger
}

// Coordinators is a node's replicas of the group logs. Any goroutine may use it.
// It keeps no list of them: only the node knows when one has moved away.
type Coordinators struct {
	cfg Config
	// node is nil until the first replica is made.
	node atomic.Pointer[cluster.Node]
	// peerAnswers counts the memory of the answers that are being built for other nodes.
	peerAnswers *semaphore.Weighted
}

// New returns the coordinators of one node. Give Service to cluster.Config.Groups.
func New(cfg Config) *Coordinators {
	cfg.MaxGroups = cmp.Or(cfg.MaxGroups, DefaultMaxGroups)
	cfg.MaxMembers = cmp.Or(cfg.MaxMembers, DefaultMaxMembers)
	cfg.FirstStrayCheck = cmp.Or(cfg.FirstStrayCheck, defaultFirstStrayCheck)
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default())
	return &Coordinators{cfg: cfg, peerAnswers: semaphore.NewWeighted(maxPeerAnswerBytes)}
}

// Service makes the replica of one group log.
func (cs *Coordinators) Service(log *cluster.ServiceLog) cluster.Service {
	cs.node.Store(log.Node)
	return &coordinator{all: cs, log: log, state: newState()}
}

// replicas returns those that the node holds now.
func (cs *Coordinators) replicas() []*coordinator {
	node := cs.node.Load()
	if node == nil {
		return nil
	}
	var all []*coordinator
	for _, service := range node.Services(meta.Groups) {
		if c, ok := service.(*coordinator); ok {
			all = append(all, c)
		}
	}
	return all
}

// checkRoom refuses to add a group or a member past the node's bounds. Requests that race may overshoot by their number.
func (cs *Coordinators) checkRoom(newGroup, newMember bool) error {
	if !newGroup && !newMember {
		return nil
	}
	var groups, members int64
	for _, c := range cs.replicas() {
		groups += c.groups.Load()
		members += c.members.Load() + c.kafkaMembers.Load()
	}
	if newGroup && groups >= int64(cs.cfg.MaxGroups) {
		return problem.New(problem.Overloaded, "the node holds its limit of %d groups; delete unused ones, or raise --max-groups", cs.cfg.MaxGroups)
	}
	if newMember && members >= int64(cs.cfg.MaxMembers) {
		return problem.New(problem.Overloaded, "the node holds its limit of %d members; let unused ones leave, or raise --max-members", cs.cfg.MaxMembers)
	}
	return nil
}
