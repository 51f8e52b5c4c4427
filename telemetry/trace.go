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

// The names of W3C Trace Context's headers.
const (
	traceparent = "traceparent"
	tracestate  = "tracestate"
)

// AddTraceHeaders gives records the context of a sampled request, if Config.TraceHeaders
// asks for that. It leaves alone a record that has a context of its own, and never
// makes a record or the request too large to be accepted.
func (t *Telemetry) AddTraceHeaders(ctx context.Context, request ...cluster.Produce) {
	if t == nil || !t.traceHeaders || !trace.SpanContextFromContext(ctx).IsSampled() {
		return
	}
	added := record.Record{Headers: contextHeaders(ctx)}
	if !fitsRequest(request, &added) {
		return
	}
	for _, p := range request {
		// Records may share one array of headers. They then share the longer one too,
		// or a small body could take a copy of many headers for each of its records.
		var before, after []record.Header
		for i := range p.Records {
			r := &p.Records[i]
			fits := len(r.Headers)+len(added.Headers) <= record.MaxHeaders && r.Size()+added.Size() <= p.Topic.MaxRecordBytes
			if !fits || slices.ContainsFunc(r.Headers, isContextHeader) {
				continue
			}
			if after == nil || !sameArray(r.Headers, before) {
				before = r.Headers
				after = slices.Concat(r.Headers, added.Headers)
			}
			r.Headers = after
		}
	}
}

func contextHeaders(ctx context.Context) []record.Header {
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	var headers []record.Header
	for _, name := range []string{traceparent, tracestate} {
		if value := carrier[name]; value != "" {
			headers = append(headers, record.Header{Name: []byte(name), Value: []byte(value)})
		}
	}
	return headers
}

// fitsRequest reports whether the request stays within its limits if every record grows by added.
func fitsRequest(request []cluster.Produce, added *record.Record) bool {
	var size, encoded int
	for _, p := range request {
		for i := range p.Records {
			size += p.Records[i].Size() + added.Size()
			encoded += p.Records[i].EncodedSize() + added.EncodedSize()
		}
	}
	// A transaction's entry holds more than its records, so this stays well clear of the limit.
	return size <= record.MaxRequestBytes && encoded <= record.MaxEncodedBytes/8*7
}

func isContextHeader(h record.Header) bool {
	return bytes.EqualFold(h.Name, []byte(traceparent)) || bytes.EqualFold(h.Name, []byte(tracestate))
}

func sameArray(a, b []record.Header) bool {
	return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0])
}
