package cluster

import (
	"context"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/brocklog/brock/internal/wire"
)

const instrumentation = "github.com/brocklog/brock/cluster"

type meters struct {
	syncSeconds metric.Float64Histogram
	commitBytes metric.Int64Histogram
}

// newMeters ignores errors, which come only from an invalid name and still leave a usable instrument.
func newMeters() (m meters) {
	meter := otel.Meter(instrumentation)
	m.syncSeconds, _ = meter.Float64Histogram("brock.sync.duration", metric.WithUnit("s"),
		metric.WithDescription("Time to write and sync one commit, which all waiting writes share."))
	m.commitBytes, _ = meter.Int64Histogram("brock.commit.size", metric.WithUnit("By"), metric.WithDescription("Entries in one commit."))
	return m
}

func (m meters) committed(took time.Duration, bytes int64) {
	m.syncSeconds.Record(context.Background(), took.Seconds())
	m.commitBytes.Record(context.Background(), bytes)
}

var noSpan trace.Span = noop.Span{}

// startSpan costs nearly nothing unless the request is sampled.
func startSpan(ctx context.Context, name string, options ...trace.SpanStartOption) (context.Context, trace.Span) {
	if !trace.SpanContextFromContext(ctx).IsSampled() {
		return ctx, noSpan
	}
	return otel.Tracer(instrumentation).Start(ctx, name, options...)
}

func recordSpan(ctx context.Context, name string, took *interval) {
	if took != nil && trace.SpanContextFromContext(ctx).IsSampled() {
		_, span := startSpan(ctx, name, trace.WithTimestamp(took.start))
		span.End(trace.WithTimestamp(took.end))
	}
}

func writeTrace(ctx context.Context, w *wire.Writer) {
	c := trace.SpanContextFromContext(ctx)
	if w.Bool(c.IsSampled()); c.IsSampled() {
		traceID, spanID := c.TraceID(), c.SpanID()
		w.Raw(traceID[:])
		w.Raw(spanID[:])
	}
}

func readTrace(ctx context.Context, r *wire.Reader) context.Context {
	if !r.Bool() {
		return ctx
	}
	c := trace.SpanContextConfig{TraceFlags: trace.FlagsSampled, Remote: true}
	copy(c.TraceID[:], r.Raw(len(c.TraceID)))
	copy(c.SpanID[:], r.Raw(len(c.SpanID)))
	return trace.ContextWithRemoteSpanContext(ctx, trace.NewSpanContext(c))
}
