package telemetry

import (
	"cmp"
	"context"
	"log/slog"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/contrib/propagators/autoprop"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

const (
	overHTTP = "http/protobuf"
	overGRPC = "grpc"
)

// protocolFor says how to export a signal, TRACES or METRICS, or "" for not at all.
// Unlike the specification's default, nothing is sent anywhere unless a variable asks for it.
// The exporters read the other variables (headers, certificates, timeouts) themselves.
func protocolFor(signal string, log *slog.Logger) string {
	setting := func(name string) string {
		return strings.TrimSpace(cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_"+signal+"_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name)))
	}
	what, variable := strings.ToLower(signal), "OTEL_"+signal+"_EXPORTER"
	endpoint, exporters := setting("ENDPOINT"), os.Getenv(variable)
	wanted := exporters == "" && endpoint != ""
	for name := range strings.SplitSeq(strings.ToLower(exporters), ",") {
		switch name = strings.TrimSpace(name); {
		case name == "otlp":
			wanted = true
		case name == "", name == "none", name == "prometheus" && signal == "METRICS":
		default:
			log.Warn("unknown exporter ignored; use otlp or none", variable, name)
		}
	}
	if !wanted {
		return ""
	}
	collector := "localhost"
	if endpoint != "" {
		u, err := url.Parse(endpoint)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
			log.Warn(what + " are not exported: OTEL_EXPORTER_OTLP_ENDPOINT must be a URL such as http://collector:4318")
			return ""
		}
		collector = u.Host
	}
	protocol := cmp.Or(setting("PROTOCOL"), overHTTP)
	if protocol != overHTTP && protocol != overGRPC {
		log.Warn(what+" are not exported: OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf or grpc", "protocol", protocol)
		return ""
	}
	log.Info("exporting "+what+" over OTLP", "collector", collector, "protocol", protocol)
	return protocol
}

// spanExporter returns nil if traces are not exported. It does not connect.
func spanExporter(ctx context.Context, log *slog.Logger) (exporter sdktrace.SpanExporter) {
	var err error
	switch protocolFor("TRACES", log) {
	case overHTTP:
		exporter, err = otlptracehttp.New(ctx)
	case overGRPC:
		exporter, err = otlptracegrpc.New(ctx)
	}
	if err != nil {
		log.Warn("traces are not exported; check the OTEL_EXPORTER_OTLP_* variables", "error", err)
		return nil
	}
	return exporter
}

// metricExporter returns nil if metrics are not pushed. It does not connect.
func metricExporter(ctx context.Context, log *slog.Logger) (exporter sdkmetric.Exporter) {
	var err error
	switch protocolFor("METRICS", log) {
	case overHTTP:
		exporter, err = otlpmetrichttp.New(ctx)
	case overGRPC:
		exporter, err = otlpmetricgrpc.New(ctx)
	}
	if err != nil {
		log.Warn("metrics are not exported; check the OTEL_EXPORTER_OTLP_* variables", "error", err)
		return nil
	}
	return exporter
}

// propagator follows OTEL_PROPAGATORS.
func propagator(log *slog.Logger) propagation.TextMapPropagator {
	names := strings.Fields(strings.ReplaceAll(strings.ToLower(os.Getenv("OTEL_PROPAGATORS")), ",", " "))
	if len(names) == 0 {
		return propagation.TraceContext{}
	}
	known, err := autoprop.TextMapPropagator(names...)
	if err != nil {
		log.Warn("part of OTEL_PROPAGATORS is ignored; use tracecontext, baggage, b3, b3multi, jaeger, xray, ottrace or none", "error", err)
	}
	if known == nil {
		return propagation.TraceContext{}
	}
	return known
}

// failureLog reports export failures, at most one a minute, so an absent collector cannot flood the log.
type failureLog struct {
	log      *slog.Logger
	mu       sync.Mutex
	loggedAt time.Time
	unlogged int
}

func (f *failureLog) Handle(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.unlogged++
	if time.Since(f.loggedAt) < time.Minute {
		return
	}
	f.log.Warn("telemetry was dropped; requests are unaffected. Check the collector and the OTEL_* variables",
		"error", err, "failures", f.unlogged)
	f.loggedAt, f.unlogged = time.Now(), 0
}
