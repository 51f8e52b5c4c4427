package server

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"
)

func TestFetch(t *testing.T) {
	holdRules(t, map[string]rule{
		"starts": partitionStarts, "times": readByTime, "sizes": readSizes, "bad reads": badReads, "lines": readLines,
		"fair": cursorStarvesNone, "growth": cursorFindsAddedPartitions, "overtaken": cursorOvertaken,
		"long poll": longPolls, "partition stream": partitionStream, "topic stream": topicStream,
	})
}

// reads fails the test unless a partition's read gives those records and that next offset.
func (s *site) reads(path, places string, next int64) {
	s.t.Helper()
	page := s.partitionPage(path)
	expect(s.t, path, fmt.Sprint(placesOf(page.Records), " next ", page.NextOffset), fmt.Sprint(places, " next ", next))
}

func partitionStarts(t *testing.T, s *site, topic string) {
	s.put(topic, "").is(http.StatusCreated)
	path := inPartition(topic, 0)
	s.get(path).equals(`{"records":[],"next_offset":0,"log_start_offset":0,"log_end_offset":0,"caught_up":true}`)
	s.produce(path, batchOf(3, `{"value":#}`))
	s.produce(path, batchOf(2, `{"value":#}`))
	s.reads(path, "0:0 0:1 0:2 0:3 0:4", 5)
	s.reads(path+"?from=earliest&limit=1", "0:0", 1)
	s.reads(path+"?offset=2&limit=2", "0:2 0:3", 4)
	s.reads(path+"?offset=5", "", 5)
	s.reads(path+"?from=latest", "", 5)
	s.reads(path+"?last=3", "0:2 0:3 0:4", 5)
	s.reads(path+"?last=9223372036854775807&limit=1", "0:0", 1)
	s.reads(path+"?last=0", "", 5)
	for _, past := range []string{"?offset=6", "?offset=6&wait=1m", "/5", "/9223372036854775807/value"} {
		s.get(path+past).is(http.StatusRequestedRangeNotSatisfiable, `"offset_out_of_range"`, `"log_start_offset":0,"log_end_offset":5`)
	}
}

func readByTime(t *testing.T, s *site, topic string) {
	s.put(topic, `{"partitions":2}`).is(http.StatusCreated)
	path := inPartition(topic, 0)
	for _, days := range [][2]int{{2, 6}, {4, 1}, {8, 7}} {
		s.produce(path, fmt.Sprintf(`{"records":[{"value":1,"timestamp":"2020-01-0%d"},{"value":1,"timestamp":"2020-01-0%d"}]}`, days[0], days[1]))
	}
	for from, want := range map[string]int64{
		"1960-01-01": 0, "2020-01-02": 0, "2020-01-02T00:00:00.001Z": 1, "2020-01-04": 1, "2020-01-07": 4,
		"2020-01-06T02:00:00+02:00": 1, "2020-01-06+02:00:01%2B02:00": 4,
	} {
		s.reads(path+"?limit=1&from="+from, fmt.Sprint("0:", want), want+1)
	}
	s.reads(path+"?from=-15m", "", 6)
	s.produce(inPartition(topic, 1), fmt.Sprintf(`{"records":[{"value":1,"timestamp":%d},{"value":2}]}`, time.Now().Add(-time.Hour).UnixMilli()))
	records, cursor := s.readAll(topic, "from=-15m")
	expect(t, "the last 15 minutes", placesOf(records), "1:1")
	// The time has become offsets, so it filters nothing later.
	s.produce(path, `{"value":1,"timestamp":"2001-01-01"}`)
	records, _ = s.readAll(topic, "cursor="+cursor)
	expect(t, "after the cursor", placesOf(records), "0:6")
}

func readSizes(t *testing.T, s *site, topic string) {
	s.put(topic, "").is(http.StatusCreated)
	s.produce(topic+"/records", batchOf(1200, `{"value":"`+strings.Repeat("x", 998)+`"}`))
	for query, want := range map[string]int{"": 1000, "limit=100000": 1200, "max_bytes=1": 1, "max_bytes=2500": 2} {
		expect(t, "records of the partition with "+query, len(s.partitionPage(inPartition(topic, 0)+"?"+query).Records), want)
		page := s.topicPage(topic + "/records?" + query)
		expect(t, "records of the topic with "+query, len(page.Records), want)
		expect(t, "caught_up with "+query, page.CaughtUp, want == 1200)
	}
}

func badReads(t *testing.T, s *site, topic string) {
	s.get(topic+"/records?wait=1m").fails(http.StatusNotFound, "topic_not_found")
	s.get(topic+"/records", "Accept", "text/event-stream").fails(http.StatusNotFound, "topic_not_found")
	s.put(topic, "").is(http.StatusCreated)
	for query, detail := range map[string]string{
		"limit=0": "limit", "limit=100001": "100000", "limit=ten": "limit", "limit=": "limit", "max_bytes=33554433": "33554432",
		"wait=30": "unit", "wait=301s": "5m", "wait=-1s": "wait", "from=15m": "from", "from=": "from", "from=5": "from",
		"encoding=hex": "base64", "ofset=1": "ofset", "limit=1&limit=2": "repeated",
	} {
		s.get(topic + "/records?" + query).invalid(detail)
		s.get(inPartition(topic, 0) + "?" + query).invalid(detail)
	}
	for _, query := range []string{"offset=-1", "offset=1.5", "offset=0&last=1", "offset=0&from=latest", "offset=99999999999999999999"} {
		s.get(inPartition(topic, 0) + "?" + query).invalid("offset")
	}
	_, cursor := s.readAll(topic, "wait=0")
	_, foreign := s.readAll(s.createTopic("another", ""), "")
	for _, query := range []string{"", "null", cursor[:len(cursor)-2], foreign, cursor + "&from=latest"} {
		s.get(topic + "/records?cursor=" + query).invalid("cursor")
	}
	s.get(topic+"/records?offset=0").invalid("offset", "cursor")
	s.get(topic + "/latest?key=k").invalid("compact")
	s.get(inPartition(topic, 1)).fails(http.StatusNotFound, "partition_not_found")
}

func readLines(t *testing.T, s *site, topic string) {
	s.put(topic, "").is(http.StatusCreated)
	s.produce(topic+"/records", batchOf(3, "{\"value\":[\n#,\"\\n\"]}"))
	lines := s.with("Accept", "application/json;q=0.5, application/x-ndjson")
	summary := func(r reply, header string) string {
		return fmt.Sprintf("%d %s %s", strings.Count(r.is(http.StatusOK).body, "\n"), r.header.Get("Brock-Caught-Up"), r.header.Get(header))
	}
	expect(t, "two lines", summary(lines.get(inPartition(topic, 0)+"?limit=2"), "Brock-Next-Offset"), "2 false 2")
	expect(t, "no lines", summary(lines.get(inPartition(topic, 0)+"?offset=3"), "Brock-Next-Offset"), "0 true 3")
	first := lines.get(topic + "/records?limit=2")
	expect(t, "two lines", summary(first, "Content-Type"), "2 false application/x-ndjson")
	expect(t, "the last line", summary(lines.get(topic+"/records?cursor="+first.header.Get("Brock-Cursor")), "Cache-Control"), "1 true no-store")
}

func cursorStarvesNone(t *testing.T, s *site, topic string) {
	s.put(topic, `{"partitions":4}`).is(http.StatusCreated)
	s.produce(inPartition(topic, 0), batchOf(200, `{"value":#}`))
	for range 5 {
		s.produce(topic+"/records", batchOf(4, `{"partition":#,"value":1}`))
	}
	for _, query := range []string{"limit=1", "max_bytes=1", "limit=3"} {
		seen, cursor := map[int]bool{}, ""
		for range 4 {
			page := s.topicPage(topic + "/records?" + query + cursor)
			cursor = "&cursor=" + page.Cursor
			for _, r := range page.Records {
				seen[r.Partition] = true
			}
		}
		expect(t, "partitions served in four reads with "+query, len(seen), 4)
	}
	cursor := s.topicPage(topic + "/records?limit=7").Cursor
	first := s.get(topic + "/records?limit=50&cursor=" + cursor)
	s.get(topic + "/records?limit=50&cursor=" + cursor).equals(strings.TrimSpace(first.body))
	records, _ := s.readAll(topic, "limit=37")
	var ends [4]int64
	for _, r := range records {
		expect(t, "the next offset", r.Offset, ends[r.Partition])
		ends[r.Partition]++
	}
	expect(t, "records read", ends, [4]int64{205, 5, 5, 5})
}

func cursorFindsAddedPartitions(t *testing.T, s *site, topic string) {
	s.put(topic, "").is(http.StatusCreated)
	s.produce(topic+"/records", `{"value":1}`)
	_, cursor := s.readAll(topic, "from=latest")
	waiting := s.inBackground(http.MethodGet, topic+"/records?wait=5m&cursor="+cursor, "")
	s.awaitWaits(1)
	s.patch(topic, `{"partitions":3}`).is(http.StatusOK)
	s.produce(inPartition(topic, 2), batchOf(2, `{"value":#}`))
	waiting().is(http.StatusOK, `"partition":2,"offset":0`)
	records, _ := s.readAll(topic, "cursor="+cursor)
	expect(t, "records after the cursor", placesOf(records), "2:0 2:1")
}

func cursorOvertaken(t *testing.T, s *site, topic string) {
	s.put(topic, `{"partitions":2}`).is(http.StatusCreated)
	s.produce(topic+"/records", batchOf(4, `{"partition":0,"value":#},{"partition":1,"value":#}`))
	page := s.topicPage(topic + "/records?limit=1")
	expect(t, "the first page", placesOf(page.Records), "0:0")
	s.remove(inPartition(topic, 1) + "?before=3").is(http.StatusOK)
	records, _ := s.readAll(topic, "cursor="+page.Cursor)
	expect(t, "after a trim of a partition not yet read", placesOf(records), "0:1 0:2 0:3 1:3")

	s.remove(inPartition(topic, 0) + "?before=2").is(http.StatusOK)
	p := s.get(topic+"/records?cursor="+page.Cursor).fails(http.StatusGone, "offset_expired")
	expect(t, "partition and bounds", fmt.Sprint(*p.Partition, *p.LogStartOffset, *p.LogEndOffset), "0 2 4")
	records, _ = s.readAll(topic, "cursor="+*p.Cursor)
	expect(t, "past the loss", placesOf(records), "0:2 0:3 1:3")
	s.get(topic+"/records", "Accept", "text/event-stream", "Last-Event-ID", page.Cursor).fails(http.StatusGone, "offset_expired")
}

func longPolls(t *testing.T, s *site, topic string) {
	s.put(topic, `{"partitions":2}`).is(http.StatusCreated)
	began := time.Now()
	s.reads(inPartition(topic, 1)+"?wait=100ms", "", 0)
	s.get(topic+"/records?wait=100ms").is(http.StatusOK, `"records":[]`, `"caught_up":true`)
	if waited := time.Since(began); waited < 200*time.Millisecond {
		t.Fatalf("two waits of 100ms took %v", waited)
	}
	_, cursor := s.readAll(topic, "")
	wait := func(paths ...string) (answers []func() reply) {
		for _, path := range paths {
			for i := range s.nodes {
				answers = append(answers, s.at(i).inBackground(http.MethodGet, path+"&wait=5m", ""))
			}
		}
		s.awaitWaits(int64(len(answers)))
		return answers
	}
	answers := wait(inPartition(topic, 1)+"?offset=0", inPartition(topic, 1)+"?from=latest", topic+"/records?cursor="+cursor)
	s.produce(inPartition(topic, 1), `{"value":"awaited"}`)
	for _, answer := range answers {
		answer().is(http.StatusOK, "awaited")
	}
	s.awaitWaits(0)
	_, cursor = s.readAll(topic, "")
	answers = wait(inPartition(topic, 0)+"?offset=0", topic+"/records?cursor="+cursor)
	s.remove(topic).is(http.StatusNoContent)
	for _, answer := range answers {
		answer().fails(http.StatusNotFound, "topic_not_found")
	}
	s.awaitWaits(0)
}

func partitionStream(t *testing.T, s *site, topic string) {
	s.put(topic, "").is(http.StatusCreated)
	path := inPartition(topic, 0)
	s.produce(path, batchOf(3, `{"value":#}`))
	stream := s.follow(path + "?offset=1")
	expect(t, "X-Accel-Buffering", stream.response.Header.Get("X-Accel-Buffering"), "no")
	expect(t, "the first event", stream.next(), serverEvent{kind: "position", id: "1"})
	s.produce(path, `{"value":"a\n\ndata: b"}`)
	for offset := int64(1); offset <= 3; offset++ {
		r, id := stream.record()
		expect(t, "offset and id", fmt.Sprint(r.Offset, " ", id), fmt.Sprint(offset, offset+1))
	}
	resumed := s.follow(path+"?from=earliest", "Last-Event-ID", "3")
	expect(t, "the first event", resumed.next(), serverEvent{kind: "position", id: "3"})
	r, _ := resumed.record()
	expect(t, "the value", string(r.Value), `"a\n\ndata: b"`)
	s.get(path, "Accept", "text/event-stream", "Last-Event-ID", "x").invalid("Last-Event-ID")
	resumed.response.Body.Close()
	s.awaitWaits(1)
	s.remove(topic).is(http.StatusNoContent)
	stream.endsWith("topic_not_found")
	s.awaitWaits(0)
}

func topicStream(t *testing.T, s *site, topic string) {
	s.put(topic, `{"partitions":2}`).is(http.StatusCreated)
	s.produce(topic+"/records", `{"value":"old","partition":0}`)
	var streams []eventStream
	var id string
	for range 4 {
		stream := s.follow(topic + "/records?from=latest")
		streams, id = append(streams, stream), stream.next().id
	}
	s.patch(topic, `{"partitions":3}`).is(http.StatusOK)
	for _, partition := range []int{2, 0} {
		s.produce(inPartition(topic, partition), batchOf(2, `{"value":#}`))
		streams = append(streams, s.follow(topic+"/records?from=earliest", "Last-Event-ID", id))
		streams[len(streams)-1].next()
		for _, stream := range streams {
			var got []string
			for len(got) < 2 {
				// An id may come alone, when the cursor has learnt of the new partition.
				if event := stream.next(); event.data != "" {
					got, id = append(got, regexp.MustCompile(`"value":[^}]*`).FindString(event.data)), event.id
				}
			}
			expect(t, "values", fmt.Sprint(got), `["value":0 "value":1]`)
		}
	}
	records, _ := s.readAll(topic, "cursor="+id)
	expect(t, "records after the last id", len(records), 0)
	s.remove(topic).is(http.StatusNoContent)
	for _, stream := range streams {
		stream.endsWith("topic_not_found")
	}
	s.awaitWaits(0)
}

func TestCursorOf512PartitionsIsSmall(t *testing.T) {
	t.Parallel()
	s := startSite(t, 1)
	topic := s.createTopic("wide", `{"partitions":512}`)
	s.produce(topic+"/records", batchOf(512, `{"partition":#,"value":1},{"partition":#,"value":2}`))
	records, cursor := s.readAll(topic, "limit=300")
	expect(t, "records", len(records), 1024)
	if len(cursor) >= 4000 || !regexp.MustCompile(`^[\w-]+$`).MatchString(cursor) {
		t.Fatalf("a cursor of %d bytes: %s", len(cursor), cursor)
	}
}

func TestReadListsPartitionsWithNoLeader(t *testing.T) {
	t.Parallel()
	s := startSite(t, 3)
	topic := s.createTopic("t", `{"partitions":3,"replication_factor":1}`)
	s.produce(topic+"/records", batchOf(3, `{"partition":#,"value":1}`))
	s.nodes[2].stop(t)
	eventually(t, "the topic can be read", func() bool { return s.at(0).get(topic+"/records").status == http.StatusOK })
	page := s.at(0).topicPage(topic + "/records")
	if len(page.Records) != 2 || page.CaughtUp || page.Unavailable == nil || len(*page.Unavailable) != 1 {
		t.Fatalf("got %+v, want two records and one unavailable partition", page)
	}
	s.nodes[2].start(t, "127.0.0.1:0")
	rest := s.at(1).topicPage(topic + "/records?wait=50s&cursor=" + page.Cursor)
	expect(t, "what was unavailable", placesOf(rest.Records), fmt.Sprint((*page.Unavailable)[0], ":0"))
}
