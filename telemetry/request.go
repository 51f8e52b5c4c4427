package telemetry

import (
	"context"
	"maps"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

const requestDuration = "http.server.request.duration"

// Request measures one HTTP request, from Begin to End.
type Request struct {
	t      *Telemetry
	series requestSeries
	began  time.Time
	span   trace.Span
}

// requestSeries holds nothing that a client can choose freely, which bounds their number.
type requestSeries struct {
	method, route, scheme string
	status                int
}

// Begin starts to measure r, and returns the request to serve in its place. route is
// a path template such as /v1/topics/{topic}, or "" if none matched. Unless traced is
// set the request is only counted.
func (t *Telemetry) Begin(r *http.Request, route string, traced bool) (Request, *http.Request) {
	if t == nil {
		return Request{}, r
	}
	m := Request{t: t, series: requestSeries{method: knownMethod(r.Method), route: route, scheme: "http"}, began: time.Now()}
	if r.TLS != nil {
		m.series.scheme = "https"
	}
	if t.tracer == nil || !traced {
		return m, r
	}
	ctx := t.propagator.Extract(r.Context(), propagation.HeaderCarrier(r.Header))
	ctx, m.span = t.tracer.Start(ctx, m.series.spanName(), serverSpan...)
	if m.span.IsRecording() {
		m.span.SetAttributes(attribute.String("url.path", r.URL.EscapedPath()))
	}
	return m, r.WithContext(ctx)
}

var serverSpan = []trace.SpanStartOption{trace.WithSpanKind(trace.SpanKindServer)}

// End records the answer's status.
func (m Request) End(status int) {
	if m.t == nil {
		return
	}
	m.series.status = status
	ctx := context.Background()
	if m.span != nil && m.span.IsRecording() {
		m.span.SetAttributes(m.series.attributes()...)
		if status >= http.StatusInternalServerError {
			m.span.SetStatus(codes.Error, http.StatusText(status))
		}
		m.span.End()
		ctx = trace.ContextWithSpan(ctx, m.span) // makes the measurement an exemplar
	}
	m.t.requests.duration.Record(ctx, time.Since(m.began).Seconds(), m.t.requests.optionsFor(m.series)...)
}

func (s requestSeries) attributes() []attribute.KeyValue {
	all := []attribute.KeyValue{
		attribute.String("http.request.method", s.method),
		attribute.String("url.scheme", s.scheme),
		attribute.Int("http.response.status_code", s.status),
	}
	// By OpenTelemetry's conventions, a 4xx is the client's error and not the server's.
	if s.status >= http.StatusInternalServerError {
		all = append(all, attribute.String("error.type", strconv.Itoa(s.status)))
	}
	if s.route != "" {
		all = append(all, attribute.String("http.route", s.route))
	}
	return all
}

func (s requestSeries) spanName() string {
	if s.method == otherMethod {
		return "HTTP " + s.route
	}
	return s.method + " " + s.route
}

const otherMethod = "_OTHER"

func knownMethod(method string) string {
	switch method {
	case http.MethodPost, http.MethodGet, http.MethodPut, http.MethodPatch, http.MethodDelete, http.MethodHead, http.MethodOptions:
		return method
	}
	return otherMethod
}

// requestMetrics builds each series' attributes once, so that counting a request allocates nothing.
type requestMetrics struct {
	duration metric.Float64Histogram
	// options is replaced, never changed.
	options atomic.Pointer[map[requestSeries][]metric.RecordOption]
}

func (r *requestMetrics) register(meter metric.Meter) (err error) {
	r.options.Store(&map[requestSeries][]metric.RecordOption{})
	r.duration, err = meter.Float64Histogram(requestDuration, metric.WithUnit("s"),
		metric.WithDescription("Time to answer a request, with any long poll or stream."))
	return err
}

func (r *requestMetrics) optionsFor(s requestSeries) []metric.RecordOption {
	known := r.options.Load()
	options, ok := (*known)[s]
	if !ok {
		options = []metric.RecordOption{metric.WithAttributeSet(attribute.NewSet(s.attributes()...))}
		more := maps.Clone(*known)
		more[s] = options
		// After a lost race, the next such request tries again.
		r.options.CompareAndSwap(known, &more)
	}
	return options
}
