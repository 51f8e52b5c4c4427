package scenario

import (
	"bytes"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brocklog/brock/loadtest/internal/load"
	"github.com/brocklog/brock/loadtest/internal/report"
)

const (
	brockQueue = "Brock, receive with `ack`"
	redisQueue = "Redis, `XACK` and `XREADGROUP` in one pipeline, with syncs"
)

func queueBatch(r *run) {
	r.drainContest(r.size(600_000), batchProducers, batchRecords)
	r.compare("Against Redis", brockQueue, report.AtLeast, 2, redisQueue)
}

func queueSingle(r *run) {
	r.drainContest(r.size(60_000), singleProducers, 1)
	r.compare("Against Redis", brockQueue, report.AtLeast, 0.5, redisQueue)
}

// drainContest has count workers take total records, size at a time, through a new queue or group in each round.
func (r *run) drainContest(total, count, size int) {
	n := r.brock()
	n.fill("jobs", total)
	var redis redisServer
	if !r.BrockOnly {
		redis = r.redis("always")
		system := redis.produceRig("jobs", batchProducers, batchRecords)
		system.after(must(load.Times(r.ctx, int64(total/batchRecords), system.steps)).Records)
	}
	for round := range r.Config.Rounds {
		name := fmt.Sprint("round", round)
		n.call("PUT", "/v1/queues/"+name, `{"topic":"jobs"}`, nil)
		r.drain(brockQueue, total, workers(count, func(int) load.Step { return n.queueWorker(name, size) }))
		state := n.describeQueue(name)
		check(sameCount("the drained queue", state.Waiting+state.Leased, 0))
		if r.BrockOnly {
			continue
		}
		must(redis.dial().Do(nil, "XGROUP", "CREATE", "jobs", name, "0"))
		r.drain(redisQueue, total, workers(count, func(i int) load.Step { return redis.queueWorker(name, i, size) }))
		check(sameCount("Redis's pending entries", must(redis.dial().Do(nil, "XPENDING", "jobs", name)), 0))
	}
}

// drain repeats each step until it gets no record, and records the rate.
func (r *run) drain(label string, total int, steps []load.Step) {
	defer r.profile(label)()
	var taken atomic.Int64
	var group errgroup.Group
	began := time.Now()
	for _, step := range steps {
		group.Go(func() error {
			for {
				n, err := step()
				if n == 0 || err != nil {
					return err
				}
				taken.Add(int64(n))
			}
		})
	}
	check(group.Wait())
	outcome := load.Outcome{Records: taken.Load(), Elapsed: time.Since(began)}
	check(sameCount(label, outcome.Records, int64(total)))
	r.sample(label, report.RecordsPerSecond, outcome.Rate())
}

type queueState struct {
	Waiting, Leased, Delayed, Dead int64
}

func (n node) describeQueue(name string) (state queueState) {
	n.call("GET", "/v1/queues/"+name, "", &state)
	return state
}

// queueWorker returns a step that acknowledges its last records and receives the next.
func (n node) queueWorker(queue string, size int) load.Step {
	conn, path := n.dial(), "/v1/queues/"+queue+"/receive"
	head := fmt.Sprintf(`{"limit":%d,"ack":[`, size)
	body := []byte(head)
	return func() (int, error) {
		answer, err := conn.Do(load.Request("POST", path, append(bytes.TrimSuffix(body, []byte(",")), "]}"...)))
		body = body[:len(head)]
		const label = `"receipt":"`
		for received := 0; ; received++ {
			_, rest, found := bytes.Cut(answer, []byte(label))
			if !found {
				return received, err
			}
			end := bytes.IndexByte(rest, '"')
			body = append(body, '"')
			body = append(body, rest[:end]...)
			body = append(body, `",`...)
			answer = rest[end:]
		}
	}
}

func (s redisServer) queueWorker(group string, consumer, size int) load.Step {
	conn := s.dial()
	read := load.Command(nil, "XREADGROUP", "GROUP", group, strconv.Itoa(consumer), "COUNT", strconv.Itoa(size), "STREAMS", "jobs", ">")
	const ackWords = 3
	ack := []string{"XACK", "jobs", group}
	var pipeline []byte
	return func() (int, error) {
		acks := len(ack) > ackWords
		pipeline = pipeline[:0]
		if acks {
			pipeline = load.Command(pipeline, ack...)
		}
		pipeline = append(pipeline, read...)
		ack = ack[:ackWords]
		err := conn.Send(pipeline)
		if err == nil && acks {
			_, err = conn.Reply(nil)
		}
		if err != nil {
			return 0, err
		}
		// The reply has the stream's name, and then each entry's id, field and value.
		place := 0
		_, err = conn.Reply(func(bulk []byte) {
			if place%3 == 1 {
				ack = append(ack, string(bulk))
			}
			place++
		})
		return len(ack) - ackWords, err
	}
}
