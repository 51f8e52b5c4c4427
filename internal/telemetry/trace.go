package telemetry

import (
	"bytes"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/propagation"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/internal/record"
)

const tracesPerSecond = 100

// rateSampler starts up to about tracesPerSecond traces a second: a quiet node
// traces everything, and a busy one pays no more than a quiet one.
type rateSampler struct{ second, taken atomic.Int64 }

func (s *rateSampler) ShouldSample(sdktrace.SamplingParameters) sdktrace.SamplingResult {
	if now := time.Now().Unix(); s.second.Load() != now && s.second.Swap(now) != now {
		s.taken.Store(0)
	}
	if s.taken.Add(1) > tracesPerSecond {
		return sdktrace.SamplingResult{Decision: sdktrace.Drop}
	}
	return sdktrace.SamplingResult{Decision: sdktrace.RecordAndSample}
}

func (*rateSampler) Description() string { return "RateLimited" }

var traceparent = []byte("traceparent")

// AddTraceHeaders gives records the context of a sampled request, if Config.TraceHeaders
// asks for that. It leaves alone a record that has a context of its own, and never
// makes a record or the request too large to be accepted.
func (t *Telemetry) AddTraceHeaders(ctx context.Context, request ...cluster.Produce) {
	if t == nil || !t.traceHeaders || !trace.SpanContextFromContext(ctx).IsSampled() {
		return
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	header := record.Header{Name: traceparent, Value: []byte(carrier["traceparent"])}
	added := len(header.Name) + len(header.Value)

	total := 0
	for _, p := range request {
		for i := range p.Records {
			total += p.Records[i].Size() + added
		}
	}
	if total > record.MaxRequestBytes {
		return
	}
	for _, p := range request {
		for i := range p.Records {
			r := &p.Records[i]
			own := slices.ContainsFunc(r.Headers, func(h record.Header) bool { return bytes.EqualFold(h.Name, traceparent) })
			if !own && len(r.Headers) < record.MaxHeaders && r.Size()+added <= p.Topic.MaxRecordBytes {
				// Records may share one array of headers.
				r.Headers = append(slices.Clip(r.Headers), header)
			}
		}
	}
}
