package kafka

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/internal/kafkatest"
)

// creation asks for a topic whose configs are given as name=value.
func creation(name string, partitions int32, replicas int16, configs ...string) *kmsg.CreateTopicsRequest {
	asked := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: partitions, ReplicationFactor: replicas}
	for _, config := range configs {
		name, value, _ := strings.Cut(config, "=")
		asked.Configs = append(asked.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: &value})
	}
	return &kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{asked}}
}

func (r *rig) create(client *kgo.Client, name string, partitions int32, configs ...string) {
	r.t.Helper()
	if got := ask[*kmsg.CreateTopicsResponse](r, client, creation(name, partitions, -1, configs...)).Topics[0]; got.ErrorCode != 0 {
		r.t.Fatal(*got.ErrorMessage)
	}
}

// givenConfigs lists a topic's configs that are not defaults.
func (r *rig) givenConfigs(client *kgo.Client, topic string) string {
	q := &kmsg.DescribeConfigsRequest{Resources: []kmsg.DescribeConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic}}}
	var given []string
	for _, c := range ask[*kmsg.DescribeConfigsResponse](r, client, q).Resources[0].Configs {
		if c.Source == kmsg.ConfigSourceDynamicTopicConfig {
			given = append(given, c.Name+"="+*c.Value)
		}
	}
	return strings.Join(given, " ")
}

func TestCreateTopics(t *testing.T) {
	t.Parallel()
	r := startRig(t, options{})
	r.createTopic("old", 1)
	client := r.client()
	for _, c := range []struct {
		request *kmsg.CreateTopicsRequest
		want    string
	}{
		{creation("a", -1, -1), "1"},
		{creation("b", 4, 1), "4"},
		{creation("old", 1, 1), "TOPIC_ALREADY_EXISTS"},
		{creation("a b", 1, 1), "INVALID_TOPIC_EXCEPTION"},
		{creation("c", 0, 1), "INVALID_PARTITIONS"},
		{creation("c", 1, 2), "INVALID_REPLICATION_FACTOR"},
		{creation("c", 1, 1, "retention=1"), "INVALID_CONFIG"},
		{creation("c", 1, 1, "retention.ms=soon"), "INVALID_CONFIG"},
		{creation("c", 1, 1, "cleanup.policy="), "INVALID_CONFIG"},
	} {
		// Only validating first must leave the answer to the real request the same.
		for _, c.request.ValidateOnly = range []bool{true, false} {
			got := ask[*kmsg.CreateTopicsResponse](r, client, c.request).Topics[0]
			if word := wordOf(got.ErrorCode, int64(got.NumPartitions)); word != c.want || got.Configs == nil {
				t.Errorf("%+v: got %s with the configs %v, want %s", c.request, word, got.Configs, c.want)
			}
		}
	}

	grow := func(count int32) string {
		q := &kmsg.CreatePartitionsRequest{Topics: []kmsg.CreatePartitionsRequestTopic{{Topic: "b", Count: count}}}
		return wordOf(ask[*kmsg.CreatePartitionsResponse](r, client, q).Topics[0].ErrorCode, 0)
	}
	remove := func() string {
		q := &kmsg.DeleteTopicsRequest{Topics: []kmsg.DeleteTopicsRequestTopic{{Topic: new("b")}}}
		return wordOf(ask[*kmsg.DeleteTopicsResponse](r, client, q).Topics[0].ErrorCode, 0)
	}
	if got := fmt.Sprintln(grow(6), grow(5), remove(), remove()); got != "0 INVALID_PARTITIONS 0 UNKNOWN_TOPIC_OR_PARTITION\n" {
		t.Errorf("got %s", got)
	}
}

func TestConfigsAreReadBackAsGivenAndHonoured(t *testing.T) {
	t.Parallel()
	r := startRig(t, options{})
	client := r.client()
	for i, c := range []struct{ configs, overHTTP string }{
		{"", `"retention_time":"7d"`},
		{"cleanup.policy=compact retention.ms=1000", `"retention_time":"forever"`},
		{"cleanup.policy=compact retention.bytes=10", `"retention_bytes":-1`},
		{"cleanup.policy=delete,compact retention.ms=1000", `"retention_time":"1s"`},
		{"retention.ms=9223372036854775807", `"retention_time":"forever"`},
		{"retention.ms=0", `"retention_time":"1ms"`},
		{"max.message.bytes=10485760 segment.ms=5", `"max_record_bytes":8388608`},
	} {
		name := fmt.Sprint("t", i)
		r.create(client, name, 1, strings.Fields(c.configs)...)
		if got := r.givenConfigs(client, name); got != c.configs {
			t.Errorf("%s is read back as %s", c.configs, got)
		}
		if _, got := r.http("GET", "/v1/topics/"+name, ""); !strings.Contains(got, c.overHTTP) {
			t.Errorf("%s gave %s", c.configs, got)
		}
	}

	r.http("PATCH", "/v1/topics/t1", `{"retention_time":"1h"}`)
	change := func(op kmsg.IncrementalAlterConfigOp, name, value string) string {
		q := &kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
			ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: "t1",
			Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Op: op, Name: name, Value: &value}},
		}}}
		code := ask[*kmsg.IncrementalAlterConfigsResponse](r, client, q).Resources[0].ErrorCode
		return wordOf(code, 0) + " " + r.givenConfigs(client, "t1")
	}
	for _, step := range [][2]string{
		{change(kmsg.IncrementalAlterConfigOpSet, "cleanup.policy", "delete"), "INVALID_CONFIG cleanup.policy=compact,delete retention.ms=3600000"},
		{change(kmsg.IncrementalAlterConfigOpSubtract, "cleanup.policy", "delete"), "0 cleanup.policy=compact retention.ms=3600000"},
		{change(kmsg.IncrementalAlterConfigOpDelete, "retention.ms", ""), "0 cleanup.policy=compact"},
	} {
		if step[0] != step[1] {
			t.Errorf("got %s, want %s", step[0], step[1])
		}
	}

	r.create(client, "stamped", 1, "message.timestamp.type=LogAppendTime")
	r.produce(client, &kgo.Record{Topic: "stamped", Timestamp: time.UnixMilli(5)})
	if got := r.consume("stamped", 1)[0]; got.Attrs.TimestampType() != 1 || time.Since(got.Timestamp) > time.Hour {
		t.Errorf("with LogAppendTime, got %v of type %d", got.Timestamp, got.Attrs.TimestampType())
	}
}

func TestATokenDoesTheSameThroughBothProtocols(t *testing.T) {
	t.Parallel()
	r := startRig(t, options{broker: broker.Config{AdminToken: adminSecret, AutoCreateTopics: true}})
	code := func(client *kgo.Client, q kmsg.Request) int16 {
		switch a := ask[kmsg.Response](r, client, q).(type) {
		case *kmsg.ProduceResponse:
			return a.Topics[0].Partitions[0].ErrorCode
		case *kmsg.FetchResponse:
			return a.Topics[0].Partitions[0].ErrorCode
		case *kmsg.ListOffsetsResponse:
			return a.Topics[0].Partitions[0].ErrorCode
		case *kmsg.DeleteRecordsResponse:
			return a.Topics[0].Partitions[0].ErrorCode
		case *kmsg.MetadataResponse:
			return a.Topics[0].ErrorCode
		case *kmsg.DescribeConfigsResponse:
			return a.Resources[0].ErrorCode
		case *kmsg.AlterConfigsResponse:
			return a.Resources[0].ErrorCode
		case *kmsg.CreatePartitionsResponse:
			return a.Topics[0].ErrorCode
		case *kmsg.CreateTopicsResponse:
			return a.Topics[0].ErrorCode
		case *kmsg.DeleteTopicsResponse:
			return a.Topics[0].ErrorCode
		}
		panic(q)
	}
	offsetAt := func(topic string, timeMs int64) kmsg.Request {
		return &kmsg.ListOffsetsRequest{Topics: []kmsg.ListOffsetsRequestTopic{{Topic: topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{{Timestamp: timeMs}}}}}
	}
	for i, grant := range []string{"produce t*", "consume t*", "manage t*", "group t*", "manage other", "admin *"} {
		secret := r.token(fmt.Sprint("token", i), grant)
		client := r.clientAs(secret, kgo.MaxVersions(kversion.V2_8_0()))
		k, h := fmt.Sprint("tk", i), fmt.Sprint("th", i)
		r.createTopic(k, 1)
		r.createTopic(h, 1)
		for _, c := range []struct {
			request            kmsg.Request
			method, path, body string
		}{
			{kafkatest.Produce(k, 0, sequenced(kafkatest.NoProducer, -1, -1)), "POST", "/records", `{"value":1}`},
			{kafkatest.Fetch(k, 0, 0, 0), "GET", "/partitions/0/records?offset=0", ""},
			{offsetAt(k, -1), "GET", "/partitions/0", ""},
			{offsetAt(k, 5), "GET", "/partitions/0/records?from=-1h", ""},
			{&kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &k}}}, "GET", "", ""},
			{&kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: new(k + "-auto")}}, AllowAutoTopicCreation: true}, "POST", "-auto/records", `{"value":1}`},
			{&kmsg.DescribeConfigsRequest{Resources: []kmsg.DescribeConfigsRequestResource{{ResourceType: 2, ResourceName: k}}}, "GET", "", ""},
			{&kmsg.AlterConfigsRequest{Resources: []kmsg.AlterConfigsRequestResource{{ResourceType: 2, ResourceName: k}}}, "PATCH", "", `{"retention_time":"1h"}`},
			{&kmsg.CreatePartitionsRequest{Topics: []kmsg.CreatePartitionsRequestTopic{{Topic: k, Count: 2}}}, "PATCH", "", `{"partitions":2}`},
			{&kmsg.DeleteRecordsRequest{Topics: []kmsg.DeleteRecordsRequestTopic{{Topic: k, Partitions: make([]kmsg.DeleteRecordsRequestTopicPartition, 1)}}},
				"DELETE", "/partitions/0/records?before=0", ""},
			{creation(k+"-new", 1, 1), "PUT", "-new", "{}"},
			{&kmsg.DeleteTopicsRequest{Topics: []kmsg.DeleteTopicsRequestTopic{{Topic: &k}}}, "DELETE", "", ""},
		} {
			got := code(client, c.request)
			status, answer := r.httpAs(secret, c.method, "/v1/topics/"+h+c.path, c.body)
			if (got == 0) != (status < 300) || (status >= 300 && status != 403) {
				t.Errorf("%s: %s gave %s, and HTTP %d %s", grant, kmsg.NameForKey(c.request.Key()), wordOf(got, 0), status, answer)
			}
		}
	}
}

func TestConfigChangesAtOnceAreAllKept(t *testing.T) {
	t.Parallel()
	r := startRig(t, options{})
	r.createTopic("t", 1)
	want := []string{"flush.ms=1", "retention.bytes=2", "retention.ms=3", "segment.ms=4"}
	var clients sync.WaitGroup
	for _, config := range want {
		name, value, _ := strings.Cut(config, "=")
		conn := r.nodes[0].dial()
		clients.Go(func() {
			must(kafkatest.Do[*kmsg.IncrementalAlterConfigsResponse](conn, &kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
				ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: "t",
				Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: name, Value: &value}},
			}}}))
		})
	}
	clients.Wait()
	if got := r.givenConfigs(r.client(), "t"); got != strings.Join(want, " ") {
		t.Errorf("got %s", got)
	}
}
