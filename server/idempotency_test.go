package server

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/brocklog/brock/server/api"
)

const keyHeader = "Idempotency-Key"

// repeats fails the test unless the request stores nothing and gets the offsets of first.
func (s *site) repeats(first api.ProduceResult, path, body string, headers ...string) {
	s.t.Helper()
	first.Duplicate = true
	expect(s.t, "a repeat", fmt.Sprint(s.produce(path, body, headers...)), fmt.Sprint(first))
}

func TestIdempotencyKey(t *testing.T) {
	holdRules(t, map[string]rule{
		"repeat": repeatStoresNothing, "concurrent": concurrentRepeats, "conflict": idempotencyConflict,
		"growth": repeatAfterGrowth, "window": keyIsForgotten,
	})
}

func repeatStoresNothing(t *testing.T, s *site, topic string) {
	s.put(topic, `{"partitions":4}`).is(http.StatusCreated)
	s.put(topic+"2", "").is(http.StatusCreated)
	path, body, key := topic+"/records", batchOf(10, `{"key":"k#","value":#},{"value":#}`), strings.Repeat("é", 255)
	s.post(path, body[:50], keyHeader, key).invalid() // A refusal does not use the key up.
	first := s.produce(path, body, keyHeader, key)
	expect(t, "duplicate", first.Duplicate, false)
	for range 4 {
		s.repeats(first, path, body, keyHeader, key)
	}
	s.repeats(first, path, compressed(t, "gzip", body), keyHeader, key, "Content-Encoding", "gzip")
	s.holdsRecords(topic, 20)

	s.post(path, body, keyHeader, key+"k").invalid("255")
	s.post(path, body, keyHeader, "").invalid(keyHeader)
	s.post(path, body, keyHeader, "a", keyHeader, "b").invalid(keyHeader)
	expect(t, "duplicate in another topic", s.produce(topic+"2/records", body, keyHeader, key).Duplicate, false)

	path = inPartition(topic+"2", 0) + "?expected_offset=20"
	s.repeats(s.produce(path, body, keyHeader, "expecting"), path, body, keyHeader, "expecting")
	s.post(path, body, keyHeader, "late").fails(http.StatusConflict, "offset_conflict")
}

func concurrentRepeats(t *testing.T, s *site, topic string) {
	s.put(topic, `{"partitions":4}`).is(http.StatusCreated)
	for round, body := range []string{`{"value":1}`, batchOf(10, `{"key":"k#","value":#},{"value":#}`)} {
		var answers []func() reply
		for range 16 {
			answers = append(answers, s.inBackground(http.MethodPost, topic+"/records", body, keyHeader, fmt.Sprint(round)))
		}
		places, stored := map[string]bool{}, 0
		for _, answer := range answers {
			result := parsed[api.ProduceResult](answer().is(http.StatusOK))
			if places[fmt.Sprint(result.Records)] = true; !result.Duplicate {
				stored++
			}
		}
		// Repeats that race may each be first in another partition.
		if len(places) != 1 || stored < 1 || stored > 1+3*round {
			t.Fatalf("%d requests say that they stored, at %v", stored, places)
		}
	}
	s.holdsRecords(topic, 21)
}

func idempotencyConflict(t *testing.T, s *site, topic string) {
	s.put(topic, `{"partitions":4}`).is(http.StatusCreated)
	s.produce(topic+"/records", `{"partition":1,"value":1}`, keyHeader, "k")
	for _, other := range [][2]string{
		{topic + "/records", `{"partition":1,"value":2}`},
		{topic + "/records", batchOf(4, `{"partition":#,"value":1}`)},
		{inPartition(topic, 1), `{"partition":1,"value":1}`},
		{inPartition(topic, 1) + "?expected_offset=1", `{"partition":1,"value":1}`},
	} {
		s.post(other[0], other[1], keyHeader, "k").fails(http.StatusConflict, "idempotency_conflict")
	}
	s.holdsRecords(topic, 1)
}

func repeatAfterGrowth(t *testing.T, s *site, topic string) {
	s.put(topic, `{"partitions":2}`).is(http.StatusCreated)
	bodies := []string{batchOf(12, `{"key":"k#","value":#}`), `{"value":1}`, `{"value":2}`, `{"key":"a","value":1}`, `{"key":"b","value":1}`}
	firsts := map[[2]string]api.ProduceResult{}
	for _, partitions := range []string{"3", "7"} {
		for i, body := range bodies {
			key := fmt.Sprint(partitions, i)
			firsts[[2]string{key, body}] = s.produce(topic+"/records", body, keyHeader, key)
		}
		s.patch(topic, `{"partitions":`+partitions+`}`).is(http.StatusOK)
		for request, first := range firsts {
			s.repeats(first, topic+"/records", request[1], keyHeader, request[0])
		}
	}
	s.holdsRecords(topic, 32)
}

func keyIsForgotten(t *testing.T, s *site, topic string) {
	s.put(topic, `{"dedupe_window":"100ms"}`).is(http.StatusCreated)
	s.produce(topic+"/records", `{"value":1}`, keyHeader, "k")
	eventually(t, "the key is forgotten", func() bool { return !s.produce(topic+"/records", `{"value":1}`, keyHeader, "k").Duplicate })
	s.holdsRecords(topic, 2)
}

func TestRestartKeepsEverything(t *testing.T) {
	onOneAndThree(t, func(t *testing.T, s *site) {
		topic, body := s.createTopic("t", `{"partitions":3,"retention_time":"1y"}`), batchOf(10, `{"key":"k#","value":#},{"value":#}`)
		first := s.produce(topic+"/records", body, keyHeader, "k")
		emptied, compacted := s.createTopic("emptied", ""), s.createTopic("compacted", `{"compact":true}`)
		gone := s.produce(emptied+"/records", body, keyHeader, "k")
		s.remove(inPartition(emptied, 0) + "?before=20").is(http.StatusOK)
		s.produce(compacted+"/records", `{"records":[{"key":"a","value":1},{"key":"b","value":1},{"key":"a","value":2},{"key":"b","tombstone":true}]}`)
		s.remove(s.createTopic("deleted", "")).is(http.StatusNoContent)
		before := s.get(topic + "/records").is(http.StatusOK)

		s.restart()
		s.get(topic + "/records").equals(strings.TrimSpace(before.body))
		s.get(topic).is(http.StatusOK, `"retention_time":"365d"`)
		s.get("/v1/topics/deleted").fails(http.StatusNotFound, "topic_not_found")
		s.get(compacted+"/latest?key=a").is(http.StatusOK, `"value":2`)
		s.get(compacted+"/latest?key=b").fails(http.StatusNotFound, "record_not_found")
		s.repeats(first, topic+"/records", body, keyHeader, "k")
		s.repeats(gone, emptied+"/records", body, keyHeader, "k")
		s.post(emptied+"/records", `{"value":1}`).is(http.StatusOK, `"offset":20`)
		s.produce(inPartition(topic, 0), `{"value":"new"}`)
		after, _ := s.readAll(topic, "cursor="+parsed[api.TopicPage](before).Cursor)
		expect(t, "records after the old cursor", len(after), 1)

		if len(s.nodes) == 3 {
			s.nodes[0].stop(t)
			eventually(t, "the others take over", func() bool { return s.at(1).post(topic+"/records", body, keyHeader, "k").status == http.StatusOK })
			s.at(2).repeats(first, topic+"/records", body, keyHeader, "k")
			s.at(1).holdsRecords(topic, 21)
		}
	})
}
