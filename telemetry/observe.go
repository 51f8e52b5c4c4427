package telemetry

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/skew"
	"github.com/brocklog/brock/groups"
)

// askTimeout bounds a collection's wait for other nodes. What they do not answer in time is left out.
const askTimeout = 2 * time.Second

// Observe reports the state of the node, its groups and its queues at each collection. Call it before serving.
// In a cluster exactly one node reports each partition, topic skew, group and queue.
func (t *Telemetry) Observe(node *cluster.Node, coordinator *groups.Coordinators) error {
	if t == nil {
		return nil
	}
	t.topics.metadata = node.Metadata
	return errors.Join(t.observeFlows(), observeNode(t.meter, node), observeGroups(t.meter, coordinator), observeQueues(t.meter, node),
		observeTransactions(t.meter, coordinator))
}

// instruments makes the observable instruments of one callback.
type instruments struct {
	meter metric.Meter
	all   []metric.Observable
	err   error
}

func (s *instruments) keep(instrument metric.Observable, err error) {
	s.all, s.err = append(s.all, instrument), errors.Join(s.err, err)
}

func (s *instruments) gauge(name, unit, description string) metric.Int64Observable {
	g, err := s.meter.Int64ObservableGauge(name, metric.WithUnit(unit), metric.WithDescription(description))
	s.keep(g, err)
	return g
}

func (s *instruments) counter(name, unit, description string) metric.Int64Observable {
	c, err := s.meter.Int64ObservableCounter(name, metric.WithUnit(unit), metric.WithDescription(description))
	s.keep(c, err)
	return c
}

func (s *instruments) observe(callback func(context.Context, metric.Observer)) error {
	_, err := s.meter.RegisterCallback(func(ctx context.Context, o metric.Observer) error {
		ctx, cancel := context.WithTimeout(ctx, askTimeout)
		defer cancel()
		callback(ctx, o)
		return nil
	}, s.all...)
	return errors.Join(s.err, err)
}

func ofTopic(name string) attribute.KeyValue { return attribute.String("topic", name) }

func (t *Telemetry) observeFlows() error {
	s := instruments{meter: t.meter}
	recordsIn := s.counter("brock.produced.records", "{record}", "Records stored through this node.")
	bytesIn := s.counter("brock.produced", "By", "Keys, values and headers stored through this node.")
	recordsOut := s.counter("brock.fetched.records", "{record}", "Records given out by this node.")
	bytesOut := s.counter("brock.fetched", "By", "Keys, values and headers given out by this node.")
	return s.observe(func(_ context.Context, o metric.Observer) {
		t.topics.each(func(topic string, f *topicFlows) {
			labels := metric.WithAttributes(ofTopic(topic))
			o.ObserveInt64(recordsIn, f.in.records.Load(), labels)
			o.ObserveInt64(bytesIn, f.in.bytes.Load(), labels)
			o.ObserveInt64(recordsOut, f.out.records.Load(), labels)
			o.ObserveInt64(bytesOut, f.out.bytes.Load(), labels)
		})
	})
}

func observeNode(meter metric.Meter, node *cluster.Node) error {
	s := instruments{meter: meter}
	used := s.gauge("brock.disk.used", "By", "Disk that the node's segments take.")
	free := s.gauge("brock.disk.free", "By", "Free space on the data directory's file system.")
	reclaimed := s.counter("brock.disk.reclaimed", "By", "Disk given back by retention and compaction.")
	segments := s.gauge("brock.segments", "{segment}", "Segments on this node.")
	damaged := s.gauge("brock.replicas.damaged", "{replica}", "Replicas on this node with damaged data.")
	scrubbed := s.counter("brock.scrub.read", "By", "Stored data that the background scrub has checked.")
	scrubFindings := s.counter("brock.scrub.findings", "{finding}", "Damaged segments and files that the scrub has met.")
	scrubAge := s.gauge("brock.scrub.age", "s", "Time since the scrub's last whole pass began.")
	scrubOverdue := s.gauge("brock.scrub.overdue", "", "1 if that is over twice --scrub-interval.")
	erasures := s.gauge("brock.erasures.pending", "{erasure}", "Erasures, counted for each partition, whose records may still be on this node's disk.")
	erasureAge := s.gauge("brock.erasures.oldest", "s", "The age of the oldest of those.")
	elections := s.counter("brock.elections", "{election}", "Leader elections on this node.")
	lagging := s.gauge("brock.partitions.under_replicated", "{partition}", "Partitions led by this node with a replica out of sync.")
	leaderless := s.gauge("brock.partitions.leaderless", "{partition}", "Partitions on this node with no known leader.")
	down := s.gauge("brock.nodes.down", "{node}", "Nodes that this node cannot reach.")
	ready := s.gauge("brock.ready", "", "1 if the node can serve, as /readyz says.")
	writable := s.gauge("brock.writable", "", "0 while the node refuses records, for a full disk or damage.")
	start := s.gauge("brock.partition.start_offset", "", "The first offset that a partition holds.")
	end := s.gauge("brock.partition.end_offset", "", "The next offset that a partition will write.")
	skewed := s.gauge("brock.topic.skewed", "", "1 if the skew ratio is above 2 in a topic of at least 100 records.")
	ratio, err := meter.Float64ObservableGauge("brock.topic.skew", metric.WithUnit("1"),
		metric.WithDescription("The deepest partition's depth over the average depth."))
	s.keep(ratio, err)

	return s.observe(func(ctx context.Context, o metric.Observer) {
		var readiness sync.WaitGroup
		var notReady error
		readiness.Go(func() { notReady = node.Ready(ctx) })

		stats := node.Stats()
		o.ObserveInt64(used, stats.DiskBytes)
		o.ObserveInt64(free, stats.FreeBytes)
		o.ObserveInt64(reclaimed, stats.ReclaimedBytes)
		o.ObserveInt64(segments, int64(stats.Segments))
		o.ObserveInt64(damaged, int64(stats.DamagedReplicas))
		o.ObserveInt64(scrubbed, stats.Scrub.ReadBytes)
		o.ObserveInt64(scrubFindings, stats.Scrub.Findings)
		o.ObserveInt64(scrubAge, int64(stats.Scrub.Age.Seconds()))
		o.ObserveInt64(scrubOverdue, oneIf(stats.Scrub.Overdue))
		o.ObserveInt64(erasures, int64(stats.PendingErasures))
		o.ObserveInt64(erasureAge, int64(stats.OldestErasure.Seconds()))
		o.ObserveInt64(elections, stats.Elections)
		o.ObserveInt64(lagging, int64(stats.UnderReplicated))
		o.ObserveInt64(leaderless, int64(stats.Leaderless))
		o.ObserveInt64(down, nodesDown(node))
		o.ObserveInt64(writable, oneIf(node.Writable() == nil))

		var topics []*meta.Topic
		for _, led := range stats.Led {
			p := led.Partition
			labels := metric.WithAttributes(ofTopic(p.Topic.Name), attribute.Int("partition", p.Index))
			o.ObserveInt64(start, int64(led.Start), labels)
			o.ObserveInt64(end, int64(led.End), labels)
			if p.Index == 0 {
				topics = append(topics, p.Topic)
			}
		}
		for topic, depths := range skewsOf(ctx, node, topics) {
			labels := metric.WithAttributes(ofTopic(topic))
			o.ObserveFloat64(ratio, depths.Ratio, labels)
			o.ObserveInt64(skewed, oneIf(depths.Skewed), labels)
		}
		readiness.Wait()
		o.ObserveInt64(ready, oneIf(notReady == nil))
	})
}

// skewsOf leaves out a topic with a partition that did not answer.
func skewsOf(ctx context.Context, node *cluster.Node, topics []*meta.Topic) map[string]skew.Skew {
	var partitions []meta.Partition
	for _, topic := range topics {
		partitions = append(partitions, topic.All()...)
	}
	bounds := node.Bounds(ctx, partitions)
	skews := make(map[string]skew.Skew, len(topics))
	for _, topic := range topics {
		var depths []int64
		for _, b := range bounds[:topic.Partitions] {
			if b.Err == nil {
				depths = append(depths, int64(b.End-b.Start))
			}
		}
		if bounds = bounds[topic.Partitions:]; len(depths) == topic.Partitions {
			skews[topic.Name] = skew.Of(depths)
		}
	}
	return skews
}

func nodesDown(node *cluster.Node) (down int64) {
	_, all := node.Nodes()
	for _, n := range all {
		down += oneIf(n.State == "down")
	}
	return down
}

func observeGroups(meter metric.Meter, coordinator *groups.Coordinators) error {
	s := instruments{meter: meter}
	lag := s.gauge("brock.group.lag", "{record}", "Records of a topic that a group has not committed.")
	members := s.gauge("brock.group.members", "{member}", "A group's members.")
	unavailable := s.gauge("brock.group.unavailable_partitions", "{partition}", "A group's partitions whose end, and so whose lag, is not known.")
	rebalances := s.counter("brock.group.rebalances", "{rebalance}", "Changes of a group's assignment.")
	return s.observe(func(ctx context.Context, o metric.Observer) {
		for _, g := range coordinator.Stats(ctx) {
			group := attribute.String("group", g.Name)
			o.ObserveInt64(members, int64(g.Members), metric.WithAttributes(group))
			o.ObserveInt64(unavailable, int64(g.UnavailablePartitions), metric.WithAttributes(group))
			o.ObserveInt64(rebalances, g.Rebalances, metric.WithAttributes(group))
			for topic, records := range g.Lag {
				o.ObserveInt64(lag, records, metric.WithAttributes(group, ofTopic(topic)))
			}
		}
	})
}

func oneIf(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
