package scenario

import (
	"github.com/brocklog/brock/loadtest/internal/load"
	"github.com/brocklog/brock/loadtest/internal/report"
)

const singleProducers = 64

// brockProducers is a single node under count producers of size records, on one partition.
func brockProducers(label string, count, size int, settings ...string) contender {
	return contender{label, func(r *run) rig { return r.brock(settings...).produceRig(count, size) }}
}

func batch(r *run) {
	const (
		plain      = "Brock"
		idempotent = "Brock, 12 partitions, keys, `Idempotency-Key`"
		memory     = "Brock's peak anonymous memory"
	)
	r.contest(append([]contender{
		{plain, func(r *run) rig {
			n := r.brock()
			system, record := n.produceRig(batchProducers, batchRecords), r.watchMemory(memory, n.PID())
			return rig{system.steps, func(records int64) { record(); system.after(records) }}
		}},
		{idempotent, idempotentRig},
	}, peerProducers(batchProducers, batchRecords)...)...)

	r.compare("Against Redis with syncs", plain, report.AtLeast, 3.2, redisSynced)
	r.compare("Against Redis with lazy syncs", plain, report.Above, 1, redisLazy)
	r.compare("Against NATS with lazy syncs", plain, report.Above, 1, natsLazy)
	r.compare("Keyed and idempotent, against one partition", idempotent, report.AtLeast, 0.7, plain)
	r.worst(memory, report.Under, 512)
}

// idempotentRig gives every request a new Idempotency-Key, and every record a new key.
func idempotentRig(r *run) rig {
	n, fresh := r.brock(), sequence()
	n.create("orders", 12)
	steps := workers(batchProducers, func(int) load.Step {
		request := load.Request("POST", recordsPath("orders"), recordsBody(batchRecords, keyed), "Idempotency-Key: "+load.Slot)
		return n.producer(request, batchRecords, fresh)
	})
	return rig{steps, func(records int64) { n.verify("orders", records) }}
}

func single(r *run) {
	r.contest(append([]contender{brockProducers("Brock", singleProducers, 1)}, peerProducers(singleProducers, 1)...)...)
	r.compare("Against Redis with syncs", "Brock", report.AtLeast, 0.7, redisSynced)
	r.compare("Against bare Echo", "Brock", report.AtLeast, 0.6, bareEcho)
	r.compare("Against NATS with syncs", "Brock", report.AtLeast, 5, natsSynced)
}

func partitions(r *run) {
	const few, many = "Brock, 12 partitions", "Brock, 1,000 partitions"
	spread := func(partitions int) func(*run) rig {
		return func(r *run) rig {
			n, turn := r.brock(), sequence()
			n.create("orders", partitions)
			body := recordsBody(batchRecords, keyless)
			// A prebuilt request for each partition would leave the generator's cache colder with 1,000 than with 12.
			heads := workers(partitions, func(p int) []byte {
				request := load.Request("POST", partitionPath("orders", p), body)
				return request[: len(request)-len(body) : len(request)-len(body)]
			})
			steps := workers(batchProducers, func(int) load.Step {
				conn, request := n.dial(), []byte(nil)
				return func() (int, error) {
					request = append(append(request[:0], heads[turn()%int64(partitions)]...), body...)
					answer, err := conn.Do(request)
					if err == nil {
						err = stored(answer, batchRecords)
					}
					return batchRecords, err
				}
			})
			return rig{steps, func(records int64) { n.verify("orders", records) }}
		}
	}
	r.contest(contender{few, spread(12)}, contender{many, spread(1000)})
	r.compare("1,000 partitions against 12", many, report.AtLeast, 0.7, few)
}

func telemetry(r *run) {
	const (
		off                 = "OTEL_SDK_DISABLED=true"
		batchOn, batchOff   = "Brock, batches, defaults", "Brock, batches, telemetry off"
		singleOn, singleOff = "Brock, single records, defaults", "Brock, single records, telemetry off"
	)
	r.contest(
		brockProducers(batchOn, batchProducers, batchRecords), brockProducers(batchOff, batchProducers, batchRecords, off),
		brockProducers(singleOn, singleProducers, 1), brockProducers(singleOff, singleProducers, 1, off),
	)
	r.compare("Batches, defaults against off", batchOn, report.Above, 0.95, batchOff)
	r.compare("Single records, defaults against off", singleOn, report.Above, 0.95, singleOff)
}
