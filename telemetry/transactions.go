package telemetry

import (
	"context"

	"go.opentelemetry.io/otel/metric"

	"github.com/brocklog/brock/groups"
)

func observeTransactions(meter metric.Meter, coordinator *groups.Coordinators) error {
	s := instruments{meter: meter}
	oldest := s.gauge("brock.transaction.oldest", "s", "The age of the oldest open Kafka transaction that the node coordinates.")
	open := s.gauge("brock.transactions.open", "{transaction}", "The open Kafka transactions that the node coordinates.")
	ids := s.gauge("brock.transactional_ids", "{id}", "The transactional ids that the node coordinates.")
	return s.observe(func(_ context.Context, o metric.Observer) {
		stats := coordinator.TransactionStats()
		o.ObserveInt64(oldest, int64(stats.Oldest.Seconds()))
		o.ObserveInt64(open, int64(stats.Open))
		o.ObserveInt64(ids, int64(stats.IDs))
	})
}
