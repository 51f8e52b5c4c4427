package scenario

import (
	"bufio"
	"fmt"
	"io"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brocklog/brock/loadtest/internal/load"
	"github.com/brocklog/brock/loadtest/internal/report"
)

// senders is enough connections that one slow answer does not hold up the next record.
const senders = 8

// pipe is a system with consumers that already wait at the end of an empty log.
type pipe struct {
	senders []func(since time.Time) error
	// Each consumer blocks until it has records, and appends their ages.
	consumers []func(load.Latencies) (load.Latencies, error)
}

// deliveries sends at a fixed rate, and records how old the records were on reaching the consumers.
func (r *run) deliveries(label string, rate float64, p pipe) {
	timed := int(rate * r.Config.Seconds)
	warm := timed / 6
	ages := make([]load.Latencies, len(p.consumers))
	var consumers errgroup.Group
	for i, consume := range p.consumers {
		ages[i] = make(load.Latencies, 0, warm+timed)
		consumers.Go(func() (err error) {
			for len(ages[i]) < warm+timed && err == nil {
				ages[i], err = consume(ages[i])
			}
			return err
		})
	}
	defer r.profile(label)()
	began, showCPU := time.Now(), r.watchCPU()
	must(load.Paced(r.ctx, warm+timed, rate, p.senders))
	check(consumers.Wait())
	showCPU(load.Outcome{Records: int64((warm + timed) * len(ages)), Elapsed: time.Since(began)})
	var all load.Latencies
	for _, one := range ages {
		check(sameCount("a consumer", int64(len(one)), int64(warm+timed)))
		all = append(all, one[warm:]...)
	}
	r.sample(label+", p50", "ms", all.Millis(50))
	r.sample(label+", p99", "ms", all.Millis(99))
}

func latency(r *run) {
	const poll, stream, redis = "Brock, long poll", "Brock, event stream", "Redis with syncs, `XREAD BLOCK`"
	systems := []struct {
		label string
		setup func(*run) pipe
	}{
		{poll, longPollPipe},
		{stream, func(r *run) pipe { return streamPipe(r, 1) }},
		{redis, redisPipe},
		{"NATS with syncs, push consumer", natsPipe},
	}
	for range r.Config.Rounds {
		for _, s := range systems {
			if !r.skips(s.label) {
				r.scoped(func(r *run) { r.deliveries(s.label, 1000, s.setup(r)) })
			}
		}
	}
	for _, label := range []string{poll, stream} {
		r.compare(label+", p50 against Redis", label+", p50", report.AtMost, 1.4, redis+", p50")
		r.Expect(label+", p99", r.Figure(label+", p99").Median(), report.Under, 5, "ms")
	}
}

func streams(r *run) {
	for range r.Config.Rounds {
		r.scoped(func(r *run) { r.deliveries("Brock", 100, streamPipe(r, r.size(1000))) })
	}
	r.Expect("Produce to every stream, p99", r.Figure("Brock, p99").Median(), report.Under, 50, "ms")
}

// stampedPipe makes a topic and its senders.
func (n node) stampedPipe() pipe {
	n.create("orders", 1)
	return pipe{senders: workers(senders, func(int) func(time.Time) error {
		conn := n.dial()
		request := load.NewTemplate(load.Request("POST", recordsPath("orders"), []byte(`{"value":`+load.StampedValue()+`}`)))
		return func(since time.Time) error {
			_, err := conn.Do(request.Stamp(since))
			return err
		}
	})}
}

func longPollPipe(r *run) pipe {
	n := r.brock()
	p, conn := n.stampedPipe(), n.dial()
	p.consumers = append(p.consumers, func(ages load.Latencies) (load.Latencies, error) {
		answer, _, err := fetch(conn, "orders", len(ages), "wait=30s")
		return ages.AppendAges(answer), err
	})
	return p
}

func streamPipe(r *run, count int) pipe {
	n := r.brock()
	p := n.stampedPipe()
	for range count {
		lines := bufio.NewScanner(must(n.dial().Stream(load.Request("GET", recordsPath("orders"), nil, "Accept: text/event-stream"))))
		p.consumers = append(p.consumers, func(ages load.Latencies) (load.Latencies, error) {
			if lines.Scan() {
				return ages.AppendAges(lines.Bytes()), nil
			}
			if err := lines.Err(); err != nil {
				return ages, err
			}
			return ages, fmt.Errorf("an event stream ended: %w", io.ErrUnexpectedEOF)
		})
	}
	return p
}

func redisPipe(r *run) pipe {
	server := r.redis("always")
	p := pipe{senders: workers(senders, func(int) func(time.Time) error {
		conn, request := server.dial(), load.NewTemplate(load.Command(nil, "XADD", "orders", "*", "v", load.StampedValue()))
		return func(since time.Time) error {
			err := conn.Send(request.Stamp(since))
			if err == nil {
				_, err = conn.Reply(nil)
			}
			return err
		}
	})}
	conn, last := server.dial(), "0"
	p.consumers = append(p.consumers, func(ages load.Latencies) (load.Latencies, error) {
		_, err := conn.Do(func(bulk []byte) {
			if isEntryID(bulk) {
				last = string(bulk)
			}
			ages = ages.AppendAges(bulk)
		}, "XREAD", "BLOCK", "0", "STREAMS", "orders", last)
		return ages, err
	})
	return p
}

func natsPipe(r *run) pipe {
	stream := r.nats(1, true)("orders")
	p := pipe{senders: workers(senders, func(int) func(time.Time) error {
		conn := stream.dial()
		request := load.NewTemplate(load.Publish(nil, stream.name, conn.Inbox, load.StampedValue()))
		return func(since time.Time) error {
			_, err := conn.Do(request.Stamp(since))
			return err
		}
	})}
	conn := stream.dial()
	const config = `{"stream_name":"orders","config":{"name":"tail","ack_policy":"none","mem_storage":true,"deliver_subject":%q}}`
	must(conn.API("CONSUMER.CREATE.orders.tail", fmt.Sprintf(config, conn.Inbox)))
	p.consumers = append(p.consumers, func(ages load.Latencies) (load.Latencies, error) {
		message, err := conn.Next()
		return ages.AppendAges(message), err
	})
	return p
}
