package replica

import (
	"context"
	"slices"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"

	"github.com/brocklog/brock/cluster/meta"
)

// surveyTimeout bounds the wait for the loop's figures. A loop that does not answer is not replicating either.
const surveyTimeout = time.Second

// InSync returns, for each of the replicas that leads, the nodes whose copies keep up. An element of replicas may be nil.
func (h *Host) InSync(ctx context.Context, replicas []*Replica) [][]meta.NodeID {
	nodes := make([][]meta.NodeID, len(replicas))
	anyShared := false
	for i, r := range replicas {
		if r != nil {
			nodes[i] = []meta.NodeID{h.shared.self()}
			anyShared = anyShared || !r.Alone()
		}
	}
	if !anyShared {
		return nodes
	}
	h.survey(ctx, func(l *loop) {
		for i, r := range replicas {
			if r != nil && r.leader != nil {
				nodes[i] = l.inSync(r)
			}
		}
	})
	return nodes
}

// Activity counts the logs that are being ticked, and those that this node leads with a copy out of sync.
func (h *Host) Activity(ctx context.Context) (awake, underReplicated int) {
	h.survey(ctx, func(l *loop) {
		awake = len(l.awake)
		for _, r := range l.replicas.all() {
			if r.leader != nil && len(l.inSync(r)) < len(r.placement.Replicas) {
				underReplicated++
			}
		}
	})
	return awake, underReplicated
}

func (h *Host) survey(ctx context.Context, look func(*loop)) {
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	_ = h.inLoop(ctx, func(l *loop) error {
		look(l)
		return nil
	})
}

func (l *loop) inSync(r *Replica) (nodes []meta.NodeID) {
	for _, m := range l.members(r) {
		if m.voter && m.inSync && slices.Contains(r.placement.Replicas, m.id) {
			nodes = append(nodes, m.id.Node())
		}
	}
	return nodes
}

// Instrumentation is the scope of the cluster's metrics and spans.
const Instrumentation = "github.com/brocklog/brock/cluster"

type meters struct {
	syncSeconds metric.Float64Histogram
	commitBytes metric.Int64Histogram
}

// newMeters ignores errors, which come only from an invalid name and still leave a usable instrument.
func newMeters() (m meters) {
	meter := otel.Meter(Instrumentation)
	m.syncSeconds, _ = meter.Float64Histogram("brock.sync.duration", metric.WithUnit("s"),
		metric.WithDescription("Time to write and sync one commit, which all waiting writes share."))
	m.commitBytes, _ = meter.Int64Histogram("brock.commit.size", metric.WithUnit("By"), metric.WithDescription("Entries in one commit."))
	return m
}

func (m meters) committed(took time.Duration, bytes int64) {
	m.syncSeconds.Record(context.Background(), took.Seconds())
	m.commitBytes.Record(context.Background(), bytes)
}
