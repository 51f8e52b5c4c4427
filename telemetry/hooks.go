package telemetry

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
)

func (t *Telemetry) registerHooks() (err error) {
	t.hookDeliveries, err = t.meter.Int64Counter("brock.hook.deliveries", metric.WithUnit("{delivery}"),
		metric.WithDescription("Webhooks that came to this node, by hook and outcome."))
	return err
}

// HookDelivery counts a delivery. The hook must exist, so that a stranger cannot add series.
func (t *Telemetry) HookDelivery(hook, outcome string) {
	if t == nil {
		return
	}
	t.hookDeliveries.Add(context.Background(), 1, metric.WithAttributes(attribute.String("hook", hook), attribute.String("outcome", outcome)))
}
