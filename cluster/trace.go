package cluster

import (
	"context"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/brocklog/brock/cluster/replica"
	"github.com/brocklog/brock/internal/wire"
)

var noSpan trace.Span = noop.Span{}

// startSpan costs nearly nothing unless the request is sampled.
func startSpan(ctx context.Context, name string, options ...trace.SpanStartOption) (context.Context, trace.Span) {
	if !trace.SpanContextFromContext(ctx).IsSampled() {
		return ctx, noSpan
	}
	return otel.Tracer(replica.Instrumentation).Start(ctx, name, options...)
}

func recordSpan(ctx context.Context, name string, took *replica.Interval) {
	if took != nil && trace.SpanContextFromContext(ctx).IsSampled() {
		_, span := startSpan(ctx, name, trace.WithTimestamp(took.Start))
		span.End(trace.WithTimestamp(took.End))
	}
}

func writeTrace(ctx context.Context, w *wire.Writer) {
	c := trace.SpanContextFromContext(ctx)
	w.Bool(c.IsSampled())
	if c.IsSampled() {
		traceID, spanID := c.TraceID(), c.SpanID()
		w.Raw(traceID[:])
		w.Raw(spanID[:])
	}
}

func readTrace(ctx context.Context, r *wire.Reader) context.Context {
	sampled := r.Bool()
	if !sampled {
		return ctx
	}
	c := trace.SpanContextConfig{TraceFlags: trace.FlagsSampled, Remote: true}
	copy(c.TraceID[:], r.Raw(len(c.TraceID)))
	copy(c.SpanID[:], r.Raw(len(c.SpanID)))
	return trace.ContextWithRemoteSpanContext(ctx, trace.NewSpanContext(c))
}
