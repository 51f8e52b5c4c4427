package broker

import (
	"cmp"
	"context"
	"log/slog"
	"sync/atomic"

	"github.com/brocklog/brock/broker/memory"
	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/queues/push"
	"github.com/brocklog/brock/telemetry"
)

// The defaults of Config.
const (
	DefaultBufferBytes = 128 << 20
	DefaultMaxWaits    = 4096
)

// Config sets up a Broker. A zero field takes its default.
type Config struct {
	// Node is required. Its owner closes it once the listeners have stopped.
	Node   *cluster.Node
	Logger *slog.Logger
	// Telemetry, if set, counts and traces records.
	Telemetry *telemetry.Telemetry

	// AdminToken turns authentication on, and is a secret that may do everything.
	AdminToken string
	// AutoCreateTopics lets a produce create its topic, with the default settings.
	AutoCreateTopics bool
	// BufferBytes bounds what all calls hold: half for requests, half for answers.
	BufferBytes int64
	// MaxWaits bounds the long polls, streams and backups that are open.
	MaxWaits int
	// PushGuard says where a queue may push to. Give the queues' Pusher the same one.
	PushGuard push.Guard
}

// Broker is one node as its clients see it. All listeners share one, and so share its
// limits. It is safe for concurrent use.
type Broker struct {
	node      *cluster.Node
	log       *slog.Logger
	telemetry *telemetry.Telemetry

	// adminHash is empty if authentication is off.
	adminHash        string
	autoCreateTopics bool
	pushGuard        push.Guard

	requests    *memory.Budget
	answers     *memory.Budget
	waits       *waits
	batches     *sharedBatches
	backups     slots
	skewReports slots

	producerIDs producerIDs
	leaving     atomic.Bool
}

// New returns the Broker of cfg.Node.
func New(cfg Config) *Broker {
	bufferBytes := cmp.Or(cfg.BufferBytes, DefaultBufferBytes)
	b := &Broker{
		node:             cfg.Node,
		log:              cmp.Or(cfg.Logger, slog.Default()),
		telemetry:        cfg.Telemetry,
		autoCreateTopics: cfg.AutoCreateTopics,
		pushGuard:        cfg.PushGuard,
		requests:         memory.NewBudget("request bodies", bufferBytes/2),
		answers:          memory.NewBudget("answers that clients have yet to read", bufferBytes/2),
		waits:            newWaits(cmp.Or(cfg.MaxWaits, DefaultMaxWaits)),
		backups:          make(slots, maxBackups),
		skewReports:      make(slots, maxSkewReports),
	}
	b.batches = &sharedBatches{broker: b, pending: map[batchKey]*batch{}}
	if cfg.AdminToken != "" {
		b.adminHash = HashSecret(cfg.AdminToken)
	}
	return b
}

var errStopping = problem.New(problem.Unavailable, "this node is stopping; try another, or try again shortly")

// Ready returns nil if clients should be sent to this node. Otherwise it returns why not, as unavailable.
func (b *Broker) Ready(ctx context.Context) error {
	if b.leaving.Load() {
		return errStopping
	}
	err := b.node.Ready(context.WithoutCancel(ctx))
	if err == nil {
		return nil
	}
	reason := problem.From(err)
	return problem.New(problem.Unavailable, "%v", err).WithHint(reason.Hint, reason.Subject)
}

// Leave makes Ready fail from now on. Calls are still served.
func (b *Broker) Leave() { b.leaving.Store(true) }

// Stop is Leave, and also ends every wait and stream, now and from now on.
// Call it before shutting the listeners down, which would otherwise wait for those.
func (b *Broker) Stop() {
	b.Leave()
	b.waits.stop()
}

// Usage is what all calls hold at one moment.
type Usage struct {
	RequestBytes, AnswerBytes int64
	Waits                     int64
}

// Usage returns how much of each limit is in use.
func (b *Broker) Usage() Usage {
	return Usage{RequestBytes: b.requests.Used(), AnswerBytes: b.answers.Used(), Waits: b.waits.open.Load()}
}
