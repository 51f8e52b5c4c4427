package telemetry

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/queues"
)

func observeQueues(meter metric.Meter, node *cluster.Node) error {
	s := instruments{meter: meter}
	records := s.gauge("brock.queue.records", "{record}", "A queue's records that are waiting, leased, delayed or dead.")
	outcomes := s.counter("brock.queue.outcomes", "{record}", "A queue's acknowledgements, failed attempts, dead letters and expired records.")
	oldest := s.gauge("brock.queue.oldest", "s", "For how long a queue's oldest record has been ready or leased.")
	memory := s.gauge("brock.queue.memory", "By", "About what a queue takes on its leader.")
	troubled := s.gauge("brock.queue.troubled", "", "1 while a queue has a last_error.")
	paused := s.gauge("brock.queue.paused", "", "1 while a queue is paused.")
	return s.observe(func(ctx context.Context, o metric.Observer) {
		for _, q := range queues.Stats(ctx, node) {
			name := attribute.String("queue", q.Name)
			for state, count := range map[string]int64{"waiting": q.Waiting, "leased": q.Leased, "delayed": q.Delayed, "dead": q.Dead} {
				o.ObserveInt64(records, count, metric.WithAttributes(name, attribute.String("state", state)))
			}
			for outcome, count := range map[string]int64{"acknowledged": q.Acknowledged, "failed": q.Failed, "dead": q.Buried, "expired": q.Expired} {
				o.ObserveInt64(outcomes, count, metric.WithAttributes(name, attribute.String("outcome", outcome)))
			}
			labels := metric.WithAttributes(name)
			o.ObserveInt64(oldest, int64(q.Oldest.Seconds()), labels)
			o.ObserveInt64(memory, q.MemoryBytes, labels)
			o.ObserveInt64(troubled, oneIf(q.LastError != ""), labels)
			o.ObserveInt64(paused, oneIf(q.Paused), labels)
		}
	})
}
