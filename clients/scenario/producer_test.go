package scenario

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	brock "github.com/brocklog/brock/clients/go"
)

const stopping, keepGoing = false, true

func TestAnOversizedRecordFailsAloneAtSend(t *testing.T) {
	onStage(t, brock.TopicSettings{}, func(t *testing.T, s *stage) {
		const limit = 1 << 20
		s.start("produce", patience, stopping)
		s.say("send a", limit) // The key is one byte more.
		s.expect("refused a too_large false")
		s.say("send b", limit-1)
		s.expect("stored b")

		// The error's advice works, on the same producer.
		must(s.direct.AlterTopic(t.Context(), "in", brock.TopicSettings{MaxRecordBytes: new(int64(2 * limit))}))
		s.say("send c", 1_100_000)
		s.say("send d", 10)
		s.say("flush")
		s.expect("stored c", "stored d", "flushed")
		s.expectStored("in", "b", "c", "d")
	})
}

func TestATopicsLowerLimitIsKnownAtSend(t *testing.T) {
	onStage(t, brock.TopicSettings{MaxRecordBytes: new(int64(20_000))}, func(_ *testing.T, s *stage) {
		s.start("produce", patience, stopping)
		s.say("send a", 30_000)
		s.say("send b", 10)
		s.say("flush")
		s.expect("refused a too_large false", "stored b", "flushed")
	})
}

func TestAProducerThatAnOutageStoppedSaysSo(t *testing.T) {
	onStage(t, brock.TopicSettings{}, func(_ *testing.T, s *stage) {
		s.start("produce", 200*time.Millisecond, stopping)
		s.beginOutage()
		s.say("send a", 10)
		s.say("flush")
		s.expect("failed a outcome_unknown", "flushed outcome_unknown")
		s.endOutage()
		s.say("send b", 10)
		s.expect("refused b producer_stopped false")

		s.say("renew")
		s.say("send a", 10)
		s.say("send b", 10)
		s.say("flush")
		s.expect("stored a", "stored b", "flushed")
		s.expectStored("in", "a", "b")
	})
}

func TestASharedProducerKeepsGoing(t *testing.T) {
	onStage(t, brock.TopicSettings{MaxRecordBytes: new(int64(2000))}, func(_ *testing.T, s *stage) {
		s.start("produce", 200*time.Millisecond, keepGoing)
		s.beginOutage()
		s.say("wait a", 10)
		s.expect("failed a outcome_unknown")

		// While b is held up, the next three gather in one batch, which the server refuses for d.
		release := make(chan struct{})
		s.intercept.Store(new(func(http.ResponseWriter, *http.Request) bool {
			s.endOutage()
			<-release
			return false
		}))
		s.say("send b", 10)
		s.eventually("the first batch", func() bool { return s.intercept.Load() == nil })
		s.say("send c", 10)
		s.say("send d", 5000)
		s.say("send e", 10)
		s.say("flush")
		time.Sleep(200 * time.Millisecond)
		close(release)
		s.expect("stored b", "stored c", "failed d too_large", "stored e", "flushed")
		s.say("wait f", 10)
		s.expect("stored f")
		s.expectStored("in", "b", "c", "e", "f")
	})
}

func TestAProxysLimitMakesBatchesSmaller(t *testing.T) {
	onStage(t, brock.TopicSettings{}, func(t *testing.T, s *stage) {
		const count, limit = 1500, 100_000
		var refusals atomic.Int32
		s.refuse(http.StatusRequestEntityTooLarge, func(r *http.Request) bool {
			if r.ContentLength <= limit {
				// So that batches fill up.
				time.Sleep(20 * time.Millisecond)
				return false
			}
			refusals.Add(1)
			return true
		})
		s.start("produce", patience, stopping)
		for _, key := range numbers(count) {
			s.say("send", key, 5000)
		}
		s.say("flush")
		for _, key := range numbers(count) {
			s.expect("stored " + key)
		}
		s.expect("flushed")
		s.expectStored("in", numbers(count)...)
		// A full batch is refused 15 times on its way down to the limit, and the records would fill seven.
		if n := refusals.Load(); n == 0 || n > 60 {
			t.Errorf("the proxy refused %d requests; want some, and none once the producer has learnt", n)
		}
	})
}
