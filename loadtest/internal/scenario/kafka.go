package scenario

import (
	"context"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brocklog/brock/internal/kafkatest"
	"github.com/brocklog/brock/loadtest/internal/brockproc"
	"github.com/brocklog/brock/loadtest/internal/load"
	"github.com/brocklog/brock/loadtest/internal/report"
	"github.com/brocklog/brock/loadtest/internal/usage"
)

// kafkaNode is a single node that also listens for Kafka's protocol.
type kafkaNode struct {
	node
	address string
}

func (r *run) kafkaNode() kafkaNode {
	address := must(brockproc.FreeAddr())
	return kafkaNode{r.brock("BROCK_KAFKA_LISTEN=" + address), address}
}

func (n kafkaNode) dialKafka() *kafkatest.Conn {
	socket := must(new(net.Dialer).DialContext(n.r.ctx, "tcp", n.address))
	context.AfterFunc(n.r.ctx, func() { _ = socket.Close() })
	return &kafkatest.Conn{Conn: socket, Timeout: time.Minute}
}

func kafkaProduce(r *run) {
	const many, one = "Brock, 16 producers of 100 records", "Brock, one franz-go producer with its defaults"
	r.contest(
		contender{many, func(r *run) rig { return r.kafkaNode().batchRig("orders") }},
		contender{one, func(r *run) rig { return r.kafkaNode().defaultsRig("orders") }},
		contender{redisSynced, func(r *run) rig { return r.redis("always").produceRig("orders", batchProducers, batchRecords) }},
	)
	r.compare("Against Redis with syncs", many, report.AtLeast, 3.8, redisSynced)
	r.compare("One franz-go producer against the 16", one, report.AtLeast, 1, many)
}

// batchRig sets up producers that each send a prebuilt, uncompressed batch to a new topic, and wait for the answer.
func (n kafkaNode) batchRig(topic string) rig {
	n.create(topic, 1)
	steps := workers(batchProducers, func(int) load.Step {
		records := workers(batchRecords, func(int) kmsg.Record { return kmsg.Record{Value: []byte(load.Value(nextValue()))} })
		request := kafkatest.Produce(topic, 0, kafkatest.Encode(kafkatest.NewBatch(kafkatest.NoProducer, -1, records...)))
		conn := n.dialKafka()
		return func() (int, error) {
			answer, err := kafkatest.Do[*kmsg.ProduceResponse](conn, request)
			if err != nil {
				return 0, err
			}
			return batchRecords, kerr.ErrorForCode(answer.Topics[0].Partitions[0].ErrorCode)
		}
	})
	return rig{steps, func(records int64) { n.verify(topic, records) }}
}

// defaultsRig is one idempotent, compressing client. A step counts the records that were acknowledged since the last.
func (n kafkaNode) defaultsRig(topic string) rig {
	n.create(topic, 1)
	client := must(kgo.NewClient(kgo.SeedBrokers(n.address), kgo.DefaultProduceTopic(topic)))
	context.AfterFunc(n.r.ctx, client.Close)
	values := workers(10*pageRecords, func(int) []byte { return []byte(load.Value(nextValue())) })
	var acknowledged atomic.Int64
	var failure atomic.Pointer[error]
	count := func(_ *kgo.Record, err error) {
		if err != nil {
			failure.Store(new(err))
			return
		}
		acknowledged.Add(1)
	}
	var sent int
	step := func() (int, error) {
		for range pageRecords {
			client.Produce(context.Background(), &kgo.Record{Value: values[sent%len(values)]}, count)
			sent++
		}
		if err := failure.Load(); err != nil {
			return 0, *err
		}
		return int(acknowledged.Swap(0)), nil
	}
	return rig{[]load.Step{step}, func(records int64) {
		check(client.Flush(n.r.ctx))
		n.verify(topic, records+acknowledged.Load())
	}}
}

// kafkaReplay reads what each protocol stored, through that protocol.
func kafkaReplay(r *run) {
	const overKafka, overHTTP = "Brock, Kafka's protocol, 1 MiB a request", "Brock, HTTP, 1,000 records a request"
	total := r.size(200_000)
	n := r.kafkaNode()
	kafkaSteps := workers(readers, func(i int) load.Step {
		topic := fmt.Sprint("kafka", i)
		system := n.batchRig(topic)
		system.after(must(load.Times(r.ctx, int64(total/batchRecords), system.steps)).Records)
		return n.batchReader(topic).step(total)
	})
	httpSteps := workers(readers, func(i int) load.Step {
		topic := fmt.Sprint("http", i)
		n.fill(topic, total)
		return n.fetchReader(topic).step(total)
	})
	r.contest(
		contender{overKafka, func(*run) rig { return rig{steps: kafkaSteps} }},
		contender{overHTTP, func(*run) rig { return rig{steps: httpSteps} }},
	)
	r.compare("Kafka's protocol against HTTP", overKafka, report.AtLeast, 1.5, overHTTP)
}

// batchReader counts values as the HTTP reader does, and decodes no record.
func (n kafkaNode) batchReader(topic string) reader {
	conn := n.dialKafka()
	return reader{
		rewind: func(int) error { return nil },
		page: func(read int) (records int, err error) {
			answer, err := kafkatest.Do[*kmsg.FetchResponse](conn, kafkatest.Fetch(topic, 0, int64(read), 0))
			if err != nil {
				return 0, err
			}
			batches, err := kafkatest.Batches(answer.Topics[0].Partitions[0].RecordBatches)
			for _, b := range batches {
				// A byte of a record's framing can look like a value's mark.
				if b.FirstOffset != int64(read+records) || load.CountValues(b.Records) < int(b.NumRecords) {
					return 0, fmt.Errorf("the batch at %d of %s is not the one that is due at %d", b.FirstOffset, topic, read+records)
				}
				records += int(b.NumRecords)
			}
			return records, err
		},
	}
}

// kafkaIdle has each consumer wait on a partition of its own, for as long as franz-go and Java's client do by default.
func kafkaIdle(r *run) {
	consumers := r.size(1000)
	n := r.kafkaNode()
	n.create("orders", consumers)
	for _, wait := range []time.Duration{5 * time.Second, 500 * time.Millisecond} {
		label := fmt.Sprint("CPU with 1,000 consumers that each wait ", wait)
		stop := n.idleConsumers("orders", consumers, wait)
		r.sleep(time.Second)
		window := time.Duration(r.size(10_000)) * time.Millisecond
		stopProfile, before := r.profile(label), must(usage.CPU(n.PID()))
		r.sleep(window)
		used := must(usage.CPU(n.PID())) - before
		stopProfile()
		stop()
		r.sample(label, "% of a core", 100*used.Seconds()/window.Seconds())
		r.worst(label, report.Under, 5)
	}
}

// idleConsumers returns a function that stops them, and checks that none had failed.
func (n kafkaNode) idleConsumers(topic string, count int, wait time.Duration) (stop func()) {
	conns := workers(count, func(int) *kafkatest.Conn { return n.dialKafka() })
	failed := make(chan error, count)
	var running sync.WaitGroup
	for partition, conn := range conns {
		running.Go(func() {
			request := kafkatest.Fetch(topic, partition, 0, wait)
			for {
				answer, err := kafkatest.Do[*kmsg.FetchResponse](conn, request)
				if err == nil {
					err = kerr.ErrorForCode(answer.Topics[0].Partitions[0].ErrorCode)
				}
				if err != nil {
					failed <- err
					return
				}
			}
		})
	}
	return func() {
		if len(failed) > 0 {
			check(<-failed)
		}
		for _, conn := range conns {
			_ = conn.Close()
		}
		running.Wait()
	}
}
