package scenario

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brocklog/brock/internal/kafkatest"
	"github.com/brocklog/brock/loadtest/internal/load"
	"github.com/brocklog/brock/loadtest/internal/report"
)

const commitInterval = 100 * time.Millisecond

func kafkaTransactions(r *run) {
	const plain, committing = "Brock, one franz-go producer", "Brock, the same, committing every 100 ms"
	r.contest(
		contender{plain, func(r *run) rig { return r.kafkaNode().defaultsRig("orders") }},
		contender{committing, func(r *run) rig { return r.kafkaNode().committingRig("orders") }},
	)
	r.compare("With transactions against without", committing, report.AtLeast, 0.8, plain)
}

// committingRig is defaultsRig in transactions. A step is one of them, and counts its records once it is committed.
func (n kafkaNode) committingRig(topic string) rig {
	n.create(topic, 1)
	ctx := n.r.ctx
	client := must(kgo.NewClient(kgo.SeedBrokers(n.address), kgo.DefaultProduceTopic(topic), kgo.TransactionalID("bench")))
	context.AfterFunc(ctx, client.Close)
	values := workers(10*pageRecords, func(int) []byte { return []byte(load.Value(nextValue())) })
	var markers int64
	step := func() (sent int, err error) {
		if err := client.BeginTransaction(); err != nil {
			return 0, err
		}
		var failure atomic.Pointer[error]
		note := func(_ *kgo.Record, err error) {
			if err != nil {
				failure.Store(new(err))
			}
		}
		for began := time.Now(); time.Since(began) < commitInterval; {
			for range batchRecords {
				client.Produce(context.Background(), &kgo.Record{Value: values[sent%len(values)]}, note)
				sent++
			}
		}
		if err := client.Flush(ctx); err != nil {
			return 0, err
		}
		if err := failure.Load(); err != nil {
			return 0, *err
		}
		markers++
		return sent, client.EndTransaction(ctx, kgo.TryCommit)
	}
	return rig{[]load.Step{step}, func(records int64) { n.verify(topic, records+markers) }}
}

func kafkaTransactionMemory(r *run) {
	const small, large = "Peak memory, 1 GB in transactions of 10 MB", "Peak memory, 1 GB in one transaction"
	const manyIDs = "Peak memory, 100,000 transactional ids"
	batches := r.size(1000)
	r.scoped(func(r *run) { r.kafkaNode().writeInTransactions(small, batches, 10) })
	r.scoped(func(r *run) { r.kafkaNode().writeInTransactions(large, batches, batches) })
	r.compare("One large transaction against small ones", large, report.Under, 1.25, small)
	r.scoped(func(r *run) { r.kafkaNode().takeIDs(manyIDs, r.size(100_000)) })
}

// askKafka returns the answer, or an error if that holds one.
func askKafka[A kmsg.Response](conn *kafkatest.Conn, request kmsg.Request) (A, error) {
	answer, err := kafkatest.Do[A](conn, request)
	if err != nil {
		return answer, err
	}
	return answer, kerr.ErrorForCode(kafkatest.ErrorCode(answer))
}

// writeInTransactions sends batches of about 1 MB, and commits after each so many.
func (n kafkaNode) writeInTransactions(label string, batches, perTransaction int) {
	n.create("orders", 1)
	conn := n.dialKafka()
	p := kafkatest.NewTransactor("bench", must(askKafka[*kmsg.InitProducerIDResponse](conn, kafkatest.Init("bench", time.Hour))))
	count := megabyte / len(load.Value(0))
	records := workers(count, func(int) kmsg.Record { return kmsg.Record{Value: []byte(load.Value(nextValue()))} })
	recordPeak := n.r.watchMemory(label, n.PID())
	transactions := batches / perTransaction
	for range transactions {
		must(askKafka[kmsg.Response](conn, p.AddPartitions("orders", 0)))
		for range perTransaction {
			must(askKafka[kmsg.Response](conn, p.Produce("orders", 0, records...)))
		}
		must(askKafka[kmsg.Response](conn, p.End(true)))
	}
	recordPeak()
	n.verify("orders", int64(batches*count+transactions))
}

// takeIDs takes a new transactional id again and again, as Flink does for each checkpoint.
func (n kafkaNode) takeIDs(label string, count int) {
	next := sequence()
	steps := workers(128, func(int) load.Step {
		conn := n.dialKafka()
		return func() (int, error) {
			_, err := askKafka[kmsg.Response](conn, kafkatest.Init(fmt.Sprint("orders-sink-subtask-", next()), time.Hour))
			return 1, err
		}
	})
	recordPeak := n.r.watchMemory(label, n.PID())
	must(load.Times(n.r.ctx, int64(count), steps))
	recordPeak()
}
