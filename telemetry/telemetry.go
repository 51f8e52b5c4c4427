// Package telemetry owns a node's metrics and traces: it sets up OpenTelemetry from
// the standard OTEL_* variables, names what is measured, and renders Prometheus text.
// Nothing here ever waits for a collector on a request's path, and nothing here is
// given a query string or a credential. It is not API for other programs.
package telemetry

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	otelprom "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/sync/singleflight"
)

const (
	scope = "github.com/brocklog/brock"
	// maxSeries bounds each metric. It matches the default number of partitions on a node.
	maxSeries = 10_000
	// flushTimeout is the most that a slow collector can add to a shutdown.
	flushTimeout = time.Second
)

// Config is what the environment does not say.
type Config struct {
	Version string
	Logger  *slog.Logger
	// TraceHeaders adds traceparent and tracestate headers to the records of sampled requests.
	TraceHeaders bool
}

// Telemetry measures one node. A nil *Telemetry is valid and measures nothing.
type Telemetry struct {
	meters  *sdkmetric.MeterProvider
	tracers *sdktrace.TracerProvider // nil unless traces are exported
	tracer  trace.Tracer
	meter   metric.Meter
	// propagator reads a caller's context from the headers of a request.
	propagator propagation.TextMapPropagator

	traceHeaders bool
	requests     requestMetrics
	kafka        kafkaMetrics
	topics       topicCounters
	webhooks     webhookMetrics
	prometheus   http.Handler
}

// Start installs the process's OpenTelemetry providers; call it before opening the
// node. It returns nil under OTEL_SDK_DISABLED=true. A variable that cannot be
// followed is logged and ignored, as the OpenTelemetry specification asks.
func Start(ctx context.Context, cfg Config) (*Telemetry, error) {
	if strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") {
		return nil, nil
	}
	log := cfg.Logger
	otel.SetLogger(logr.FromSlogHandler(log.Handler()))
	otel.SetErrorHandler(&failureLog{log: log})

	res, err := resource.New(ctx,
		resource.WithAttributes(
			attribute.String("service.name", "brock"),
			attribute.String("service.version", cfg.Version),
			attribute.String("service.instance.id", rand.Text())),
		resource.WithHost(), resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		log.Warn("some resource attributes are ignored; check OTEL_RESOURCE_ATTRIBUTES", "error", err)
	}
	t := &Telemetry{traceHeaders: cfg.TraceHeaders}
	if err := t.startMetrics(ctx, res, log); err != nil {
		return nil, fmt.Errorf("set up metrics: %w", err)
	}
	if exporter := spanExporter(ctx, log); exporter != nil {
		options := []sdktrace.TracerProviderOption{sdktrace.WithResource(res), sdktrace.WithBatcher(exporter)}
		if os.Getenv("OTEL_TRACES_SAMPLER") == "" {
			options = append(options, sdktrace.WithSampler(sdktrace.ParentBased(&rateSampler{})))
		}
		t.tracers = sdktrace.NewTracerProvider(options...)
		t.tracer = t.tracers.Tracer(scope)
		otel.SetTracerProvider(t.tracers)
		t.propagator = propagator(log)
	} else if cfg.TraceHeaders {
		log.Warn("--trace-headers does nothing until traces are exported; set OTEL_EXPORTER_OTLP_ENDPOINT")
	}
	return t, nil
}

func (t *Telemetry) startMetrics(ctx context.Context, res *resource.Resource, log *slog.Logger) error {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	scraped, err := otelprom.New(otelprom.WithRegisterer(registry), otelprom.WithoutScopeInfo())
	if err != nil {
		return err
	}
	// Scrapes that arrive together share one collection, which bounds its cost.
	var collecting singleflight.Group
	shared := prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) {
		families, err, _ := collecting.Do("", func() (any, error) { return registry.Gather() })
		return families.([]*dto.MetricFamily), err
	})
	t.prometheus = promhttp.HandlerFor(shared, promhttp.HandlerOpts{
		ErrorHandling: promhttp.ContinueOnError,
		ErrorLog:      slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	})
	options := []sdkmetric.Option{
		sdkmetric.WithResource(res), sdkmetric.WithReader(scraped), sdkmetric.WithCardinalityLimit(maxSeries),
		buckets("brock.sync.duration", .0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10),
		buckets("brock.commit.size", 1<<8, 1<<10, 1<<12, 1<<14, 1<<16, 1<<18, 1<<20, 1<<22, 1<<24, 1<<26),
		buckets(kafkaDuration, .001, .005, .025, .1, .5, 2.5, 10, 60),
		buckets(requestDuration, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 60, 300),
	}
	if exporter := metricExporter(ctx, log); exporter != nil {
		options = append(options, sdkmetric.WithReader(sdkmetric.NewPeriodicReader(exporter)))
	}
	t.meters = sdkmetric.NewMeterProvider(options...)
	t.meter = t.meters.Meter(scope)
	otel.SetMeterProvider(t.meters)
	if err := t.webhooks.register(t.meter); err != nil {
		return err
	}
	if err := t.kafka.register(t.meter); err != nil {
		return err
	}
	return t.requests.register(t.meter)
}

func buckets(instrument string, boundaries ...float64) sdkmetric.Option {
	return sdkmetric.WithView(sdkmetric.NewView(sdkmetric.Instrument{Name: instrument},
		sdkmetric.Stream{Aggregation: sdkmetric.AggregationExplicitBucketHistogram{Boundaries: boundaries}}))
}

// ServeHTTP answers a Prometheus scrape.
func (t *Telemetry) ServeHTTP(w http.ResponseWriter, r *http.Request) { t.prometheus.ServeHTTP(w, r) }

// Close sends what is still buffered. Call it before closing the node.
func (t *Telemetry) Close() {
	if t == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	var flushes sync.WaitGroup
	flush := func(shutdown func(context.Context) error) {
		flushes.Go(func() {
			if err := shutdown(ctx); err != nil {
				otel.Handle(err)
			}
		})
	}
	flush(t.meters.Shutdown)
	if t.tracers != nil {
		flush(t.tracers.Shutdown)
	}
	flushes.Wait()
}
