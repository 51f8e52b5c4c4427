package scenario

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/brocklog/brock/loadtest/internal/load"
)

// The peers' labels.
const (
	redisSynced = "Redis, `appendfsync always`"
	redisLazy   = "Redis, `appendfsync everysec`"
	natsSynced  = "NATS, `sync_interval: always`"
	natsAtomic  = "NATS, `sync_interval: always`, atomic batches"
	natsLazy    = "NATS, default sync"
	bareEcho    = "Bare Echo handler, stores nothing"
)

type redisServer struct {
	r    *run
	addr string
}

func (r *run) redis(appendfsync string) redisServer {
	program, err := exec.LookPath("redis-server")
	if err != nil {
		check(fmt.Errorf("install Redis (apt-get install redis-server), or pass -brock-only: %w", err))
	}
	r.notePeer("Redis", program)
	s := redisServer{r, must(r.bed.Redis(r.ctx, program, appendfsync)).Addr}
	must(s.dial().Do(nil, "PING"))
	return s
}

func (s redisServer) dial() load.Redis { return load.Redis{Conn: must(load.Dial(s.r.ctx, s.addr))} }

// produceRig sets up producers that each send a pipeline of size XADDs, then read every reply.
func (s redisServer) produceRig(stream string, count, size int) rig {
	return s.produceRigOf(stream, count, size, load.Value)
}

func (s redisServer) produceRigOf(stream string, count, size int, value func(int) string) rig {
	steps := workers(count, func(int) load.Step {
		conn := s.dial()
		var pipeline []byte
		for range size {
			pipeline = load.Command(pipeline, "XADD", stream, "*", "v", value(nextValue()))
		}
		return func() (int, error) {
			err := conn.Send(pipeline)
			for i := 0; i < size && err == nil; i++ {
				_, err = conn.Reply(nil)
			}
			return size, err
		}
	})
	return rig{steps, func(records int64) { check(sameCount("Redis", must(s.dial().Do(nil, "XLEN", stream)), records)) }}
}

// natsStream is a JetStream stream whose subject is its name. addr is its leader, so that no message takes a detour.
type natsStream struct {
	r          *run
	addr, name string
}

// nats starts the servers, and returns a function that makes a stream with a copy on each.
func (r *run) nats(nodes int, syncAlways bool) (create func(name string) natsStream) {
	program := r.goTool("nats-server")
	r.notePeer("NATS", program)
	first := must(r.bed.NATS(r.ctx, program, nodes, syncAlways))[0].Addr
	return func(name string) natsStream {
		s := natsStream{r, first, name}
		config := fmt.Sprintf(`{"name":%q,"subjects":[%[1]q],"storage":"file","num_replicas":%d,"allow_atomic":true}`, name, nodes)
		var info struct{ Cluster struct{ Leader string } }
		check(r.await(time.Minute, func() error {
			// A cluster with no leader yet may never answer, so each attempt has a connection that is soon closed.
			conn := s.dial()
			defer conn.Close()
			defer time.AfterFunc(time.Second, func() { _ = conn.Close() }).Stop()
			reply, err := conn.API("STREAM.CREATE."+name, config)
			if err != nil {
				return err
			}
			return json.Unmarshal(reply, &info)
		}))
		if nodes > 1 {
			s.addr = info.Cluster.Leader
		}
		return s
	}
}

func (s natsStream) dial() load.NATS { return must(load.DialNATS(s.r.ctx, s.addr)) }

// produceRig sets up producers that each send size messages in one write, and ask for an acknowledgement only of the
// last. That is the least work NATS can be given; the count afterwards shows that it dropped none.
func (s natsStream) produceRig(count, size int, atomic bool) rig {
	batchIDs := sequence()
	steps := workers(count, func(int) load.Step {
		conn := s.dial()
		var messages []byte
		for i := 1; i <= size; i++ {
			reply, headers := "", []string{"Nats-Batch-Id: " + load.Slot, fmt.Sprint("Nats-Batch-Sequence: ", i)}
			if i == size {
				reply, headers = conn.Inbox, append(headers, "Nats-Batch-Commit: 1")
			}
			if !atomic {
				headers = nil
			}
			messages = load.Publish(messages, s.name, reply, load.Value(nextValue()), headers...)
		}
		template := load.NewTemplate(messages)
		return func() (int, error) {
			id := batchIDs()
			_, err := conn.Do(template.Fill(func() int64 { return id }))
			return size, err
		}
	})
	return rig{steps, func(records int64) {
		var info struct{ State struct{ Messages int64 } }
		check(json.Unmarshal(must(s.dial().API("STREAM.INFO."+s.name, "")), &info))
		check(sameCount("NATS", info.State.Messages, records))
	}}
}

func natsContender(label string, nodes, count, size int) contender {
	return contender{label, func(r *run) rig {
		return r.nats(nodes, label != natsLazy)("orders").produceRig(count, size, label == natsAtomic)
	}}
}

// peerProducers lists the peers, and the two limits, under a load of count producers of size records.
func peerProducers(count, size int) []contender {
	peers := []contender{
		{redisSynced, func(r *run) rig { return r.redis("always").produceRig("orders", count, size) }},
		{redisLazy, func(r *run) rig { return r.redis("everysec").produceRig("orders", count, size) }},
		natsContender(natsSynced, 1, count, size),
	}
	if size > 1 {
		peers = append(peers, natsContender(natsAtomic, 1, count, size))
	}
	return append(peers,
		natsContender(natsLazy, 1, count, size),
		contender{bareEcho, func(r *run) rig {
			echo := node{must(r.bed.Echo(r.ctx, r.goTool("bareecho"))), r}
			return rig{steps: workers(count, func(int) load.Step {
				conn, request := echo.dial(), load.Request("POST", recordsPath("orders"), recordsBody(size, keyless))
				return func() (int, error) {
					answer, err := conn.Do(request)
					if err == nil {
						err = stored(answer, 1) // Its answer is fixed.
					}
					return size, err
				}
			})}
		}},
		contender{fmt.Sprintf("Bare append, `fdatasync` every %d records", count*size), func(r *run) rig { return r.bareAppend(count * size) }},
	)
}

// bareAppend is the limit of the disk: a group commit that always finds every producer waiting.
func (r *run) bareAppend(records int) rig {
	file := must(os.Create(filepath.Join(r.bed.Dir, "log")))
	var block []byte
	for range records {
		block = append(block, load.Value(nextValue())...)
	}
	step := func() (int, error) {
		if _, err := file.Write(block); err != nil {
			return 0, err
		}
		return records, fdatasync(file)
	}
	return rig{[]load.Step{step}, func(records int64) {
		check(sameCount("the file", must(file.Stat()).Size()/load.ValueBytes, records))
		check(file.Close())
	}}
}
