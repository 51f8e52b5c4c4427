package telemetry

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
)

// webhookMetrics counts webhooks in and out.
type webhookMetrics struct{ deliveries, pushes metric.Int64Counter }

func (m *webhookMetrics) register(meter metric.Meter) error {
	var deliveriesErr, pushesErr error
	m.deliveries, deliveriesErr = meter.Int64Counter("brock.hook.deliveries", metric.WithUnit("{delivery}"),
		metric.WithDescription("Webhooks that came to this node, by hook and outcome."))
	m.pushes, pushesErr = meter.Int64Counter("brock.push.requests", metric.WithUnit("{request}"),
		metric.WithDescription("Records that this node tried to push, by queue and outcome."))
	return errors.Join(deliveriesErr, pushesErr)
}

// HookDelivery counts a delivery. The hook must exist, so that a stranger cannot add series.
func (t *Telemetry) HookDelivery(hook, outcome string) {
	if t != nil {
		countOutcome(t.webhooks.deliveries, attribute.String("hook", hook), outcome)
	}
}

// Pushed counts a request to a queue's endpoint.
func (t *Telemetry) Pushed(queue, outcome string) {
	if t != nil {
		countOutcome(t.webhooks.pushes, attribute.String("queue", queue), outcome)
	}
}

func countOutcome(counter metric.Int64Counter, subject attribute.KeyValue, outcome string) {
	counter.Add(context.Background(), 1, metric.WithAttributes(subject, attribute.String("outcome", outcome)))
}
