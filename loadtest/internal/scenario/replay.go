package scenario

import (
	"fmt"
	"strconv"

	"github.com/brocklog/brock/loadtest/internal/load"
	"github.com/brocklog/brock/loadtest/internal/report"
)

const (
	readers     = 4
	pageRecords = 1000
)

// reader goes through one topic or stream.
type reader struct {
	// rewind starts a pass from the first record. Passes are numbered from 1.
	rewind func(pass int) error
	// page reads on, given how many records the pass has read.
	page func(read int) (int, error)
}

// step makes pass after pass, and fails unless each has exactly total records.
func (rd reader) step(total int) load.Step {
	pass, read := 0, total
	return func() (int, error) {
		if read == total {
			pass, read = pass+1, 0
			if err := rd.rewind(pass); err != nil {
				return 0, err
			}
		}
		n, err := rd.page(read)
		if read += n; err == nil && (n == 0 || read > total) {
			err = sameCount("a pass", int64(read), int64(total))
		}
		return n, err
	}
}

// replay gives each reader a topic of its own, so that none is served from what another has just read.
func replay(r *run) {
	const (
		brockFetch, brockGroup = "Brock, fetch", "Brock, group that commits every poll"
		redisRange, redisGroup = "Redis, `XRANGE`", "Redis, `XREADGROUP` and `XACK` with syncs"
		natsPull               = "NATS, pull consumer with no acks"
	)
	total := r.size(200_000)
	names := workers(readers, func(i int) string { return fmt.Sprint("orders", i) })
	entry := func(label string, build func(name string) reader) contender {
		steps := workers(readers, func(i int) load.Step { return build(names[i]).step(total) })
		return contender{label, func(*run) rig { return rig{steps: steps} }}
	}
	preload := func(system rig) {
		system.after(must(load.Times(r.ctx, int64(total/batchRecords), system.steps)).Records)
	}

	n := r.brock()
	for _, name := range names {
		n.fill(name, total)
	}
	var peers []contender
	if !r.BrockOnly {
		redis, createStream := r.redis("always"), r.nats(1, false)
		for _, name := range names {
			preload(redis.produceRig(name, batchProducers, batchRecords))
		}
		peers = append(peers, entry(redisRange, redis.rangeReader), entry(redisGroup, redis.groupReader),
			entry(natsPull, func(name string) reader {
				stream := createStream(name)
				preload(stream.produceRig(batchProducers, batchRecords, false))
				return stream.pullReader()
			}))
	}
	// Brock's readers connect last, since it closes a connection that sends no first request in time.
	own := []contender{entry(brockFetch, n.fetchReader), entry(brockGroup, n.groupReader)}
	r.contest(append(own, peers...)...)
	r.compare("Fetch against Redis `XRANGE`", brockFetch, report.AtLeast, 3, redisRange)
	r.compare("A group against plain fetch", brockGroup, report.AtLeast, 0.7, brockFetch)
	r.compare("A group against a Redis group", brockGroup, report.AtLeast, 2, redisGroup)
}

func (n node) fetchReader(topic string) reader {
	conn, query := n.dial(), fmt.Sprint("limit=", pageRecords)
	return reader{
		rewind: func(int) error { return nil },
		page: func(read int) (int, error) {
			_, records, err := fetch(conn, topic, read, query)
			return records, err
		},
	}
}

func (n node) groupReader(topic string) reader {
	m := &groupMember{conn: n.dial(), topic: topic}
	options := fmt.Sprintf(`"limit":%d,"wait":"5s","session_timeout":"1h"`, pageRecords)
	return reader{
		rewind: func(pass int) error {
			m.join(fmt.Sprint(topic, "-", pass), 0)
			return nil
		},
		page: func(read int) (int, error) {
			answer, err := m.poll(options)
			if err != nil {
				return 0, err
			}
			return pageAt(answer, read)
		},
	}
}

// isEntryID tells an entry's id from the other strings in a reply: the stream's name, the field and the value.
func isEntryID(bulk []byte) bool { return bulk[0] >= '0' && bulk[0] <= '9' }

func (s redisServer) rangeReader(stream string) reader {
	conn := s.dial()
	var from []byte
	return reader{
		rewind: func(int) error {
			from = []byte("(0-0")
			return nil
		},
		page: func(int) (records int, err error) {
			_, err = conn.Do(func(bulk []byte) {
				if isEntryID(bulk) {
					from = append(from[:1], bulk...)
					records++
				}
			}, "XRANGE", stream, string(from), "+", "COUNT", strconv.Itoa(pageRecords))
			return records, err
		},
	}
}

// groupReader acknowledges a page and asks for the next in one round trip, as a Brock poll does.
func (s redisServer) groupReader(stream string) reader {
	conn := s.dial()
	var (
		group        string
		request, ids []byte
		unacked      int
	)
	collect := func(bulk []byte) {
		if isEntryID(bulk) {
			ids = strconv.AppendInt(append(ids, '$'), int64(len(bulk)), 10)
			ids = append(append(append(ids, "\r\n"...), bulk...), "\r\n"...)
			unacked++
		}
	}
	return reader{
		rewind: func(pass int) error {
			group, unacked = fmt.Sprint("pass", pass), 0
			_, err := conn.Do(nil, "XGROUP", "CREATE", stream, group, "0")
			return err
		},
		page: func(int) (int, error) {
			request = request[:0]
			if unacked > 0 {
				const xack = "*%d\r\n$4\r\nXACK\r\n$%d\r\n%s\r\n$%d\r\n%s\r\n%s"
				request = fmt.Appendf(request, xack, 3+unacked, len(stream), stream, len(group), group, ids)
			}
			request = load.Command(request, "XREADGROUP", "GROUP", group, "m", "COUNT", strconv.Itoa(pageRecords), "STREAMS", stream, ">")
			if err := conn.Send(request); err != nil {
				return 0, err
			}
			if unacked > 0 {
				acked, err := conn.Reply(nil)
				if err == nil {
					err = sameCount("XACK", acked, int64(unacked))
				}
				if err != nil {
					return 0, err
				}
			}
			ids, unacked = ids[:0], 0
			_, err := conn.Reply(collect)
			return unacked, err
		},
	}
}

func (s natsStream) pullReader() reader {
	conn := s.dial()
	var pull []byte
	return reader{
		rewind: func(pass int) error {
			consumer := fmt.Sprintf("%s.pass%d", s.name, pass)
			pull = load.Publish(nil, "$JS.API.CONSUMER.MSG.NEXT."+consumer, conn.Inbox, fmt.Sprintf(`{"batch":%d}`, pageRecords))
			const config = `{"stream_name":%q,"config":{"name":"pass%d","ack_policy":"none","mem_storage":true,"inactive_threshold":3600000000000}}`
			_, err := conn.API("CONSUMER.CREATE."+consumer, fmt.Sprintf(config, s.name, pass))
			return err
		},
		page: func(int) (int, error) {
			err := conn.Send(pull)
			for i := 0; i < pageRecords && err == nil; i++ {
				_, err = conn.Next()
			}
			return pageRecords, err
		},
	}
}
