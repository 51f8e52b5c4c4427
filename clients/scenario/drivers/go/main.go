// Command go takes the steps of package scenario with the Go SDK.
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	brock "github.com/brocklog/brock/clients/go"
)

const total, part = 1000, 450

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func order(r brock.Record, err error) (o struct{ Seq, Big int64 }) {
	check(err)
	check(json.Unmarshal(r.Value, &o))
	return o
}

func main() {
	ctx, stdin := context.Background(), bufio.NewReader(os.Stdin)
	client, err := brock.New(brock.Config{URLs: os.Args[1:]})
	check(err)
	for topic, partitions := range map[string]int{"orders": 4, "invoices": 1} {
		_, _, err := client.CreateTopic(ctx, topic, brock.TopicSettings{Partitions: &partitions})
		check(err)
	}
	if _, err := client.Topic(ctx, "missing"); errors.Is(err, brock.ErrTopicNotFound) {
		fmt.Println("missing", brock.ErrTopicNotFound)
	}

	producer := client.Producer("orders", brock.ProducerOptions{BatchBytes: 2000, Concurrency: 3})
	for seq := range total {
		value := fmt.Appendf(nil, `{"seq":%d,"big":9007199254740993}`, seq)
		check(producer.Send(ctx, brock.RecordInput{Key: fmt.Appendf(nil, "k%d", seq%10), Value: value}))
	}
	check(producer.Close(ctx))
	var bytes []byte
	for b := range 256 {
		bytes = append(bytes, byte(b))
	}
	_, err = client.Produce(ctx, "invoices", brock.RecordInput{Key: bytes, Bytes: bytes})
	check(err)
	stored, err := client.Record(ctx, "invoices", 0, 0)
	check(err)
	fmt.Println("bytes", len(stored.Bytes))

	var cursor string
	for _, most := range []int{part, -1} {
		follower, n := client.Follower("orders", brock.FollowOptions{Cursor: cursor, Limit: 100, UntilCaughtUp: true}), 0
		for r, err := range follower.Records(ctx) {
			o := order(r, err)
			fmt.Println("follow", o.Seq, o.Big)
			if n++; n == most {
				break
			}
		}
		cursor = follower.Cursor()
	}

	options := brock.ConsumerOptions{Topics: []string{"orders"}, Limit: 100}
	n := 0
	for member := range 2 {
		billing := client.Consumer("billing", options)
		for r, err := range billing.Records(ctx) {
			if member == 0 && n == part {
				break
			}
			fmt.Println("billing", order(r, err).Seq)
			if n++; n == total {
				check(billing.Commit(ctx))
				break
			}
		}
		check(billing.Close(ctx))
	}

	short := options
	short.SessionTimeout = 3 * time.Second
	audit, seen := client.Consumer("audit", short), map[int64]bool{}
	for r, err := range audit.Records(ctx) {
		seq := order(r, err).Seq
		if len(seen) == 0 {
			_, err := stdin.ReadString('\n')
			check(err)
		}
		fmt.Println("audit", seq)
		if seen[seq] = true; len(seen) == total {
			break
		}
	}
	if err := audit.Close(ctx); !errors.Is(err, brock.ErrMemberExpired) {
		check(err)
	}

	running, stop := context.WithCancel(ctx)
	go func() {
		_, _ = io.Copy(io.Discard, stdin)
		stop()
	}()
	invoicing := client.Consumer("invoicing", options)
	err = invoicing.Transform(running, func(records []brock.Record) ([]brock.TopicRecords, error) {
		out := brock.TopicRecords{Topic: "invoices"}
		for _, r := range records {
			out.Records = append(out.Records, r.Input())
		}
		return []brock.TopicRecords{out}, nil
	})
	if !errors.Is(err, context.Canceled) {
		check(err)
	}
	check(invoicing.Close(ctx))
}
