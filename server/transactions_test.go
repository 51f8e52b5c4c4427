package server

import (
	"fmt"
	"net/http"
	"reflect"
	"sync"
	"testing"

	"github.com/brocklog/brock/server/api"
)

// transact commits m's last poll together with the produce list.
func (m *groupMember) transact(produce string, headers ...string) reply {
	m.t.Helper()
	return m.post("/v1/transactions", fmt.Sprintf(`{"produce":[%s],"commit":{"group":%q,"cursor":%q}}`, produce, m.name, m.last.Cursor), headers...)
}

// output creates a topic, and returns a produce entry of one record for it and a check of how many it holds.
func (g groupScene) output(suffix string) (entry string, holds func(int)) {
	path := g.createTopic(g.name+suffix, `{}`)
	return fmt.Sprintf(`{"topic":"%s%s","records":[{"value":1}]}`, g.name, suffix), func(want int) {
		g.t.Helper()
		if got := len(parsed[api.TopicPage](g.get(path + "/records")).Records); got != want {
			g.t.Fatalf("%s holds %d records, want %d", path, got, want)
		}
	}
}

func TestTransactions(t *testing.T) {
	inGroupScenes(t, 2, map[string]func(*testing.T, groupScene){
		"each_poll_commits_once_and_in_order": func(t *testing.T, g groupScene) {
			x, xHolds := g.output("-x")
			y, yHolds := g.output("-y")
			g.fill(4, 0)
			first := g.member("a").poll(`"limit":1`)
			second, shorter := first.copy().poll(`"limit":2`), first.copy().poll(`"limit":1`)
			second.transact(x).fails(409, "fenced")
			done := parsed[api.TransactionResult](first.transact(x + "," + y + "," + x).is(200))
			if len(done.Produce) != 3 || done.Produce[2].Records[0].Offset != 1 || done.Offsets[0].Offset != 1 || done.Duplicate {
				t.Errorf("got %+v", done)
			}
			first.transact(x).fails(409, "already_committed")
			second.transact("").is(200, `"produce":[]`)
			first.transact(x).fails(409, "already_committed")
			shorter.transact(x).fails(409, "fenced")
			xHolds(2)
			yHolds(1)
			g.commitsAre("0@3 1@0")
		},
		"a_refusal_stores_nothing": func(t *testing.T, g groupScene) {
			x, xHolds := g.output("-x")
			g.fill(1, 0, 1)
			a := g.member("a").poll(`"processing_timeout":"1ms"`)
			a.transact(x+`,{"topic":"missing","records":[{"value":1}]}`).fails(404, "topic_not_found")
			a.transact(fmt.Sprintf(`%s,{"topic":%q,"records":[{"value":1,"partition":2}]}`, x, g.name)).is(404, "produce[1].records[0]")
			a.transact(fmt.Sprintf(`{"topic":%q}`, g.name)).fails(400, "invalid_request", "produce[0].records")
			g.member("b").poll(`"wait":"50s"`).got("1@0")
			a.transact(x).fails(409, "fenced")
			a.leave()
			a.transact(x).fails(409, "member_expired")
			g.member("c").transact(x).fails(400, "invalid_request", "cursor")
			g.post("/v1/transactions", `{}`).fails(400, "invalid_request", "empty")
			xHolds(0)
			g.commitsAre("")
		},
		"a_poll_may_begin_after_removed_records": func(t *testing.T, g groupScene) {
			a := g.member("a").poll()
			g.fill(2, 0)
			g.do(http.MethodDelete, g.topic+"/partitions/0/records?before=2", "").is(200)
			a.poll().got("")
			g.fill(1, 0)
			a.poll().got("0@2").transact("").is(200, `"offset":3`)
		},
		"a_repeat_is_known_after_the_partition_moved": func(t *testing.T, g groupScene) {
			g.fill(1, 1)
			a := g.member("a").poll()
			a.transact("").is(200)
			g.member("b").poll().holds(1)
			a.transact("").fails(409, "already_committed")
		},
		"the_key_is_checked_first": func(t *testing.T, g groupScene) {
			x, xHolds := g.output("-x")
			g.fill(1, 0)
			a := g.member("a").poll()
			a.transact(x, "Idempotency-Key", "k").is(200, `"duplicate":false`)
			a.leave()
			a.transact(x, "Idempotency-Key", "k").is(200, `"duplicate":true`, `"offset":1`)
			a.transact("", "Idempotency-Key", "k").fails(409, "idempotency_conflict")
			g.post("/v1/transactions", `{"produce":[`+x+`]}`, "Idempotency-Key", "k").is(200, `"duplicate":false`)
			xHolds(2)
		},
		"concurrent_repeats_store_once": func(t *testing.T, g groupScene) {
			x, xHolds := g.output("-x")
			answers := make([]reply, 24)
			var all sync.WaitGroup
			for i := range answers {
				all.Go(func() {
					answers[i] = g.post("/v1/transactions", `{"produce":[`+x+`]}`, "Idempotency-Key", fmt.Sprint(i%8))
				})
			}
			all.Wait()
			keys := map[int64]int{}
			for i, r := range answers {
				offset := parsed[api.TransactionResult](r.is(200)).Produce[0].Records[0].Offset
				if key, seen := keys[offset]; seen && key != i%8 {
					t.Errorf("keys %d and %d both got offset %d", key, i%8, offset)
				}
				keys[offset] = i % 8
			}
			xHolds(8)
		},
	})
}

func TestTransactionKeyOutlivesGrowthAndRestart(t *testing.T) {
	onOneAndThree(t, func(t *testing.T, s *site) {
		g := newGroupScene(s, "orders", 2)
		g.fill(2, 0, 1)
		send := func() api.TransactionResult {
			const body = `{"produce":[{"topic":"orders","records":[{"value":1},{"key":"a","value":2},{"key":"b","value":3},{"key":"c","value":4},{"value":5}]}]}`
			return parsed[api.TransactionResult](s.post("/v1/transactions", body, "Idempotency-Key", "k").is(200))
		}
		first := send()
		s.do(http.MethodPatch, g.topic, `{"partitions":5}`).is(200)
		s.restart()
		if again := send(); !again.Duplicate || !reflect.DeepEqual(again.Produce, first.Produce) {
			t.Errorf("first %+v, and then %+v", first, again)
		}
		for i, at := range first.Produce[0].Records {
			s.get(fmt.Sprintf("%s/partitions/%d/records/%d", g.topic, at.Partition, at.Offset)).is(200, fmt.Sprintf(`"value":%d`, i+1))
		}
		s.get(g.topic).is(200, `"message_count":9`)
	})
}
