package server

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/server/api"
)

func TestTopics(t *testing.T) {
	holdRules(t, map[string]rule{
		"defaults": topicDefaults, "create again": createAgain, "names": topicNames, "bad settings": badSettings,
		"durations": durationsReadBack, "alter": alterTopic, "list": listTopics, "counts": topicCounts, "delete": deleteTopic,
		"routes": routeErrors, "operating": operatingRoutes,
	})
}

func topicDefaults(t *testing.T, s *site, topic string) {
	body := s.put(topic, "").is(http.StatusCreated).body
	settings, states, _ := strings.Cut(regexp.MustCompile(`"id":"[0-9A-Z]{26}"`).ReplaceAllString(body, `"id":"ID"`), `,"leader"`)
	expect(t, "the topic", settings, fmt.Sprintf(`{"name":"defaults","id":"ID","partitions":1,"replication_factor":%d,"partitioner":"murmur2",`+
		`"retention_time":"7d","retention_bytes":-1,"compact":false,"tombstone_retention":"1d","dedupe_window":"10m","max_record_bytes":1048576,`+
		`"message_count":0,"size_bytes":0,"skew":{"max_depth":0,"avg_depth":0,"ratio":0,"skewed":false},`+
		`"partition_states":[{"partition":0,"log_start_offset":0,"log_end_offset":0,"message_count":0,"size_bytes":0`, len(s.nodes)))
	if strings.Contains(states, "warnings") {
		t.Fatalf("a new topic has warnings: %s", body)
	}
	s.put(topic+"2", `{"compact":true,"partitions":null}`).is(http.StatusCreated, `"retention_time":"forever"`, `"partitions":1`)
}

func createAgain(t *testing.T, s *site, topic string) {
	var answers []func() reply
	for range 6 {
		answers = append(answers, s.inBackground(http.MethodPut, topic, `{"partitions":2,"retention_time":"168h"}`))
	}
	statuses, ids := map[int]int{}, map[string]bool{}
	for _, answer := range answers {
		r := answer()
		statuses[r.status]++
		ids[parsed[api.Topic](r).ID] = true
	}
	expect(t, "statuses and ids", fmt.Sprint(statuses, len(ids)), "map[200:5 201:1] 1")
	s.put(topic, `{"retention_time":"7d"}`).is(http.StatusOK, `"partitions":2`)
	s.put(topic, "").is(http.StatusOK)
	s.put(topic, `{"partitions":3}`).fails(http.StatusConflict, "topic_exists", "partitions", "PATCH")
}

func topicNames(t *testing.T, s *site, _ string) {
	for _, name := range []string{"Case", "case", "a.b_c-9", "...", strings.Repeat("n", 249)} {
		s.put("/v1/topics/"+name, "").is(http.StatusCreated, `"name":"`+name+`"`)
	}
	for _, name := range []string{"%2e", "%2E%2E", "a%20b", "a%2Fb", "caf%C3%A9", "a%00", "a*", "%2561", strings.Repeat("n", 250)} {
		s.put("/v1/topics/"+name, "").invalid("topic")
		s.get("/v1/topics/" + name + "/records").invalid("topic")
	}
}

func badSettings(t *testing.T, s *site, topic string) {
	for body, detail := range map[string]string{
		`{"partitons":2}`:                  "partitons",
		`{"Partitions":2}`:                 "Partitions",
		`{"partitions":2,"partitions":2}`:  "partitions",
		`{"partitions":0}`:                 "1 to 1024",
		`{"partitions":1025}`:              "1 to 1024",
		`{"partitions":"6"}`:               "partitions",
		`{"partitions":1.5}`:               "partitions",
		`{"replication_factor":4}`:         "number of nodes",
		`{"partitioner":"md5"}`:            "murmur2 or crc32",
		`{"retention_time":3600}`:          "unit",
		`{"retention_time":"3600"}`:        "unit",
		`{"retention_time":"-1h"}`:         "retention_time",
		`{"retention_time":"99999999y"}`:   "retention_time",
		`{"retention_bytes":-2}`:           "retention_bytes",
		`{"dedupe_window":"31d"}`:          "30d",
		`{"max_record_bytes":8388609}`:     "8 MiB",
		`{"compact":"yes"}`:                "compact",
		`{"partitions":2`:                  "cut short",
		`{"partitions":2}{}`:               "goes on",
		`[]`:                               "object",
		`partitions=2`:                     "JSON",
		"{\"partitioner\":\"murmur\xff\"}": "UTF-8",
	} {
		s.put(topic, body).invalid(detail)
	}
	s.put(topic, "{}", "Content-Type", "text/xml").fails(http.StatusUnsupportedMediaType, "unsupported_media_type", "text/xml")
	s.put(topic+"?partitions=2", "").invalid("partitions")
	s.get(topic).fails(http.StatusNotFound, "topic_not_found", "bad-settings")
}

func durationsReadBack(t *testing.T, s *site, topic string) {
	s.put(topic, "").is(http.StatusCreated)
	for given, want := range map[string]string{"168h": "7d", "1h30m": "90m", "7y": "2555d", "1500ms": "1500ms", "120s": "2m", "forever": "forever"} {
		s.patch(topic, `{"retention_time":"`+given+`"}`).is(http.StatusOK, `"retention_time":"`+want+`"`)
	}
	s.patch(topic, `{"tombstone_retention":0}`).is(http.StatusOK, `"tombstone_retention":"0`)
}

func alterTopic(t *testing.T, s *site, topic string) {
	s.patch(topic, "{}").fails(http.StatusNotFound, "topic_not_found")
	s.put(topic, `{"partitions":2,"dedupe_window":"1h"}`).is(http.StatusCreated)
	s.patch(topic, `{"partitions":3}`).is(http.StatusOK, `"partitions":3`, `"dedupe_window":"1h"`, `"warnings":["`, "keys move")
	s.produce(inPartition(topic, 2), `{"value":1}`)
	if again := parsed[api.Topic](s.patch(topic, `{"partitions":3,"max_record_bytes":5}`).is(http.StatusOK)); again.Warnings != nil {
		t.Fatalf("warnings with no growth: %v", *again.Warnings)
	}
	s.post(topic+"/records", `{"value":123456}`).fails(http.StatusRequestEntityTooLarge, "too_large", "max_record_bytes")
	s.patch(topic, `{"partitions":2,"dedupe_window":"2h"}`).invalid("only grow")
	s.patch(topic, `{"partitioner":"crc32"}`).invalid("fixed at creation")
	s.patch(topic, `{"compact":true}`).invalid("fixed at creation")
	s.get(topic).is(http.StatusOK, `"partitions":3`, `"dedupe_window":"1h"`)
	s.put(topic+"2", `{"compact":true}`).is(http.StatusCreated)
	s.patch(topic+"2", `{"partitions":2}`).invalid("deleted keys would come back")
}

func listTopics(t *testing.T, s *site, _ string) {
	for _, name := range []string{"zz-c", "zz-a", "zz-b"} {
		s.createTopic(name, "")
	}
	for query, want := range map[string]string{"after=zz&limit=2": "zz-a zz-b true", "after=zz-a&limit=2": "zz-b zz-c false"} {
		list, got := parsed[api.TopicList](s.get("/v1/topics?"+query).is(http.StatusOK)), ""
		for _, topic := range list.Topics {
			got += topic.Name + " "
			expect(t, "partition_states in a list", topic.PartitionStates, nil)
		}
		expect(t, query, got+fmt.Sprint(list.HasMore), want)
	}
	s.get("/v1/topics?after=zz-c").equals(`{"topics":[],"has_more":false}`)
	s.get("/v1/topics?limit=0").invalid("limit")
}

func topicCounts(t *testing.T, s *site, topic string) {
	s.put(topic, `{"partitions":3}`).is(http.StatusCreated)
	const tenBytes = `{"key":"ab","value":"xy","headers":{"h":"val"}}`
	s.produce(inPartition(topic, 1), batchOf(99, tenBytes))
	shows := func(path, text string) {
		eventually(t, path+" shows "+text, func() bool { return strings.Contains(s.get(path).is(http.StatusOK).body, text) })
	}
	shows(topic, `"message_count":99,"size_bytes":990,"skew":{"max_depth":99,"avg_depth":33,"ratio":3,"skewed":false}`)
	s.produce(inPartition(topic, 1), batchOf(3, tenBytes))
	shows(topic, `"skew":{"max_depth":102,"avg_depth":34,"ratio":3,"skewed":true,"hot_partition":1}`)
	shows(topic+"/partitions/1", `{"partition":1,"log_start_offset":0,"log_end_offset":102,"message_count":102,"size_bytes":1020,"leader":`)
	eventually(t, "every replica is in sync", func() bool {
		state := parsed[api.PartitionState](s.get(topic + "/partitions/1"))
		return len(state.Replicas) == len(s.nodes) && len(state.InSync) == len(s.nodes)
	})
	s.get(topic+"/partitions/3").fails(http.StatusNotFound, "partition_not_found", "0 to 2")
	s.get(topic+"/partitions/-1").fails(http.StatusNotFound, "partition_not_found")
	s.get(topic+"/partitions/one").invalid("partition", "integer")
}

func deleteTopic(t *testing.T, s *site, topic string) {
	first := parsed[api.Topic](s.put(topic, "").is(http.StatusCreated))
	s.produce(topic+"/records", batchOf(3, `{"value":#}`), "Idempotency-Key", "k")
	_, cursor := s.readAll(topic, "")
	s.remove(topic).is(http.StatusNoContent)
	for range s.nodes {
		s.post(topic+"/records", `{"value":1}`).fails(http.StatusNotFound, "topic_not_found")
	}
	s.remove(topic).fails(http.StatusNotFound, "topic_not_found")

	if second := parsed[api.Topic](s.put(topic, "").is(http.StatusCreated)); second.ID == first.ID {
		t.Fatal("the id was used again")
	}
	s.holdsRecords(topic, 0)
	s.post(topic+"/records", batchOf(3, `{"value":#}`), "Idempotency-Key", "k").is(http.StatusOK, `"offset":0`, `"duplicate":false`)
	s.get(topic+"/records?cursor="+cursor).fails(http.StatusNotFound, "topic_not_found", "deleted")
}

func routeErrors(t *testing.T, s *site, topic string) {
	for _, path := range []string{"/v2/topics", "/v1/topic", "/v1/topics/a/b", "/v1/topics/a/records/b", "/v1/topics/a/partitions/0/record", "/nothing"} {
		s.get(path).fails(http.StatusNotFound, "not_found", path)
	}
	s.get("/v1/topics/").fails(http.StatusNotFound, "not_found", "remove the last /")
	refused := s.post(topic, "{}")
	refused.fails(http.StatusMethodNotAllowed, "method_not_allowed", "PUT")
	if allow := refused.header.Get("Allow"); !strings.Contains(allow, "PATCH") {
		t.Fatalf("Allow is %q", allow)
	}
	s.get(topic).is(http.StatusNotFound, `{"title":"Topic not found","status":404,"code":"topic_not_found","retriable":false,"detail":"`)
	s.get("/v1/topics?limt=1").invalid("limt", "limit")
	s.get("/v1/topics?limit=1&limit=1").invalid("limit", "repeated")
	s.get("/v1/topics?after=%zz").invalid("malformed")
}

func operatingRoutes(t *testing.T, s *site, _ string) {
	s.get("/healthz").equals(`{"status":"ok"}`)
	s.get("/readyz").equals(`{"status":"ok"}`)
	s.do(http.MethodHead, "/readyz", "").is(http.StatusOK)
	s.get("/openapi.yaml").is(http.StatusOK, "openapi: 3.0.3")
	s.get("/docs").is(http.StatusOK, "<html")
	ids := map[string]bool{}
	for i, node := range s.nodes {
		eventually(t, "the node knows itself and the others", func() bool {
			c := parsed[api.Cluster](s.at(i).get("/v1/cluster").is(http.StatusOK, `"version":"test"`))
			ids[c.ID] = true
			up := 0
			for _, n := range c.Nodes {
				if n.State == "up" && (n.ID == c.Self) == (n.URL == node.url) {
					up++
				}
			}
			return up == len(s.nodes)
		})
	}
	expect(t, "cluster ids", len(ids), 1)
	s.remove("/v1/cluster/nodes/9").fails(http.StatusNotFound, "not_found")
}

func TestAutoCreateTopics(t *testing.T) {
	t.Parallel()
	s := startSite(t, 1, func(c *settings, _ *cluster.Config) { c.AutoCreateTopics = true })
	s.get("/v1/topics/new/records").fails(http.StatusNotFound, "topic_not_found")
	s.post("/v1/topics/new/records", `{"vlaue":1}`).invalid("vlaue")
	s.get("/v1/topics").equals(`{"topics":[],"has_more":false}`)
	s.post("/v1/topics/new/records", `{"value":1}`).equals(`{"records":[{"partition":0,"offset":0}],"duplicate":false}`)
	s.get("/v1/topics/new").is(http.StatusOK, `"partitions":1`)
}

func TestNodeWithNoMajorityIsUnavailable(t *testing.T) {
	t.Parallel()
	s := startSite(t, 3)
	topic := s.createTopic("t", "")
	s.produce(topic+"/records", `{"value":1}`)
	alone := s.at(0)
	waiting := alone.inBackground(http.MethodGet, inPartition(topic, 0)+"?offset=1&wait=5m", "")
	stream := alone.follow(topic + "/records?from=latest")
	stream.next()
	s.awaitWaits(2)
	s.nodes[1].stop(t)
	s.nodes[2].stop(t)
	eventually(t, "the node is not ready", func() bool { return alone.get("/readyz").status == http.StatusServiceUnavailable })
	for _, answer := range []func() reply{
		waiting,
		alone.inBackground(http.MethodGet, topic+"/records", ""),
		alone.inBackground(http.MethodGet, "/v1/topics", ""),
		alone.inBackground(http.MethodPost, topic+"/records", `{"value":2}`),
	} {
		r := answer()
		expect(t, "retriable", r.fails(http.StatusServiceUnavailable, "unavailable").Retriable, true)
		expect(t, "Retry-After", r.header.Get("Retry-After"), "1")
	}
	stream.endsWith("unavailable")
	alone.get("/healthz").is(http.StatusOK)
	alone.get("/v1/cluster").is(http.StatusOK)
}
