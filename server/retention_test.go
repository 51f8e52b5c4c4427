package server

import (
	"fmt"
	"math"
	"net/http"
	"strings"
	"testing"

	"github.com/brocklog/brock/server/api"
)

func TestRetention(t *testing.T) {
	holdRules(t, map[string]rule{
		"trim": trimRaisesTheStart, "age": retentionByAge, "size": retentionBySize, "latest": latestRecord, "compaction": compactionLeavesGaps,
	}, quickCleanup)
}

func trimRaisesTheStart(t *testing.T, s *site, topic string) {
	s.put(topic, "").is(http.StatusCreated)
	path := inPartition(topic, 0)
	s.produce(path, batchOf(5, `{"value":#}`))
	s.remove(path+"?before=3").is(http.StatusOK, `"log_start_offset":3,"log_end_offset":5,"message_count":2`)
	s.remove(path+"?before=1").is(http.StatusOK, `"log_start_offset":3`)
	s.remove(path+"?before=6").fails(http.StatusRequestedRangeNotSatisfiable, "offset_out_of_range")
	s.remove(path).invalid("before")
	s.remove(path + "?before=-1").invalid("before")
	for _, query := range []string{"", "?last=4", "?from=2001-01-01"} {
		s.reads(path+query, "0:3 0:4", 5)
	}
	for _, below := range []string{"?offset=2", "/2", "/0/value"} {
		s.get(path+below).is(http.StatusGone, `"offset_expired"`, `"log_start_offset":3,"log_end_offset":5`)
	}
	s.remove(path+"?before=5").is(http.StatusOK, `"message_count":0,"size_bytes":0`)
	s.reads(path, "", 5)
	s.post(path, `{"value":1}`).is(http.StatusOK, `"offset":5`)
}

func retentionByAge(t *testing.T, s *site, topic string) {
	body := `{"records":[{"value":1,"timestamp":"2001-01-01"},{"value":2,"timestamp":"2200-01-01"}]}`
	kept := s.createTopic("kept", `{"retention_time":"1h"}`)
	s.produce(kept+"/records", body)
	s.put(topic, "").is(http.StatusCreated)
	path := inPartition(topic, 0)
	first := s.produce(path, body, keyHeader, "k")
	s.patch(topic, `{"retention_time":"50ms"}`).is(http.StatusOK)
	eventually(t, "a quiet topic expires", func() bool { return s.partitionPage(path).LogStartOffset == 2 })
	s.repeats(first, path, body, keyHeader, "k")
	s.post(path, `{"value":1}`).is(http.StatusOK, `"offset":2`)
	s.holdsRecords(kept, 2)
}

func retentionBySize(t *testing.T, s *site, topic string) {
	s.put(topic, `{"partitions":2}`).is(http.StatusCreated)
	const hundredBytes = `{"value":"12345678901234567890123456789012345678901234567890123456789012345678901234567890123456789012345678"}`
	s.produce(inPartition(topic, 1), batchOf(5, hundredBytes))
	for range 10 {
		s.produce(inPartition(topic, 0), batchOf(2, hundredBytes))
	}
	s.patch(topic, `{"retention_bytes":700}`).is(http.StatusOK)
	var state api.PartitionState
	eventually(t, "the partition is within its limit", func() bool {
		state = parsed[api.PartitionState](s.get(topic + "/partitions/0").is(http.StatusOK))
		return state.SizeBytes <= 700
	})
	if state.SizeBytes < 500 || state.SizeBytes != 100*state.MessageCount || state.LogEndOffset != 20 {
		t.Fatalf("got %+v, want at most one batch below the limit", state)
	}
	s.holdsRecords(topic, 5+int(state.MessageCount))
}

func latestRecord(t *testing.T, s *site, topic string) {
	s.put(topic, `{"compact":true,"partitions":12}`).is(http.StatusCreated)
	for i := range 4 {
		s.produce(topic+"/records", fmt.Sprintf(`{"key":"a b/é","value":%d}`, i))
		s.get(topic+"/latest?key=a+b%2F%C3%A9").is(http.StatusOK, fmt.Sprintf(`"value":%d}`, i))
	}
	s.produce(topic+"/records", `{"records":[{"key":"","value":"empty"},{"key_base64":"+/8=","value":"bytes"},{"key":"a b/é","tombstone":true}]}`)
	s.get(topic+"/latest?key=").is(http.StatusOK, "empty")
	s.get(topic+"/latest?key_base64=+/8=").is(http.StatusOK, "bytes")
	s.get(topic+"/latest?key=a+b%2F%C3%A9").fails(http.StatusNotFound, "record_not_found")
	s.get(topic+"/latest?key=never").fails(http.StatusNotFound, "record_not_found")
	s.get(topic + "/latest").invalid("key")
	s.post(topic+"/records", `{"value":1}`).invalid("no key")
	s.post(inPartition(topic, 5), `{"key":"foobar","value":1}`).invalid("partition 6")
	s.produce(inPartition(topic, 6), `{"key":"foobar","value":1}`)
}

func compactionLeavesGaps(t *testing.T, s *site, topic string) {
	s.put(topic, `{"compact":true,"tombstone_retention":"1ms"}`).is(http.StatusCreated)
	path, large := inPartition(topic, 0), `"`+strings.Repeat("x", 2000)+`"`
	s.produce(path, `{"key":"stays","value":0}`)
	body := `{"key":"changes","value":` + large + `}`
	first := s.produce(path, body, keyHeader, "k")
	for range 3 {
		s.produce(path, body)
	}
	s.produce(path, `{"key":"changes","value":5}`)
	s.produce(path, `{"key":"goes","value":`+large+`}`)
	s.produce(path, `{"key":"goes","tombstone":true}`)
	for i := range s.nodes {
		eventually(t, "the old values and the tombstone are compacted away", func() bool {
			return placesOf(s.at(i).partitionPage(path).Records) == "0:0 0:5"
		})
	}
	s.reads(path+"?offset=1", "0:5", 8)
	s.reads(path+"?offset=6", "", 8)
	s.reads(path+"?last=1", "0:5", 8)
	s.reads(path+"?last=2", "0:0 0:5", 8)
	records, _ := s.readAll(topic, "limit=1")
	expect(t, "the topic", placesOf(records), "0:0 0:5")
	s.get(path+"/2").fails(http.StatusNotFound, "record_not_found")
	s.get(topic+"/latest?key=changes").is(http.StatusOK, `"offset":5`)
	s.get(topic+"/latest?key=goes").fails(http.StatusNotFound, "record_not_found")
	s.repeats(first, path, body, keyHeader, "k")

	stream := s.follow(path + "?offset=6")
	expect(t, "the first id", stream.next().id, "6")
	s.post(path, `{"key":"stays","value":1}`).is(http.StatusOK, `"offset":8`)
	r, _ := stream.record()
	expect(t, "the offset after the gap", r.Offset, 8)
}

func TestFullDiskRefusesOnlyNewRecords(t *testing.T) {
	onOneAndThree(t, func(t *testing.T, s *site) {
		restartWithFloor := func(bytes int64) {
			for _, n := range s.nodes {
				n.store.MinFreeBytes = bytes
			}
			s.restart()
		}
		topic, other := s.createTopic("t", ""), s.createTopic("other", "")
		first := s.produce(topic+"/records", batchOf(3, `{"value":#}`), keyHeader, "k")

		restartWithFloor(math.MaxInt64 / 4)
		refused := s.post(topic+"/records", `{"value":1}`, keyHeader, "refused")
		expect(t, "retriable", refused.fails(http.StatusInsufficientStorage, "disk_full").Retriable, true)
		s.repeats(first, topic+"/records", batchOf(3, `{"value":#}`), keyHeader, "k")
		s.holdsRecords(topic, 3)
		s.post("/v1/groups/g/commits", `{"offsets":[{"topic":"t","partition":0,"offset":2}]}`).is(http.StatusOK)
		s.remove(inPartition(topic, 0)+"?before=1").is(http.StatusOK, `"log_start_offset":1`)
		s.patch(topic, `{"retention_time":"1h"}`).is(http.StatusOK)
		s.remove(other).is(http.StatusNoContent)

		restartWithFloor(0)
		s.post(topic+"/records", `{"value":1}`, keyHeader, "refused").equals(`{"records":[{"partition":0,"offset":3}],"duplicate":false}`)
	})
}
