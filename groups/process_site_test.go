package groups_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brocklog/brock/internal/brocktest"
)

// longEnough is how long a test waits for what must happen, on however loaded a machine.
const longEnough = 90 * time.Second

// site is brock processes, which take the requests in turn. The tests' group is g, and it reads orders.
type site struct {
	t     *testing.T
	nodes []*brocktest.Server
	turn  atomic.Int64
}

func onOneAndThree(t *testing.T, test func(*testing.T, *site)) {
	t.Parallel()
	t.Run("nodes=1", func(t *testing.T) { test(t, &site{t: t, nodes: []*brocktest.Server{brocktest.Start(t)}}) })
	t.Run("nodes=3", func(t *testing.T) {
		peers := []string{peerAddress(t), peerAddress(t), peerAddress(t)}
		s := &site{t: t, nodes: make([]*brocktest.Server, len(peers))}
		// No node is ready until all are there.
		var starting sync.WaitGroup
		for i, peer := range peers {
			starting.Go(func() {
				s.nodes[i] = brocktest.Start(t, "BROCK_PEER_LISTEN="+peer, "BROCK_PEERS="+strings.Join(peers, ","),
					"BROCK_CLUSTER_SECRET=the-secret-of-a-test-cluster")
			})
		}
		if starting.Wait(); !t.Failed() {
			test(t, s)
		}
	})
}

var firstPort, portsTaken = 30_000 + rand.IntN(1000), atomic.Int32{}

// peerAddress returns a free address below the range from which the kernel picks ports, so that it stays free across a restart.
func peerAddress(t *testing.T) string {
	for range 1000 {
		if l, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", firstPort+int(portsTaken.Add(1)))); err == nil {
			defer l.Close()
			return l.Addr().String()
		}
	}
	t.Fatal("no free port")
	return ""
}

func eventually(t *testing.T, what string, reached func() bool) {
	t.Helper()
	for deadline := time.Now().Add(longEnough); !reached(); time.Sleep(15 * time.Millisecond) {
		if t.Failed() || time.Now().After(deadline) {
			t.Fatalf("never happened: %s", what)
		}
	}
}

type object map[string]any

// answer has the fields that the tests read, of any route.
type answer struct {
	Code, Detail, Cursor string
	Retriable            bool
	Records              []struct{ Value int }
	Assignment           []struct{}
	Offsets              []struct {
		Offset   int
		Metadata string
	}
}

// send repeats a request until it has an answer that is not retriable.
func (s *site) send(method, path string, body object, headers ...string) answer {
	for deadline := time.Now().Add(longEnough); ; time.Sleep(20 * time.Millisecond) {
		got, err := s.try(method, path, body, headers)
		if err != nil {
			got = answer{Code: "no answer", Detail: err.Error(), Retriable: true}
		}
		if !got.Retriable || time.Now().After(deadline) {
			return got
		}
	}
}

var client = &http.Client{Timeout: longEnough}

func (s *site) try(method, path string, body object, headers []string) (got answer, err error) {
	var text []byte
	if body != nil {
		if text, err = json.Marshal(body); err != nil {
			return got, err
		}
	}
	request, err := http.NewRequest(method, s.nodes[int(s.turn.Add(1))%len(s.nodes)].URL()+path, bytes.NewReader(text))
	if err != nil {
		return got, err
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := client.Do(request)
	if err != nil {
		return got, err
	}
	defer response.Body.Close()
	err = json.NewDecoder(response.Body).Decode(&got)
	return got, err
}

func (s *site) must(method, path string, body object, headers ...string) answer {
	s.t.Helper()
	got := s.send(method, path, body, headers...)
	if got.Code != "" {
		s.t.Errorf("%s %s got %s: %s", method, path, got.Code, got.Detail)
	}
	return got
}

func (s *site) createTopic(name string, partitions int) {
	s.must("PUT", "/v1/topics/"+name, object{"partitions": partitions})
}

// fill deals the values from first on out to the partitions.
func (s *site) fill(topic string, partitions, first, count int) {
	records := make([]object, count)
	for i := range records {
		records[i] = object{"partition": i % partitions, "value": first + i}
	}
	s.must("POST", "/v1/topics/"+topic+"/records", object{"records": records}, "Idempotency-Key", fmt.Sprint(first))
}

// committed counts the records that the group has committed.
func (s *site) committed() (records int) {
	for _, c := range s.must("GET", "/v1/groups/g/commits", nil).Offsets {
		records += c.Offset
	}
	return records
}

type consumer struct {
	*site
	name, cursor string
}

func (c *consumer) poll(fields object) answer {
	c.t.Helper()
	fields["topics"], fields["cursor"], fields["session_timeout"] = []string{"orders"}, c.cursor, "1h"
	got := c.must("POST", "/v1/groups/g/members/"+c.name+"/poll", fields)
	c.cursor = got.Cursor
	return got
}
