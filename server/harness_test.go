package server

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"

	"github.com/brocklog/brock"
	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/groups"
	"github.com/brocklog/brock/queues"
	"github.com/brocklog/brock/server/api"
)

// longEnough is how long a test waits for what must happen, on however loaded a machine.
const longEnough = 60 * time.Second

// site is real nodes on loopback, and a client that checks every answer against the spec.
type site struct {
	t     *testing.T
	nodes []*testNode
	turn  *atomic.Int64
	// headers go with every request, as name and value in turn.
	headers []string
}

type testNode struct {
	url    string
	config settings
	store  cluster.Config
	broker *broker.Broker
	server *Server
}

// settings are those of a node's server and of its broker.
type settings struct {
	Config
	brokerConfig
	Logger *slog.Logger
}

type brokerConfig = broker.Config

// option changes a node's settings before it starts.
type option func(*settings, *cluster.Config)

// onOneAndThree runs a test against a single node, and against three in turn.
func onOneAndThree(t *testing.T, test func(*testing.T, *site), options ...option) {
	t.Parallel()
	for _, nodes := range []int{1, 3} {
		t.Run(fmt.Sprintf("nodes=%d", nodes), func(t *testing.T) { test(t, startSite(t, nodes, options...)) })
	}
}

func listen(t *testing.T, address string) net.Listener {
	t.Helper()
	l, err := net.Listen("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func startSite(t *testing.T, nodes int, options ...option) *site {
	t.Helper()
	s := &site{t: t, turn: new(atomic.Int64)}
	var peers []string
	for i := 0; nodes > 1 && i < nodes; i++ {
		peers = append(peers, peerAddress(t))
	}
	log := slog.New(slog.DiscardHandler)
	for i := range nodes {
		n := &testNode{
			config: settings{Logger: log, Config: Config{Version: "test"}},
			store:  cluster.Config{DataDir: t.TempDir(), Logger: log, SegmentBytes: 8 << 20},
		}
		if nodes > 1 {
			n.store.PeerListen, n.store.Peers, n.store.Secret = peers[i], peers, "the-secret-of-a-test-cluster"
		}
		for _, change := range options {
			change(&n.config, &n.store)
		}
		s.nodes = append(s.nodes, n)
		n.start(t, "127.0.0.1:0")
		t.Cleanup(func() { n.stop(t) })
	}
	s.awaitReady()
	return s
}

var peerPorts atomic.Int32

// peerAddress returns a free address below the range from which the kernel
// picks ports, so that no connection takes it before the node listens.
func peerAddress(t *testing.T) string {
	peerPorts.CompareAndSwap(0, int32(time.Now().UnixNano()%20_000))
	for range 1000 {
		if l, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", 10_000+peerPorts.Add(1)%20_000)); err == nil {
			defer l.Close()
			return l.Addr().String()
		}
	}
	t.Fatal("no free port")
	return ""
}

func (n *testNode) start(t *testing.T, address string) {
	t.Helper()
	l := listen(t, address)
	n.url = "http://" + l.Addr().String()
	n.store.URL = n.url
	store := n.store
	if store.Groups == nil {
		store.Groups = groups.New(groups.Config{Logger: n.config.Logger}).Service
	}
	if store.Queues == nil {
		store.Queues = queues.New(queues.Config{Logger: n.config.Logger})
	}
	var err error
	if n.config.Node, err = cluster.Open(store); err != nil {
		t.Fatal(err)
	}
	n.config.Config.Logger, n.config.brokerConfig.Logger = n.config.Logger, n.config.Logger
	n.broker = broker.New(n.config.brokerConfig)
	n.config.Broker = n.broker
	if n.server, err = New(n.config.Config); err != nil {
		t.Fatal(err)
	}
	go func(s *Server) { _ = s.Serve(l) }(n.server)
}

// stop does nothing to a node that is stopped.
func (n *testNode) stop(t *testing.T) {
	if n.server == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 500*time.Millisecond)
	defer cancel()
	n.broker.Stop()
	n.server.Shutdown(ctx)
	if err := n.config.Node.Close(); err != nil {
		t.Errorf("close the node: %v", err)
	}
	n.server = nil
}

// restart stops every node and starts it again on its directory, at a new URL.
func (s *site) restart() {
	s.t.Helper()
	for _, n := range s.nodes {
		n.stop(s.t)
	}
	for _, n := range s.nodes {
		n.start(s.t, "127.0.0.1:0")
	}
	s.awaitReady()
}

func (s *site) awaitReady() {
	s.t.Helper()
	for _, n := range s.nodes {
		eventually(s.t, "the node is ready", func() bool { return n.config.Node.Ready(s.t.Context()) == nil })
	}
}

// eventually waits for a state that no answer announces.
func eventually(t *testing.T, what string, reached func() bool) {
	t.Helper()
	for deadline := time.Now().Add(longEnough); !reached(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never happened: %s", what)
		}
	}
}

// in returns the same site for a subtest.
func (s *site) in(t *testing.T) *site { return &site{t, s.nodes, s.turn, s.headers} }

// at returns a client of node i alone.
func (s *site) at(i int) *site { return &site{s.t, s.nodes[i : i+1], s.turn, s.headers} }

// with returns a client that adds headers to every request.
func (s *site) with(headers ...string) *site {
	return &site{s.t, s.nodes, s.turn, append(headers[:len(headers):len(headers)], s.headers...)}
}

// url is the path on the next node in turn.
func (s *site) url(path string) string {
	return s.nodes[int(s.turn.Add(1))%len(s.nodes)].url + path
}

var testClient = &http.Client{Timeout: longEnough, Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

// open sends a request and leaves its answer unread. headers are name and value in turn.
func (s *site) open(method, path, body string, headers ...string) *http.Response {
	s.t.Helper()
	request, err := http.NewRequest(method, s.url(path), strings.NewReader(body))
	if err != nil {
		s.t.Fatal(err)
	}
	headers = append(headers[:len(headers):len(headers)], s.headers...)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Add(headers[i], headers[i+1])
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	response, err := testClient.Do(request)
	if err != nil {
		s.t.Fatalf("%s %s: %v", method, path, err)
	}
	return response
}

// reply is a whole answer that agrees with the spec.
type reply struct {
	t      *testing.T
	what   string
	status int
	header http.Header
	body   string
}

func (s *site) do(method, path, body string, headers ...string) reply {
	s.t.Helper()
	response := s.open(method, path, body, headers...)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	r := reply{s.t, fmt.Sprintf("%s %.200s %.200q", method, path, body), response.StatusCode, response.Header, string(data)}
	if err == nil {
		err = checkAgainstSpec(response, data)
	}
	if err != nil {
		s.t.Errorf("%s: %.2000v", r.what, err)
	}
	return r
}

func (s *site) get(path string, headers ...string) reply {
	s.t.Helper()
	return s.do(http.MethodGet, path, "", headers...)
}

func (s *site) post(path, body string, headers ...string) reply {
	s.t.Helper()
	return s.do(http.MethodPost, path, body, headers...)
}

// createTopic returns the topic's path.
func (s *site) createTopic(name, settings string) string {
	s.t.Helper()
	s.do(http.MethodPut, "/v1/topics/"+name, settings).is(http.StatusCreated)
	return "/v1/topics/" + name
}

// is fails the test unless the answer has the status, and its body each of the texts.
func (r reply) is(status int, texts ...string) reply {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("%s: got %d %.1000s, want %d", r.what, r.status, r.body, status)
	}
	for _, text := range texts {
		if !strings.Contains(r.body, text) {
			r.t.Fatalf("%s: got %.2000s, want it to hold %s", r.what, r.body, text)
		}
	}
	return r
}

// fails fails the test unless the answer is that problem, with each of the texts in its detail.
func (r reply) fails(status int, code string, texts ...string) api.Problem {
	r.t.Helper()
	p := parsed[api.Problem](r.is(status))
	if p.Code != code || p.Status != status {
		r.t.Fatalf("%s: got %s, want the code %s", r.what, r.body, code)
	}
	for _, text := range texts {
		if !strings.Contains(p.Detail, text) {
			r.t.Fatalf("%s: got the detail %q, want it to hold %q", r.what, p.Detail, text)
		}
	}
	return p
}

// parsed returns the answer's body as a type of package api.
func parsed[T any](r reply) (v T) {
	r.t.Helper()
	decoder := json.NewDecoder(strings.NewReader(r.body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&v); err != nil {
		r.t.Fatalf("%s: %v in %d %.1000s", r.what, err, r.status, r.body)
	}
	return v
}

var specRouter = sync.OnceValues(func() (routers.Router, error) {
	spec, err := openapi3.NewLoader().LoadFromData(brock.Spec)
	if err != nil {
		return nil, err
	}
	spec.Servers = nil
	return legacy.NewRouter(spec, openapi3.DisableExamplesValidation())
})

func checkAgainstSpec(response *http.Response, body []byte) error {
	contentType := response.Header.Get("Content-Type")
	if failed := response.StatusCode >= http.StatusBadRequest; failed != (contentType == "application/problem+json") {
		return fmt.Errorf("a %d has the Content-Type %q", response.StatusCode, contentType)
	}
	if response.Request.Method == http.MethodHead {
		return nil // The spec lists only the GET.
	}
	router, err := specRouter()
	if err != nil {
		return err
	}
	route, _, err := router.FindRoute(response.Request)
	if err != nil {
		if response.StatusCode < http.StatusBadRequest && response.Request.Method != http.MethodOptions &&
			strings.HasPrefix(response.Request.URL.Path, "/v1/") {
			return fmt.Errorf("a route that is not in the spec answered %d", response.StatusCode)
		}
		return nil
	}
	described := route.Operation.Responses.Status(response.StatusCode)
	if described == nil && response.StatusCode < http.StatusBadRequest && response.StatusCode != http.StatusNotModified {
		return fmt.Errorf("the spec does not list the status %d", response.StatusCode)
	}
	if described != nil && len(body) > 0 && described.Value.Content.Get(contentType) == nil {
		return fmt.Errorf("the spec does not list the Content-Type %q", contentType)
	}
	return openapi3filter.ValidateResponse(context.Background(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: response.Request, Route: route},
		Status:                 response.StatusCode,
		Header:                 response.Header,
		Body:                   io.NopCloser(bytes.NewReader(body)),
		Options:                &openapi3filter.Options{ExcludeResponseBody: !isJSON(contentType) || contentType == "" || response.Header["Content-Encoding"] != nil},
	})
}
