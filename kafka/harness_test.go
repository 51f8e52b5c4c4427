package kafka

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/groups"
	"github.com/brocklog/brock/queues"
	"github.com/brocklog/brock/server"
)

// patience bounds every wait of a test. It is long, since the machine may be loaded.
const patience = time.Minute

const adminSecret = "the-admin-token-of-a-test"

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// options set up a rig's nodes.
type options struct {
	nodes  int
	node   cluster.Config
	broker broker.Config
	kafka  Config
	groups groups.Config
}

// rig is a cluster in this process, whose nodes serve Kafka and HTTP.
type rig struct {
	t     testing.TB
	opts  options
	nodes []*testNode
}

// testNode keeps its directory and addresses through a restart.
type testNode struct {
	rig     *rig
	config  cluster.Config
	address string
	url     string
	node    *cluster.Node
	broker  *broker.Broker
	// stop does nothing the second time.
	stop func()
}

func listen(address string) net.Listener { return must(net.Listen("tcp", address)) }

func freeAddress() string {
	l := listen("127.0.0.1:0")
	defer l.Close()
	return l.Addr().String()
}

func startRig(t testing.TB, opts options) *rig {
	r := &rig{t: t, opts: opts}
	var peers []string
	for range max(opts.nodes, 1) {
		n := &testNode{rig: r, config: opts.node, address: "127.0.0.1:0"}
		n.config.DataDir = cmp.Or(opts.node.DataDir, t.TempDir())
		if opts.nodes > 1 {
			n.config.PeerListen = freeAddress()
			n.config.Secret = "the-cluster-secret-of-a-test"
			peers = append(peers, n.config.PeerListen)
		}
		r.nodes = append(r.nodes, n)
	}
	for _, n := range r.nodes {
		n.config.Peers = peers
		n.start()
		t.Cleanup(func() { n.stop() })
	}
	for _, n := range r.nodes {
		r.eventually("every node knows every Kafka address", func() bool {
			known := 0
			for _, member := range n.node.Metadata().Members {
				if member.Kafka != "" || opts.nodes <= 1 {
					known++
				}
			}
			return known == len(r.nodes) && n.broker.Ready(t.Context()) == nil
		})
	}
	return r
}

func (n *testNode) start() {
	log := slog.New(slog.NewTextHandler(n.rig.t.Output(), &slog.HandlerOptions{Level: slog.LevelError}))
	listener := listen(n.address)
	n.address = listener.Addr().String()
	n.config.Kafka = n.address
	n.config.Logger = log
	groupsConfig := n.rig.opts.groups
	groupsConfig.Logger = log
	n.config.Groups = groups.New(groupsConfig).Service
	n.config.Queues = queues.New(queues.Config{Logger: log})
	node := must(cluster.Open(n.config))

	brokerConfig := n.rig.opts.broker
	brokerConfig.Node = node
	brokerConfig.Logger = log
	b := broker.New(brokerConfig)
	kafkaConfig := n.rig.opts.kafka
	kafkaConfig.Broker = b
	kafkaConfig.Logger = log
	kafkaServer := New(kafkaConfig)
	go func() { _ = kafkaServer.Serve(listener, 0) }()
	httpServer := must(server.New(server.Config{Broker: b, Logger: log}))
	httpListener := listen("127.0.0.1:0")
	go func() { _ = httpServer.Serve(httpListener) }()

	n.node = node
	n.broker = b
	n.url = "http://" + httpListener.Addr().String()
	n.stop = sync.OnceFunc(func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		b.Stop()
		kafkaServer.Shutdown(ctx)
		httpServer.Shutdown(ctx)
		_ = node.Close()
	})
}

func (n *testNode) restart() {
	n.stop()
	n.start()
}

func (r *rig) eventually(what string, holds func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("it never came true that %s", what)
		}
	}
}

// ctx ends after patience.
func (r *rig) ctx() context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	r.t.Cleanup(cancel)
	return ctx
}

// client returns a franz-go client that is closed with the test. It has the admin token, if there is one.
func (r *rig) client(opts ...kgo.Opt) *kgo.Client {
	return r.clientAs(r.opts.broker.AdminToken, opts...)
}

func (r *rig) clientAs(secret string, opts ...kgo.Opt) *kgo.Client {
	var seeds []string
	for _, n := range r.nodes {
		seeds = append(seeds, n.address)
	}
	all := []kgo.Opt{kgo.SeedBrokers(seeds...), kgo.MetadataMinAge(50 * time.Millisecond), kgo.FetchMaxWait(200 * time.Millisecond)}
	if secret != "" {
		all = append(all, kgo.SASL(plain.Auth{User: "anyone", Pass: secret}.AsMechanism()))
	}
	client := must(kgo.NewClient(append(all, opts...)...))
	r.t.Cleanup(client.Close)
	return client
}

// ask sends one request as it is, to the first node, and returns its answer.
func ask[A kmsg.Response](r *rig, client *kgo.Client, q kmsg.Request) A {
	r.t.Helper()
	response, err := client.SeedBrokers()[0].Request(r.ctx(), q)
	if err != nil {
		r.t.Fatalf("%s: %v", kmsg.NameForKey(q.Key()), err)
	}
	return response.(A)
}

// asAdmin runs work in a call of the first node.
func (r *rig) asAdmin(work func(*broker.Call) error) {
	r.t.Helper()
	b := r.nodes[0].broker
	call := b.Begin(r.t.Context(), must(b.Authenticate(r.t.Context(), adminSecret)))
	defer call.End()
	if err := work(call); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) createTopic(name string, partitions int) {
	r.t.Helper()
	r.createTopicWith(name, meta.SettingsPatch{Partitions: &partitions})
}

func (r *rig) createTopicWith(name string, settings meta.SettingsPatch) {
	r.t.Helper()
	r.asAdmin(func(call *broker.Call) error {
		_, _, err := call.Topics().Create(name, settings)
		return err
	})
}

// token returns the secret of a new token, whose grants are given as "action resource".
func (r *rig) token(name string, grants ...string) (secret string) {
	r.t.Helper()
	var list []meta.Grant
	for _, grant := range grants {
		action, resource, _ := strings.Cut(grant, " ")
		list = append(list, meta.Grant{Action: action, Resource: resource})
	}
	r.asAdmin(func(call *broker.Call) (err error) {
		_, secret, err = call.Tokens().Create(name, list)
		return err
	})
	return secret
}

// http sends a JSON request to the first node, with the admin token if there is one.
func (r *rig) http(method, path, body string) (status int, answer string) {
	r.t.Helper()
	return r.httpAs(r.opts.broker.AdminToken, method, path, body)
}

func (r *rig) httpAs(secret, method, path, body string) (status int, answer string) {
	r.t.Helper()
	request := must(http.NewRequestWithContext(r.ctx(), method, r.nodes[0].url+path, strings.NewReader(body)))
	request.Close = true
	if body != "" {
		request.Header.Set("Content-Type", "application/json")
	}
	if secret != "" {
		request.Header.Set("Authorization", "Bearer "+secret)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		r.t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}
