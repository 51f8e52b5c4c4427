package scenario

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	brock "github.com/brocklog/brock/clients/go"
)

const (
	session = 4 * time.Second
	// overdue is a silence after which a consumer with that session asks the group before its next record.
	overdue = session*2/3 + 100*time.Millisecond
	never   = time.Hour
)

// work lets the puppet handle the offsets from up to to of a partition.
func (s *stage) work(partition, from, to int) {
	s.t.Helper()
	for offset := from; offset < to; offset++ {
		s.expect(fmt.Sprint("record ", partition, " ", offset))
		s.say()
	}
}

// hold has the puppet commit the first 5 of 10 records, and leaves it working on the sixth.
func (s *stage) hold(processing time.Duration) {
	s.t.Helper()
	s.fill(0, 10)
	s.start("consume", session, processing)
	s.work(0, 0, 5)
	s.expect("record 0 5")
	s.awaitCommitted(5)
}

// finishAfterLoss wants the loss of the sixth record reported before anything else, and no other repeat.
func (s *stage) finishAfterLoss() {
	s.t.Helper()
	s.expect("lost 1")
	s.work(0, 5, 10)
	s.awaitCommitted(10)
}

func (s *stage) awaitEviction() {
	s.t.Helper()
	s.eventually("the member to expire", func() bool { return len(must(s.direct.Group(s.t.Context(), "g")).Members) == 0 })
}

func TestSlowRecordsKeepTheMemberAlive(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"consume", "consume-blocking"} {
		t.Run(mode, func(t *testing.T) {
			onStage(t, brock.TopicSettings{}, func(t *testing.T, s *stage) {
				// The batch takes longer than both timeouts together.
				const count, each, processing = 32, 250 * time.Millisecond, 3 * time.Second
				s.fill(0, count)
				s.start(mode, session, processing)
				for offset := range count {
					s.expect(fmt.Sprint("record 0 ", offset))
					if offset == count-1 && s.committed() == 0 {
						t.Error("nothing was committed before the end of the batch")
					}
					time.Sleep(each)
					s.say()
				}
				s.awaitCommitted(count)
			})
		})
	}
}

func TestAStuckRecordLosesThePartitionAndSaysSo(t *testing.T) {
	onStage(t, brock.TopicSettings{}, func(_ *testing.T, s *stage) {
		s.hold(3 * time.Second)
		s.awaitEviction()
		s.say()
		s.finishAfterLoss()
	})
}

func TestAnEvictionStopsTheBatch(t *testing.T) {
	onStage(t, brock.TopicSettings{}, func(t *testing.T, s *stage) {
		s.hold(never)
		if err := s.direct.Leave(t.Context(), "g", "puppet", ""); err != nil {
			t.Fatal(err)
		}
		time.Sleep(overdue)
		s.say()
		s.finishAfterLoss()
	})
}

func TestAnOutagePausesTheBatch(t *testing.T) {
	onStage(t, brock.TopicSettings{}, func(_ *testing.T, s *stage) {
		s.hold(never)
		s.beginOutage()
		s.awaitEviction()
		// The puppet cannot know of the eviction, and must not go on to the seventh record all the same.
		s.say()
		time.Sleep(500 * time.Millisecond)
		s.endOutage()
		s.finishAfterLoss()
	})
}

func TestAResetStopsTheBatch(t *testing.T) {
	onStage(t, brock.TopicSettings{}, func(t *testing.T, s *stage) {
		s.hold(never)
		must(s.direct.ResetGroup(t.Context(), "g", brock.ResetRequest{Topic: new("in"), To: new("earliest")}))
		// Only a commit meets a reset, so one more record has to be handled.
		s.say()
		line := s.hear()
		if line == "record 0 6" {
			time.Sleep(2 * overdue)
			s.say()
			line = s.hear()
		}
		if !strings.HasPrefix(line, "lost ") {
			t.Fatalf("the puppet said %q, want a loss", line)
		}
		s.work(0, 0, 10)
	})
}

func TestAPartitionIsHandedOverInTheMiddleOfABatch(t *testing.T) {
	onStage(t, brock.TopicSettings{Partitions: new(2)}, func(t *testing.T, s *stage) {
		s.fill(0, 10)
		s.fill(1, 10)
		s.start("consume", session, never)
		seen := map[string]int{s.hear(): 1}

		rival := s.direct.Consumer("g", brock.ConsumerOptions{Topics: []string{"in"}, Wait: 100 * time.Millisecond})
		must(rival.Poll(t.Context()))
		// When the second heartbeat comes, the first has brought the news.
		var heartbeats atomic.Int32
		s.intercept.Store(new(func(_ http.ResponseWriter, r *http.Request) bool {
			if strings.HasSuffix(r.URL.Path, "/heartbeat") {
				heartbeats.Add(1)
			}
			return false
		}))
		s.eventually("two heartbeats", func() bool { return heartbeats.Load() >= 2 })
		s.say()

		byRival := 0
		s.eventually("every record", func() bool {
			for _, r := range must(rival.Poll(t.Context())).Records {
				seen[fmt.Sprint("record ", r.Partition, " ", r.Offset)]++
				byRival++
			}
			for len(s.lines) > 0 {
				seen[s.hear()]++
				s.say()
			}
			return s.committed() == 20
		})
		for line, times := range seen {
			if times > 1 || !strings.HasPrefix(line, "record ") {
				t.Errorf("%q came %d times", line, times)
			}
		}
		if len(seen) != 20 || byRival < 9 {
			t.Errorf("%d records were handled, %d of them by the new owner; want 20, and at least 9", len(seen), byRival)
		}
	})
}

// transformAll answers each batch with a size until count records are committed, and returns the batches' lengths.
func (s *stage) transformAll(count, size int) (batches []int) {
	s.t.Helper()
	s.eventually("the transform to finish", func() bool {
		for len(s.lines) > 0 {
			line := s.hear()
			length, err := strconv.Atoi(strings.TrimPrefix(line, "batch "))
			if err != nil {
				s.t.Fatalf("the puppet said %q", line)
			}
			batches = append(batches, length)
			s.say(size)
		}
		return s.committed() == count && must(s.direct.Topic(s.t.Context(), "out")).MessageCount >= int64(count)
	})
	s.expectStored("out", numbers(count)...)
	return batches
}

func TestATransformWithLargeOutputPollsLess(t *testing.T) {
	onStage(t, brock.TopicSettings{}, func(t *testing.T, s *stage) {
		s.fill(0, 1000)
		s.start("transform", never, never)
		if batches := s.transformAll(1000, 20_000); fmt.Sprint(batches) != "[1000 500 500]" {
			t.Errorf("the batches were %v", batches)
		}
	})
}

func TestATransformBehindAProxysLimit(t *testing.T) {
	onStage(t, brock.TopicSettings{}, func(_ *testing.T, s *stage) {
		s.refuse(http.StatusRequestEntityTooLarge, func(r *http.Request) bool { return r.ContentLength > 50_000 })
		s.fill(0, 20)
		s.start("transform", never, never)
		s.transformAll(20, 10_000)

		// One record's output cannot be made smaller.
		s.fill(0, 1)
		s.expect("batch 1")
		s.say(60_000)
		s.expect("failed too_large")
	})
}

func TestASlowTransformPollsLess(t *testing.T) {
	onStage(t, brock.TopicSettings{}, func(t *testing.T, s *stage) {
		s.fill(0, 100)
		s.start("transform", session, time.Second)
		s.expect("batch 100")
		s.awaitEviction()
		s.say(10)
		s.expect("lost 100")
		if batches := s.transformAll(100, 10); batches[0] > 25 {
			t.Errorf("the batches were %v, and 100 had taken four times too long", batches)
		}
	})
}

func TestAFollowerSaysWhenItHasCaughtUp(t *testing.T) {
	onStage(t, brock.TopicSettings{}, func(t *testing.T, s *stage) {
		var waits atomic.Int32
		s.intercept.Store(new(func(_ http.ResponseWriter, r *http.Request) bool {
			if r.URL.Query().Has("wait") {
				waits.Add(1)
			}
			return false
		}))
		s.fill(0, 1)
		s.start("follow", must(s.direct.FetchTopic(t.Context(), "in", brock.FetchOptions{})).Cursor)
		// It resumes at the end of a quiet topic, and says so before its first wait.
		s.eventually("a wait", func() bool { return waits.Load() > 0 })
		s.fill(0, 5)
		s.expect("caught up", "record 0 1", "record 0 2", "record 0 3", "record 0 4", "record 0 5", "caught up")
		// Keeping up is no news.
		s.fill(0, 1)
		s.expect("record 0 6")
		s.fill(0, 1)
		s.expect("record 0 7")
	})
}
