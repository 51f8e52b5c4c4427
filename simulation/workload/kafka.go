package workload

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brocklog/brock/internal/kafkatest"
	"github.com/brocklog/brock/simulation/history"
)

// KafkaPort is where each node must listen for Kafka's protocol, on the host of its URL.
const KafkaPort = "9092"

const (
	wire           = "wire" // written and followed by Kafka's protocol
	wirePartitions = 2
)

// Kafka is idempotent producers, a reader and a group that speak its protocol.
var Kafka = Workload{
	Topics: []Topic{{wire, wirePartitions, history.Kept, nil}},
	writers: []role{
		{"pipeliner", 2, (*client).pipeline},
		{"newcomer", 1, (*client).produceToNewTopics},
		// It is among the writers because it ends by itself, and must.
		{"fetcher", 1, (*client).fetchToTheEnd},
	},
	followers: []role{{"member", 3, (*client).consumeInKafkaGroup}},
	caughtUp:  kafkaGroupCaughtUp,
}

// kafkaAnytime lists the refusals that faults can cause on any request.
var kafkaAnytime = []error{nil, kerr.NotLeaderForPartition, kerr.RequestTimedOut, kerr.KafkaStorageError}

// dialKafka returns nil if there is no connection. The connection is closed when the client is stopped.
func (c *client) dialKafka(host string) (conn *kafkatest.Conn, hangUp func()) {
	dial := transportOf(c.ctx).DialContext
	if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	ctx, cancel := context.WithTimeout(c.ctx, time.Second)
	defer cancel()
	socket, err := dial(ctx, "tcp", net.JoinHostPort(host, KafkaPort))
	if err != nil {
		return nil, nil
	}
	forget := context.AfterFunc(c.ctx, func() { _ = socket.Close() })
	hangUp = func() {
		forget()
		_ = socket.Close()
	}
	conn = &kafkatest.Conn{Conn: socket, Timeout: 1500 * time.Millisecond}
	if c.oneIn(4) || c.calm.Load() {
		conn.Timeout = 6 * time.Second // outlasts the server's own limit, to hear its verdict
	}
	return conn, hangUp
}

func (c *client) anyHost() string {
	nodes := c.cfg.Nodes()
	u, _ := url.Parse(nodes[c.random.IntN(len(nodes))])
	return u.Hostname()
}

// askAnyNode reports whether it got an answer.
func askAnyNode[A kmsg.Response](c *client, request kmsg.Request) (answer A, ok bool) {
	conn, hangUp := c.dialKafka(c.anyHost())
	if conn == nil {
		return answer, false
	}
	defer hangUp()
	answer, err := kafkatest.Do[A](conn, request)
	return answer, err == nil
}

// dialLeader goes where Metadata says, or now and then to any node, as a client with outdated metadata would.
func (c *client) dialLeader(p history.Partition) (conn *kafkatest.Conn, hangUp func()) {
	if !c.calm.Load() && c.oneIn(5) {
		return c.dialKafka(c.anyHost())
	}
	request := &kmsg.MetadataRequest{Version: 9, Topics: []kmsg.MetadataRequestTopic{{Topic: &p.Topic}}}
	answer, ok := askAnyNode[*kmsg.MetadataResponse](c, request)
	if !ok {
		return nil, nil
	}
	if code := answer.Topics[0].ErrorCode; code != 0 {
		c.History.Report("unexpected-answer", "Metadata of %s at %s: %v", p.Topic, c.Now(), kerr.ErrorForCode(code))
		return nil, nil
	}
	for _, node := range answer.Brokers {
		if node.NodeID == answer.Topics[0].Partitions[p.Index].Leader && strconv.Itoa(int(node.Port)) == KafkaPort {
			return c.dialKafka(node.Host)
		}
	}
	return nil, nil
}

// judgeKafka counts an answer, and reports one that faults do not explain under the rule given.
func (c *client) judgeKafka(rule, request string, code int16) (ok bool) {
	c.recordKafkaAnswer(request, code)
	err := kerr.ErrorForCode(code)
	if !slices.Contains(kafkaAnytime, err) {
		c.History.Report(rule, "%s by %s at %s: %v", request, c.name, c.Now(), err)
	}
	return err == nil
}

func (c *client) recordKafkaAnswer(request string, code int16) {
	answer := Answer{Outcome: history.Done}
	if code != 0 {
		answer = Answer{Code: kerr.TypedErrorForCode(code).Message}
	}
	c.recordAnswer(c.name, "", Request{Method: request}, answer, history.Span{})
}

// pipeline writes to one partition, which another producer may share, until the faults are over.
func (c *client) pipeline() {
	p := c.newPipeliner(history.Partition{Topic: wire, Index: c.random.IntN(wirePartitions)})
	p.acknowledged = func(b *sentBatch, first int64) {
		placed := make([]Record, len(b.records))
		for i := range placed {
			placed[i] = Record{Partition: p.partition.Index, Offset: first + int64(i)}
		}
		c.recordWrite(history.Write{Span: history.Span{Call: b.made, Return: c.Now()}, Outcome: history.Done}, wire, b.records, placed)
	}
	for c.writing(100 * time.Millisecond) {
		p.sendWindow()
	}
	p.close()
	for _, b := range p.window {
		c.recordWrite(history.Write{Span: history.Span{Call: b.made, Return: c.Now()}, Outcome: history.Unknown}, wire, b.records, nil)
	}
}

// produceToNewTopics is each topic's only writer, so a record's offset must be its sequence number.
func (c *client) produceToNewTopics() {
	for round := 0; c.writing(time.Second); round++ {
		name := fmt.Sprint(c.name, "-", round)
		created, _ := c.attempt(Request{Method: http.MethodPut, Path: "/v1/topics/" + name, Body: Object{}}, nil, "invalid_request")
		if !created.OK() {
			continue
		}
		p := c.newPipeliner(history.Partition{Topic: name})
		p.acknowledged = func(b *sentBatch, first int64) {
			if first != int64(b.sequence) {
				c.History.Report("order", "the new topic %s has sequence %d at offset %d", name, b.sequence, first)
			}
		}
		p.sendWindow()
		p.close()
		c.attempt(Request{Method: http.MethodDelete, Path: "/v1/topics/" + name}, nil, "topic_not_found")
	}
}

// fetchToTheEnd follows each partition without a gap or a reset. Once the faults are over it must reach their ends.
func (c *client) fetchToTheEnd() {
	var next [wirePartitions]int64
	for index := 0; c.writing(100 * time.Millisecond); index = (index + 1) % wirePartitions {
		c.fetchSome(history.Partition{Topic: wire, Index: index}, &next[index], 3)
	}
	states, err := c.cfg.Nodes().Describe(c.ctx, wire)
	if err != nil {
		return
	}
	for index, state := range states {
		for next[index] < state.End && c.pace(10*time.Millisecond) {
			c.fetchSome(history.Partition{Topic: wire, Index: index}, &next[index], 3)
		}
	}
}

func (c *client) fetchSome(p history.Partition, next *int64, fetches int) {
	conn, hangUp := c.dialLeader(p)
	if conn == nil {
		return
	}
	defer hangUp()
	for range fetches {
		span := history.Span{Call: c.Now()}
		answer, err := kafkatest.Do[*kmsg.FetchResponse](conn, kafkatest.Fetch(p.Topic, p.Index, *next, 300*time.Millisecond))
		if err != nil {
			return
		}
		fetched := answer.Topics[0].Partitions[0]
		if !c.judgeKafka("reset", fmt.Sprint("Fetch ", p, " from ", *next), fetched.ErrorCode) {
			return
		}
		records, err := decodeFetched(p, fetched.RecordBatches)
		if err != nil {
			c.History.Report("unexpected-answer", "a fetch of %s from %d cannot be decoded: %v", p, *next, err)
		}
		for _, r := range records {
			if r.Offset != *next {
				c.History.Report("gap", "a fetch of %s gave offset %d where %d was due", p, r.Offset, *next)
			}
			*next = r.Offset + 1
		}
		span.Return = c.Now()
		history.Add(c.History, &c.History.Deliveries, history.Delivery{Span: span, Group: c.name, Records: observed(records)})
	}
}

func decodeFetched(p history.Partition, fetched []byte) (all []Record, err error) {
	batches, err := kafkatest.Batches(fetched)
	if err != nil {
		return nil, err
	}
	for _, b := range batches {
		records, err := kafkatest.Records(b)
		if err != nil {
			return nil, err
		}
		for _, r := range records {
			headers := map[string]string{}
			for _, h := range r.Headers {
				headers[h.Key] = string(h.Value)
			}
			offset := b.FirstOffset + int64(r.OffsetDelta)
			all = append(all, Record{Topic: p.Topic, Partition: p.Index, Offset: offset, Key: string(r.Key), Value: r.Value, Headers: headers})
		}
	}
	return all, nil
}
