package telemetry

import (
	"encoding/hex"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	metricspb "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	tracepb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	spanpb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/brocklog/brock/internal/brocktest"
)

func TestMain(m *testing.M) { brocktest.Main(m) }

// collector is an OTLP receiver that keeps spans by their id, and everything as text.
type collector struct {
	text  transcript
	spans sync.Map
}

type collectedSpan struct {
	*spanpb.Span
	resource string
}

func (c *collector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var traces tracepb.ExportTraceServiceRequest
	var request proto.Message = &traces
	if r.URL.Path == "/v1/metrics" {
		request = &metricspb.ExportMetricsServiceRequest{}
	}
	if body, err := io.ReadAll(r.Body); err != nil || proto.Unmarshal(body, request) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	fmt.Fprintln(&c.text, request)
	for _, resource := range traces.ResourceSpans {
		for _, scope := range resource.ScopeSpans {
			for _, span := range scope.Spans {
				c.spans.Store(string(span.SpanId), collectedSpan{span, resource.Resource.String()})
			}
		}
	}
}

// paths names each span of a trace after its ancestors, with ">>" where the trace goes to another node.
func (c *collector) paths(traceID string) (paths []string) {
	for _, value := range c.spans.Range {
		span := value.(collectedSpan)
		if hex.EncodeToString(span.TraceId) != traceID {
			continue
		}
		path := span.Name
		for {
			value, ok := c.spans.Load(string(span.ParentSpanId))
			if !ok {
				break
			}
			parent, step := value.(collectedSpan), " > "
			if parent.resource != span.resource {
				step = " >> "
			}
			span, path = parent, parent.Name+step+path
		}
		paths = append(paths, path)
	}
	slices.Sort(paths)
	return paths
}

// startThree runs a cluster of real processes. The peer ports lie below those that the kernel hands out.
func startThree(t *testing.T, env ...string) (urls [3]string) {
	var peers []string
	for port := 10_000 + os.Getpid()%20_000; len(peers) < len(urls); port++ {
		if l, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			peers = append(peers, l.Addr().String())
			l.Close()
		}
	}
	env = append(env, "BROCK_PEERS="+strings.Join(peers, ","), "BROCK_CLUSTER_SECRET=the-cluster-hunter2-of-this-test")
	var starting sync.WaitGroup
	for i, peer := range peers {
		starting.Go(func() { urls[i] = brocktest.Start(t, append(slices.Clip(env), "BROCK_PEER_LISTEN="+peer)...).URL() })
	}
	if starting.Wait(); t.Failed() {
		t.FailNow()
	}
	return urls
}

func TestTraceCrossesNodesAndHoldsNoToken(t *testing.T) {
	const admin = "the-admin-hunter2-of-this-test"
	got := &collector{}
	receiver := httptest.NewServer(got)
	t.Cleanup(receiver.Close)
	urls := startThree(t, "BROCK_ADMIN_TOKEN="+admin, "BROCK_TRACE_HEADERS=true",
		"OTEL_EXPORTER_OTLP_ENDPOINT="+receiver.URL, "OTEL_BSP_SCHEDULE_DELAY=20", "OTEL_METRIC_EXPORT_INTERVAL=500")
	call := func(method, url, body, traceID string) string {
		t.Helper()
		r, _ := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
		if !strings.Contains(url, "access_token") {
			r.Header.Set("Authorization", "Bearer "+admin)
		}
		r.Header.Set("traceparent", "00-"+traceID+"-00f067aa0ba902b7-01")
		answer, err := http.DefaultClient.Do(r)
		if err != nil {
			t.Fatal(err)
		}
		defer answer.Body.Close()
		text, _ := io.ReadAll(answer.Body)
		if answer.StatusCode >= 300 {
			t.Fatalf("%s %s: %s", method, url, text)
		}
		return string(text)
	}
	await := func(holds func() bool) bool {
		for deadline := time.Now().Add(time.Minute); !holds() && time.Now().Before(deadline); {
			time.Sleep(20 * time.Millisecond)
		}
		return holds()
	}

	// With one replica for each partition, no leader can move: one is here and two are elsewhere.
	topic := urls[0] + "/v1/topics/orders"
	call("PUT", topic, `{"partitions":3,"replication_factor":1}`, "")
	const spread = `{"records":[{"partition":0,"value":0},{"partition":1,"value":1},{"partition":2,"value":2}]}`
	call("POST", topic+"/records", spread, "")
	const traceID, root = "4bf92f3577b34da6a3ce929d0e0e4736", "POST /v1/topics/{topic}/records"
	call("POST", topic+"/records", spread, traceID)
	want := []string{
		root, root + " > append", root + " > append > sync",
		root + " > forward", root + " > forward",
		root + " > forward >> append", root + " > forward >> append",
		root + " > forward >> append > sync", root + " > forward >> append > sync",
	}
	if !await(func() bool { return slices.Equal(got.paths(traceID), want) }) {
		t.Errorf("the trace is\n%s\nwant\n%s", strings.Join(got.paths(traceID), "\n"), strings.Join(want, "\n"))
	}
	if records := call("GET", urls[1]+"/v1/topics/orders/records", "", ""); strings.Count(records, `"traceparent":"00-`+traceID) != 3 {
		t.Errorf("the three records do not carry the trace: %s", records)
	}

	created := call("POST", urls[1]+"/v1/tokens", `{"name":"shop","grants":[{"action":"produce","resource":"*"}]}`, "")
	token := regexp.MustCompile(`brock_\w+`).FindString(created)
	call("POST", urls[2]+"/v1/topics/orders/ingest?access_token="+token, "{}", "")
	for _, text := range []string{`"POST /v1/topics/{topic}/ingest"`, "brock.produced.records", "brock.sync.duration"} {
		if !await(func() bool { return strings.Contains(got.text.String(), text) }) {
			t.Errorf("the collector did not get %s", text)
		}
	}
	told := got.text.String()
	for _, url := range urls {
		told += call("GET", url+"/metrics", "", "")
	}
	if strings.Contains(told, token) || strings.Contains(told, "hunter2") {
		t.Error("a secret is in a trace or a metric")
	}
}
