package telemetry

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	metricspb "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	tracepb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/record"
)

type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// start runs Start with exactly the given OTEL_* variables, as NAME=value.
func start(t testing.TB, cfg Config, env ...string) (*Telemetry, *transcript) {
	t.Helper()
	for _, v := range os.Environ() {
		if name, _, _ := strings.Cut(v, "="); strings.HasPrefix(name, "OTEL_") {
			t.Setenv(name, "")
			os.Unsetenv(name)
		}
	}
	for _, v := range env {
		name, value, _ := strings.Cut(v, "=")
		t.Setenv(name, value)
	}
	log := &transcript{}
	cfg.Logger = slog.New(slog.NewTextHandler(log, nil))
	tel, err := Start(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	return tel, log
}

func serve(tel *Telemetry, method, target string, status int) {
	m, _ := tel.Begin(httptest.NewRequest(method, target, nil), "/v1/topics/{topic}", true)
	m.End(status)
}

func flush(t *testing.T, tel *Telemetry) error {
	t.Helper()
	if err := tel.tracers.ForceFlush(t.Context()); err != nil {
		return err
	}
	return tel.meters.ForceFlush(t.Context())
}

type traceService struct {
	tracepb.UnimplementedTraceServiceServer
	got io.Writer
}

func (s traceService) Export(_ context.Context, r *tracepb.ExportTraceServiceRequest) (*tracepb.ExportTraceServiceResponse, error) {
	fmt.Fprintln(s.got, r)
	return &tracepb.ExportTraceServiceResponse{}, nil
}

type metricsService struct {
	metricspb.UnimplementedMetricsServiceServer
	got io.Writer
}

func (s metricsService) Export(_ context.Context, r *metricspb.ExportMetricsServiceRequest) (*metricspb.ExportMetricsServiceResponse, error) {
	fmt.Fprintln(s.got, r)
	return &metricspb.ExportMetricsServiceResponse{}, nil
}

// receive starts an OTLP receiver that decodes what it gets into got, and returns its URL.
func receive(t *testing.T, protocol string, got io.Writer) string {
	if protocol == overGRPC {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		server := grpc.NewServer()
		tracepb.RegisterTraceServiceServer(server, traceService{got: got})
		metricspb.RegisterMetricsServiceServer(server, metricsService{got: got})
		go func() { _ = server.Serve(listener) }()
		t.Cleanup(server.Stop)
		return "http://" + listener.Addr().String()
	}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		request := map[string]proto.Message{
			"/v1/traces": &tracepb.ExportTraceServiceRequest{}, "/v1/metrics": &metricspb.ExportMetricsServiceRequest{},
		}[r.URL.Path]
		body, _ := io.ReadAll(r.Body)
		if err := proto.Unmarshal(body, request); err != nil {
			t.Error(err)
		}
		fmt.Fprintln(got, request)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestExport(t *testing.T) {
	for _, protocol := range []string{overHTTP, overGRPC} {
		t.Run(protocol, func(t *testing.T) {
			got := &transcript{}
			tel, _ := start(t, Config{Version: "v9.9"}, "OTEL_EXPORTER_OTLP_ENDPOINT="+receive(t, protocol, got),
				"OTEL_EXPORTER_OTLP_PROTOCOL="+protocol, "OTEL_SERVICE_NAME=orders-log")
			defer tel.Close()
			serve(tel, "GET", "/v1/topics/a?access_token=hunter2", 503)
			if err := flush(t, tel); err != nil {
				t.Fatal(err)
			}
			for _, want := range []string{`"GET /v1/topics/{topic}"`, "STATUS_CODE_ERROR", "url.scheme", "error.type", requestDuration, "orders-log", "v9.9"} {
				if !strings.Contains(got.String(), want) {
					t.Errorf("the receiver did not get %s in:\n%s", want, got)
				}
			}
			if strings.Contains(got.String(), "hunter2") {
				t.Error("the query was exported")
			}
		})
	}
}

func TestSettings(t *testing.T) {
	endpoint := "OTEL_EXPORTER_OTLP_ENDPOINT=" + receive(t, overHTTP, io.Discard)
	for _, c := range []struct {
		env    []string
		traces bool
		logged string
	}{
		{nil, false, ""},
		{[]string{endpoint}, true, "exporting metrics"},
		{[]string{endpoint, "OTEL_TRACES_EXPORTER=none"}, false, "exporting metrics"},
		{[]string{endpoint, "OTEL_TRACES_EXPORTER=zipkin"}, false, "use otlp or none"},
		{[]string{endpoint, "OTEL_EXPORTER_OTLP_PROTOCOL=thrift"}, false, "must be http/protobuf or grpc"},
		{[]string{endpoint, "OTEL_PROPAGATORS=b3,smoke"}, true, "part of OTEL_PROPAGATORS is ignored"},
		{[]string{"OTEL_EXPORTER_OTLP_ENDPOINT=no-scheme:4318"}, false, "must be a URL"},
	} {
		tel, log := start(t, Config{}, c.env...)
		tel.Close()
		if (tel.tracer != nil) != c.traces || !strings.Contains(log.String(), c.logged) || c.logged == "" && log.String() != "" {
			t.Errorf("with %v: tracing is %v and the log says %q; want %v and %q", c.env, tel.tracer != nil, log, c.traces, c.logged)
		}
	}
	tel, _ := start(t, Config{}, endpoint, "OTEL_SDK_DISABLED=true")
	if tel != nil {
		t.Error("OTEL_SDK_DISABLED was ignored")
	}
	serve(tel, "GET", "/", 200)
	tel.Close()
}

func TestStalledCollectorHoldsNothingUp(t *testing.T) {
	arrived, release := make(chan struct{}, 100), make(chan struct{})
	collector := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		arrived <- struct{}{}
		<-release
	}))
	defer collector.Close()
	defer close(release)
	tel, log := start(t, Config{}, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL, "OTEL_TRACES_SAMPLER=always_on",
		"OTEL_BSP_SCHEDULE_DELAY=1", "OTEL_EXPORTER_OTLP_TIMEOUT=3600000", "OTEL_BSP_EXPORT_TIMEOUT=3600000")
	serve(tel, "GET", "/", 200)
	<-arrived
	// Twice the span queue: if a full queue blocked requests, or Close waited, this would hang.
	for range 2 * sdktrace.DefaultMaxQueueSize {
		serve(tel, "GET", "/", 200)
	}
	tel.Close()
	if n := strings.Count(log.String(), "telemetry was dropped"); n != 1 {
		t.Errorf("want one warning, got:\n%s", log)
	}
}

func TestClientsCannotAddSeries(t *testing.T) {
	tel, _ := start(t, Config{})
	defer tel.Close()
	for i := range 50 {
		serve(tel, fmt.Sprint("METHOD", i), fmt.Sprint("/v1/topics/t", i), 405)
	}
	scrape := httptest.NewRecorder()
	tel.ServeHTTP(scrape, httptest.NewRequest("GET", "/metrics", nil))
	want := `http_server_request_duration_seconds_count{http_request_method="_OTHER",http_response_status_code="405",http_route="/v1/topics/{topic}",url_scheme="http"} 50`
	if !strings.Contains(scrape.Body.String(), want) {
		t.Errorf("want %s in:\n%s", want, scrape.Body)
	}
}

func TestRateSampler(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sampler rateSampler
		for range 3 {
			sampled := 0
			for range 1000 {
				if sampler.ShouldSample(sdktrace.SamplingParameters{}).Decision == sdktrace.RecordAndSample {
					sampled++
				}
			}
			if sampled != tracesPerSecond {
				t.Errorf("sampled %d in a second, want %d", sampled, tracesPerSecond)
			}
			time.Sleep(time.Second)
		}
	})
}

func TestTraceHeaders(t *testing.T) {
	const traceID = "4bf92f3577b34da6a3ce929d0e0e4736"
	endpoint := "OTEL_EXPORTER_OTLP_ENDPOINT=" + receive(t, overHTTP, io.Discard)
	for _, c := range []struct {
		on    bool
		flags string
		added int
	}{{true, "01", 1}, {true, "00", 0}, {false, "01", 0}} {
		tel, _ := start(t, Config{TraceHeaders: c.on}, endpoint)
		r := httptest.NewRequest("POST", "/", nil)
		r.Header.Set("traceparent", "00-"+traceID+"-00f067aa0ba902b7-"+c.flags)
		_, r = tel.Begin(r, "/", true)
		records := make([]record.Input, 4)
		records[1].Headers = []record.Header{{Name: []byte("Traceparent"), Value: []byte("mine")}}
		records[2].Headers = make([]record.Header, record.MaxHeaders)
		records[3].Value = make([]byte, 990)
		tel.AddTraceHeaders(r.Context(), cluster.Produce{Topic: &meta.Topic{Settings: meta.Settings{MaxRecordBytes: 1000}}, Records: records})
		tel.Close()
		if h := records[0].Headers; len(h) != c.added || c.added == 1 && !bytes.Contains(h[0].Value, []byte(traceID)) {
			t.Errorf("%+v: the plain record has headers %v", c, h)
		}
		if len(records[1].Headers) != 1 || len(records[2].Headers) != record.MaxHeaders || len(records[3].Headers) != 0 {
			t.Errorf("%+v: a record with its own context, or with no room, was changed", c)
		}
	}
}

func TestPropagatorsChooseWhichContextIsContinued(t *testing.T) {
	const w3c, b3 = "4bf92f3577b34da6a3ce929d0e0e4736", "80f198ee56343ba864fe8b2a57d3eff7"
	endpoint := "OTEL_EXPORTER_OTLP_ENDPOINT=" + receive(t, overHTTP, io.Discard)
	for propagators, want := range map[string]string{"": w3c + " vendor=7", "smoke": w3c + " vendor=7", "B3, baggage": b3, "none": ""} {
		tel, _ := start(t, Config{TraceHeaders: true}, endpoint, "OTEL_PROPAGATORS="+propagators)
		r := httptest.NewRequest("POST", "/", nil)
		r.Header.Set("traceparent", "00-"+w3c+"-00f067aa0ba902b7-01")
		r.Header.Set("tracestate", "vendor=7")
		r.Header.Set("b3", b3+"-e457b5a2e4d86bd1-1")
		_, r = tel.Begin(r, "/", true)
		records := make([]record.Input, 2)
		tel.AddTraceHeaders(r.Context(), cluster.Produce{Topic: &meta.Topic{Settings: meta.Settings{MaxRecordBytes: 1000}}, Records: records})
		tel.Close()
		headers := records[0].Headers
		got := strings.Split(string(headers[0].Value), "-")[1]
		if got != w3c && got != b3 {
			got = ""
		}
		if len(headers) == 2 && string(headers[1].Name) == "tracestate" {
			got += " " + string(headers[1].Value)
		}
		if got != want {
			t.Errorf("with OTEL_PROPAGATORS=%s the record continues %q, want %q", propagators, got, want)
		}
		if &records[1].Headers[0] != &headers[0] {
			t.Error("records that shared their headers have a copy each")
		}
	}
}

func TestServerErrorsHaveAType(t *testing.T) {
	tel, _ := start(t, Config{})
	defer tel.Close()
	serve(tel, "GET", "https://localhost/", 503)
	scrape := httptest.NewRecorder()
	tel.ServeHTTP(scrape, httptest.NewRequest("GET", "/metrics", nil))
	want := `_count{error_type="503",http_request_method="GET",http_response_status_code="503",http_route="/v1/topics/{topic}",url_scheme="https"} 1`
	if !strings.Contains(scrape.Body.String(), want) {
		t.Errorf("want %s in:\n%s", want, scrape.Body)
	}
}

// BenchmarkRequest is all that the default telemetry adds to a produce of one record.
func BenchmarkRequest(b *testing.B) {
	tel, _ := start(b, Config{})
	defer tel.Close()
	r, records := httptest.NewRequest("POST", "/v1/topics/orders/records", nil), make([]record.Input, 1)
	b.ReportAllocs()
	for b.Loop() {
		m, _ := tel.Begin(r, "/v1/topics/{topic}/records", true)
		tel.Produced("orders", records)
		m.End(http.StatusOK)
	}
}
