package server

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/server/api"
)

func TestFindingRecords(t *testing.T) {
	holdRules(t, map[string]rule{
		"filters": filtersCombine, "bad filters": badFilters, "growth": keyInOrderAcrossGrowth, "waits": filteredWaits,
		"until": readUntil, "streams end": streamsEnd, "clock": storedClock, "offsets": ownOffsets, "index": keyThroughIndex,
		"long": longScan,
	})
}

func valuesOf(records []api.Record) string {
	values := make([]string, len(records))
	for i, r := range records {
		values[i] = string(r.Value)
	}
	return strings.Join(values, " ")
}

func matching(pattern string) string { return "match=" + url.QueryEscape(pattern) }

func filtersCombine(t *testing.T, s *site, topic string) {
	// With one replica, two of three nodes must have another scan for them.
	s.put(topic, `{"replication_factor":1}`).is(http.StatusCreated)
	path := inPartition(topic, 0)
	s.produce(path, `{"records":[
		{"key":"a","value":{"status":"paid","customer":{"id":42}}},
		{"key":"ab","value":{"status":"p\u0061id","customer":{"id":4.2e1}},"headers":{"note":"refund"}},
		{"key":"a","value":{"status":"open","note":"refund"}},
		{"key":"","value":"paid"},
		{"value":9007199254740993},
		{"key_base64":"/w==","value_base64":"/3JlZnVuZA=="},
		{"key":"a","tombstone":true}]}`)
	for query, want := range map[string]string{
		"key=a": "0:0 0:2 0:6", "key=": "0:3", "key=b": "", "key_base64=/w==": "0:5",
		"contains=refund": "0:2 0:5", "contains=%FF": "0:5", "key=a&contains=refund": "0:2",
		matching(`{"status":"paid","customer":{"id":42}}`): "0:0 0:1", matching(`{"status":"paid"}`) + "&key=ab": "0:1",
		matching(`9007199254740993`): "0:4", matching(`9007199254740992`): "",
	} {
		s.reads(path+"?"+query, want, 7)
		s.get(path+"?"+query).is(http.StatusOK, `"caught_up":true`, `"scanned":7`)
		for _, size := range []string{"&limit=1", "&max_bytes=1"} {
			records, _ := s.readAll(topic, query+size)
			expect(t, query+size, placesOf(records), want)
		}
	}
	s.reads(path+"?key=a&limit=2", "0:0 0:2", 3)
	s.reads(path+"?limit=1&"+matching("{}"), "0:0", 1)
	s.get(path+"?key=ab").is(http.StatusOK, `"headers":{"note":"refund"}`)
	for _, route := range []string{path, topic + "/records"} {
		lines := s.get(route+"?key=a", "Accept", "application/x-ndjson").is(http.StatusOK)
		expect(t, "lines, and records scanned", fmt.Sprint(strings.Count(lines.body, "\n"), " ", lines.header.Get("Brock-Scanned")), "3 7")
	}
}

func badFilters(_ *testing.T, s *site, topic string) {
	s.put(topic, "").is(http.StatusCreated)
	for query, want := range map[string]string{
		matching(`{"status":paid}`): "byte 11", "match=": "match is empty", matching("[" + strings.Repeat("1,", 300) + "1]"): "302 values",
		"key=a&key_base64=YQ": "one of", "key_base64=!": "base64", "until=soon": "until:", "clock=wall": "record or stored",
	} {
		s.get(topic + "/records?" + query).invalid(want)
		s.get(inPartition(topic, 0) + "?" + query).invalid(want)
	}
	s.get(inPartition(topic, 0) + "?until=latest&until_offset=1").invalid("only one")
	s.get(topic + "/records?offsets=0:1,1").invalid(`"1"`)
	s.get(topic + "/records?offsets=0:0,0:0").invalid("twice")
	s.get(topic + "/records?offsets=0:0&cursor=x").invalid("only one")
}

func keyInOrderAcrossGrowth(t *testing.T, s *site, topic string) {
	// The key leaves partition 1 for 0, and comes back.
	key := ""
	home := func(partitions int) int { return record.Murmur2.Partition([]byte(key), partitions) }
	for i := 0; home(2) != 1 || home(3) != 0 || home(4) != 1; i++ {
		key = fmt.Sprint("k", i)
	}
	s.put(topic, `{"partitions":2}`).is(http.StatusCreated)
	for partitions := 2; partitions <= 4; partitions++ {
		s.patch(topic, fmt.Sprintf(`{"partitions":%d}`, partitions)).is(http.StatusOK)
		s.produce(topic+"/records", batchOf(2, fmt.Sprintf(`{"key":%q,"value":%d#},{"key":"other#","value":0}`, key, partitions)))
		time.Sleep(2 * time.Millisecond) // Stored times count in milliseconds.
	}
	s.produce(inPartition(topic, 3), fmt.Sprintf(`{"key":%q,"value":"astray"}`, key))
	for _, limit := range []string{"1", "3", "100"} {
		records, _ := s.readAll(topic, "key="+key+"&limit="+limit)
		expect(t, "with the limit "+limit, valuesOf(records), `20 21 30 31 40 41 "astray"`)
	}
}

func filteredWaits(t *testing.T, s *site, topic string) {
	s.put(topic, "").is(http.StatusCreated)
	paths := []string{topic + "/records", inPartition(topic, 0)}
	var answers []func() reply
	for _, path := range paths {
		answers = append(answers, s.inBackground(http.MethodGet, path+"?key=wanted&wait=1m", ""))
	}
	s.awaitWaits(2)
	// Streams at one position share their reads, but only if their filters are the same.
	wanted, other := s.at(0).follow(paths[0]+"?key=wanted"), s.at(0).follow(paths[0]+"?key=other")
	s.produce(paths[0], `{"key":"other","value":1}`)
	s.produce(paths[0], `{"key":"wanted","value":2}`)
	for _, answer := range answers {
		answer().is(http.StatusOK, `"value":2}],`, `"scanned":2`)
	}
	for value, stream := range map[string]eventStream{"1": other, "2": wanted} {
		event := stream.next()
		for event.kind == "position" {
			event = stream.next()
		}
		reply{t: t, what: "event", body: event.data}.is(0, `"value":`+value)
	}
}

func readUntil(t *testing.T, s *site, topic string) {
	s.put(topic, `{"partitions":2}`).is(http.StatusCreated)
	path := inPartition(topic, 0)
	s.produce(path, batchOf(4, `{"value":#,"timestamp":"202#-01-01"}`))
	s.get(path+"?until=2022-01-01&limit=1").is(http.StatusOK, `"caught_up":false,"until_offset":2`)
	s.reads(path+"?offset=1&until_offset=2", "0:1", 2)
	s.reads(path+"?last=2&until=2023-01-01", "0:1 0:2", 3)
	s.reads(path+"?offset=3&until_offset=2&wait=5m", "", 3)
	lines := s.get(path+"?until=latest", "Accept", "application/x-ndjson")
	expect(t, "the end's header", lines.header.Get("Brock-Until-Offset"), "4")

	first := s.topicPage(topic + "/records?until=latest&limit=1")
	s.patch(topic, `{"partitions":3}`).is(http.StatusOK)
	for partition := range 3 {
		s.produce(inPartition(topic, partition), `{"value":"late"}`)
	}
	var last string
	for _, again := range []string{"", "&until=latest"} {
		records, cursor := s.readAll(topic, "cursor="+first.Cursor+again)
		expect(t, "the rest", valuesOf(records), "1 2 3")
		last = cursor
	}
	// Retention takes nothing that this read wants.
	s.remove(path + "?before=5").is(http.StatusOK)
	s.get(topic+"/records?wait=5m&cursor="+last).is(http.StatusOK, `"records":[]`, `"caught_up":true`)
	s.reads(path+"?offset=4&until_offset=4", "", 4)
}

func streamsEnd(t *testing.T, s *site, topic string) {
	s.put(topic, "").is(http.StatusCreated)
	for _, path := range []string{inPartition(topic, 0), topic + "/records"} {
		start := s.produce(path, batchOf(2, `{"value":#}`)).Records[0].Offset
		query := fmt.Sprintf("?until=latest&limit=1&offset=%d", start)
		if path == topic+"/records" {
			query = fmt.Sprintf("?until=latest&limit=1&offsets=0:%d", start)
		}
		stream := s.follow(path + query)
		expect(t, "the first event", stream.next().kind, "position")
		_, id := stream.record()
		s.produce(path, `{"value":"late"}`)

		resumed := s.follow(path+query, "Last-Event-ID", id)
		expect(t, "the first event", resumed.next().kind, "position")
		for _, stream := range []eventStream{stream, resumed} {
			r, _ := stream.record()
			expect(t, "the second record", string(r.Value), "1")
			end := stream.next()
			expect(t, "the last event", end.kind, "end")
			rest, _ := io.ReadAll(stream.lines)
			expect(t, "after the end", string(rest), "")
			s.get(path+query, "Accept", "text/event-stream", "Last-Event-ID", end.id).is(http.StatusNoContent)
		}
	}
}

func storedClock(t *testing.T, s *site, topic string) {
	s.put(topic, "").is(http.StatusCreated)
	path := inPartition(topic, 0)
	s.produce(path, `{"value":0,"timestamp":"2099-01-01"}`)
	between := time.Now().Add(time.Millisecond).UTC().Format("2006-01-02T15:04:05.000Z")
	time.Sleep(2 * time.Millisecond)
	s.produce(path, `{"value":1,"timestamp":"2001-01-01"}`)
	s.reads(path+"?clock=record&from="+between, "0:0 0:1", 2)
	s.reads(path+"?clock=stored&from="+between, "0:1", 2)
	records, _ := s.readAll(topic, "clock=stored&until="+between)
	expect(t, "until", placesOf(records), "0:0")

	name := strings.TrimPrefix(topic, "/v1/topics/")
	s.post("/v1/groups/polls/members/a/poll", fmt.Sprintf(`{"topics":[%q],"from":%q,"clock":"stored"}`, name, between)).
		is(http.StatusOK, `{"records":[{"topic":"clock","partition":0,"offset":1,`)
	s.post("/v1/groups/resets/reset", fmt.Sprintf(`{"topic":%q,"to":%q,"clock":"stored"}`, name, between)).is(http.StatusOK, `"offset":1`)
}

func ownOffsets(t *testing.T, s *site, topic string) {
	s.put(topic, `{"partitions":2}`).is(http.StatusCreated)
	for partition := range 2 {
		s.produce(inPartition(topic, partition), batchOf(2, `{"value":#}`))
	}
	for query, want := range map[string]string{"offsets=0:1": "0:1 1:0 1:1", "offsets=1:1&from=latest": "1:1", "offsets=0:2,1:2": ""} {
		expect(t, query, placesOf(s.topicPage(topic+"/records?"+query).Records), want)
	}
	s.get(topic+"/records?offsets=2:0").fails(http.StatusNotFound, "partition_not_found")
	s.get(topic+"/records?offsets=0:3").fails(http.StatusRequestedRangeNotSatisfiable, "offset_out_of_range")
}

func keyThroughIndex(t *testing.T, s *site, topic string) {
	s.put(topic, `{"partitions":2,"index_keys":true}`).is(http.StatusCreated)
	for i := range 6 {
		s.produce(topic+"/records", batchOf(100, `{"key":"other#","value":0}`))
		if i%2 == 0 {
			s.produce(topic+"/records", fmt.Sprintf(`{"key":"wanted","value":%d}`, i))
		}
	}
	page := s.topicPage(topic + "/records?key=wanted")
	expect(t, "values, scanned and caught up", fmt.Sprint(valuesOf(page.Records), "; ", *page.Scanned, page.CaughtUp), "0 2 4; 3 true")
	records, _ := s.readAll(topic, "key=wanted&limit=1&contains=4")
	expect(t, "with another filter", valuesOf(records), "4")

	s.remove(topic + "/records?key=wanted").is(http.StatusNoContent)
	for range s.nodes {
		s.get(topic+"/records?key=wanted").is(http.StatusOK, `"records":[]`)
		s.get(topic+"/records?contains=4").is(http.StatusOK, `"records":[]`)
	}
}

// A scan of this much goes on in steps, each of which may end within a batch.
func longScan(t *testing.T, s *site, topic string) {
	s.put(topic, `{"partitions":2,"replication_factor":1}`).is(http.StatusCreated)
	filler := strings.Repeat("x", 2000)
	s.produce(topic+"/records", batchOf(1500, `{"key":"k#","value":{"n":#,"text":"`+filler+`"}}`))
	for query, want := range map[string]int{"key=k1499": 1, "contains=99,": 15, matching(`{"n":700}`): 1, "contains=x&limit=400": 1500} {
		records, _ := s.readAll(topic, query)
		expect(t, query, len(records), want)
	}
}
