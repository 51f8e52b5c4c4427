package scenario

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/brocklog/brock/loadtest/internal/load"
	"github.com/brocklog/brock/loadtest/internal/testbed"
)

// The shape of the batched load, wherever it is used.
const (
	batchProducers = 16
	batchRecords   = 100
)

// node is a Brock server in a run.
type node struct {
	*testbed.Server
	r *run
}

// brock starts a single node with default settings, but for the NAME=value variables given.
func (r *run) brock(settings ...string) node { return r.brockNodes(1, settings...)[0] }

func (r *run) brockNodes(n int, settings ...string) []node {
	servers := must(r.bed.Brock(r.ctx, r.Brock, n, settings...))
	return workers(n, func(i int) node { return node{servers[i], r} })
}

func (n node) dial() *load.HTTP {
	conn := must(load.Dial(n.r.ctx, n.Addr))
	if n.TLS != nil {
		check(conn.StartTLS(n.r.ctx, n.TLS))
	}
	return &load.HTTP{Conn: conn}
}

// call makes one request outside any measurement, and decodes its answer into result unless that is nil.
func (n node) call(method, target, body string, result any) {
	conn := n.dial()
	defer conn.Close()
	var content []byte
	if body != "" {
		content = []byte(body)
	}
	var headers []string
	if n.AdminToken != "" {
		headers = append(headers, bearer(n.AdminToken))
	}
	answer, err := conn.Do(load.Request(method, target, content, headers...))
	if err != nil {
		check(fmt.Errorf("%s %s: %w", method, target, err))
	}
	if result != nil {
		check(json.Unmarshal(answer, result))
	}
}

type topicState struct {
	SizeBytes  int64 `json:"size_bytes"`
	Partitions []struct {
		Start    int64 `json:"log_start_offset"`
		End      int64 `json:"log_end_offset"`
		Leader   int   `json:"leader"`
		Replicas []int `json:"replicas"`
		InSync   []int `json:"in_sync"`
	} `json:"partition_states"`
}

func (n node) describe(topic string) (state topicState) {
	n.call("GET", "/v1/topics/"+topic, "", &state)
	return state
}

// create makes a topic, and waits until every copy of it is in step. Each setting is a JSON member.
func (n node) create(topic string, partitions int, settings ...string) {
	settings = append(settings, fmt.Sprintf(`"partitions":%d`, partitions))
	n.call("PUT", "/v1/topics/"+topic, "{"+strings.Join(settings, ",")+"}", nil)
	check(n.r.await(time.Minute, func() error {
		for i, p := range n.describe(topic).Partitions {
			if p.Leader == 0 || len(p.InSync) < len(p.Replicas) {
				return fmt.Errorf("partition %d of %s is not in service: %+v", i, topic, p)
			}
		}
		return nil
	}))
}

// written is the number of records ever stored in a topic. It may trail by a second.
func (n node) written(topic string) (records int64) {
	for _, p := range n.describe(topic).Partitions {
		records += p.End
	}
	return records
}

// verify checks that a topic has taken exactly so many records.
func (n node) verify(topic string, records int64) {
	check(n.r.await(5*time.Second, func() error { return sameCount("topic "+topic, n.written(topic), records) }))
}

// recordsBody encodes a produce request. members gives the JSON members that go before each record's value.
func recordsBody(size int, members func(record int) string) []byte {
	return bodyOf(size, members, load.Value)
}

// bodyOf is recordsBody with another series of values.
func bodyOf(size int, members, value func(int) string) []byte {
	records := workers(size, func(i int) string { return "{" + members(i) + `"value":` + value(nextValue()) + "}" })
	return []byte(`{"records":[` + strings.Join(records, ",") + "]}")
}

func keyless(int) string { return "" }

// keyed leaves each record's key to be filled in at every send.
func keyed(int) string { return `"key":"k` + load.Slot + `",` }

var valuesMade int

// nextValue numbers values, so that no two in a run's prebuilt requests are the same.
func nextValue() int {
	valuesMade++
	return valuesMade
}

// sequence returns a counter from 0, for use by any number of workers.
func sequence() func() int64 {
	var n atomic.Int64
	return func() int64 { return n.Add(1) - 1 }
}

func recordsPath(topic string) string { return "/v1/topics/" + topic + "/records" }

func partitionPath(topic string, partition int) string {
	return fmt.Sprintf("/v1/topics/%s/partitions/%d/records", topic, partition)
}

// producer returns a step that sends the request, which holds size records, with its slots filled from fill.
func (n node) producer(request []byte, size int, fill func() int64) load.Step {
	conn, template := n.dial(), load.NewTemplate(request)
	return func() (int, error) {
		answer, err := conn.Do(template.Fill(fill))
		if err == nil {
			err = stored(answer, size)
		}
		return size, err
	}
}

// producers returns steps that each send size keyless records.
func (n node) producers(topic string, count, size int) []load.Step {
	return workers(count, func(int) load.Step {
		return n.producer(load.Request("POST", recordsPath(topic), recordsBody(size, keyless)), size, nil)
	})
}

// produceRig sets up producers on a new topic of one partition.
func (n node) produceRig(count, size int) rig {
	n.create("orders", 1)
	return auditedRig([]node{n}, "orders", count, size)
}

// auditedRig spreads producers over nodes, and checks every offset that an empty topic of one partition gives them.
func auditedRig(nodes []node, topic string, count, size int) rig {
	return auditedRigOf(nodes, topic, count, size, func() []byte {
		return load.Request("POST", recordsPath(topic), recordsBody(size, keyless))
	})
}

// auditedRigOf is auditedRig with each producer's request made by newRequest.
func auditedRigOf(nodes []node, topic string, count, size int, newRequest func() []byte) rig {
	var acknowledged ledger
	steps := workers(count, func(i int) load.Step {
		conn, request := nodes[i%len(nodes)].dial(), newRequest()
		return func() (int, error) {
			answer, err := conn.Do(request)
			if err == nil {
				err = acknowledged.add(answer, size)
			}
			return size, err
		}
	})
	return rig{steps, func(records int64) {
		check(acknowledged.balance())
		nodes[0].verify(topic, records)
	}}
}

// fill stores records, a multiple of batchRecords, in a new topic of one partition.
func (n node) fill(topic string, records int) {
	n.create(topic, 1)
	system := auditedRig([]node{n}, topic, batchProducers, batchRecords)
	defer n.r.profile("fill")()
	must(load.Times(n.r.ctx, int64(records/batchRecords), system.steps))
	system.after(int64(records))
}
