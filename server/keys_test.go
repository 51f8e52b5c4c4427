package server

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/brocklog/brock/server/api"
)

func TestKeys(t *testing.T) {
	holdRules(t, map[string]rule{
		"settings": indexKeysRules, "condition": keyConditionRules, "refusals": keyConditionRefusals, "race": keyConditionRace,
	})
}

func indexKeysRules(t *testing.T, s *site, topic string) {
	s.put(topic, `{"index_keys":true,"partitions":2}`).is(http.StatusCreated, `"index_keys":true`, `"retention_time":"forever"`)
	s.put(topic, `{"index_keys":false}`).fails(http.StatusConflict, "topic_exists", "index_keys")
	s.patch(topic, `{"index_keys":false}`).invalid("fixed at creation")
	s.patch(topic, `{"partitions":3}`).invalid("more partitions")
	s.post(topic+"/records", `{"value":1}`).invalid("no key")

	home := s.produce(topic+"/records", batchOf(3, `{"key":"k","value":#}`)).Records[0].Partition
	s.post(inPartition(topic, 1-home), `{"key":"k","value":1}`).invalid("belongs in partition")
	s.get(topic+"/latest?key=k").is(http.StatusOK, `"offset":2`)
	s.get(topic+"/latest?key=other").fails(http.StatusNotFound, "record_not_found")
	s.produce(topic+"/records", `{"key":"k","tombstone":true}`)
	s.get(topic+"/latest?key=k").fails(http.StatusNotFound, "record_not_found")
	s.holdsRecords(topic, 4)
}

func keyConditionRules(t *testing.T, s *site, name string) {
	for i, settings := range []string{`{"index_keys":true}`, `{"compact":true}`, `{"index_keys":true,"compact":true}`} {
		topic := fmt.Sprint(name, i)
		s.put(topic, settings).is(http.StatusCreated)
		expecting := func(offset int) string { return fmt.Sprint(topic, "/records?expected_key_offset=", offset) }
		const one = `{"key":"k","value":1}`
		conflicts := func(expected int, newest int64) {
			t.Helper()
			p := s.post(expecting(expected), one).fails(http.StatusConflict, "key_conflict")
			expect(t, "key_offset", *p.KeyOffset, newest)
		}

		conflicts(0, -1)
		s.produce(expecting(-1), batchOf(2, one))
		conflicts(-1, 1)
		conflicts(0, 1)
		s.produce(expecting(-1), `{"key":"other","value":1}`)
		first := s.produce(expecting(1), one, keyHeader, "once")
		s.repeats(first, expecting(1), one, keyHeader, "once")
		s.produce(expecting(3), `{"key":"k","tombstone":true}`)
		conflicts(4, -1)
		expect(t, "the offset after a tombstone", s.produce(expecting(-1), one).Records[0].Offset, 5)
		s.remove(topic + "/records?key=k").is(http.StatusNoContent)
		conflicts(5, -1)
		s.produce(expecting(-1), one)
	}
}

func keyConditionRefusals(_ *testing.T, s *site, topic string) {
	s.put(topic, `{"index_keys":true}`).is(http.StatusCreated)
	s.put(topic+"2", "").is(http.StatusCreated)
	const path = "/records?expected_key_offset="
	s.post(topic+"2"+path+"-1", `{"key":"k","value":1}`).invalid("index_keys")
	s.post(topic+path+"-2", `{"key":"k","value":1}`).invalid("expected_key_offset")
	s.post(topic+path+"-1", batchOf(2, `{"key":"k#","value":1}`)).invalid("share one key")
	s.post(topic+path+"-1", `{"value":1}`).invalid("no key")
	s.post(topic+path+"-1", `{"records":[]}`).invalid()
	s.holdsRecords(topic, 0)
}

func keyConditionRace(t *testing.T, s *site, topic string) {
	s.put(topic, `{"index_keys":true}`).is(http.StatusCreated)
	const keys, rivals = 4, 6
	var answers []func() reply
	for i := range keys * rivals {
		answers = append(answers, s.inBackground(http.MethodPost, topic+"/records?expected_key_offset=-1", fmt.Sprintf(`{"key":"k%d","value":1}`, i%keys)))
	}
	var told [keys * rivals]int64
	for i, answer := range answers {
		r := answer()
		if r.status == http.StatusOK {
			told[i] = parsed[api.ProduceResult](r).Records[0].Offset
		} else {
			told[i] = *r.fails(http.StatusConflict, "key_conflict").KeyOffset
		}
		expect(t, "the winner's offset", told[i], told[i%keys])
	}
	s.holdsRecords(topic, keys)
}
