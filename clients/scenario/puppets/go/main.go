// Command go is the Go SDK's puppet, as package scenario describes it.
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"
	"time"

	brock "github.com/brocklog/brock/clients/go"
)

var (
	ctx   = context.Background()
	stdin = bufio.NewScanner(os.Stdin)
)

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

func milliseconds(text string) time.Duration { return must(time.ParseDuration(text + "ms")) }

func valueOf(size string) []byte {
	return []byte(`"` + strings.Repeat("x", must(strconv.Atoi(size))-2) + `"`)
}

func problem(err error) *brock.Error {
	e, ok := errors.AsType[*brock.Error](err)
	if !ok {
		log.Fatal(err)
	}
	return e
}

func main() {
	mode, url, args := os.Args[1], os.Args[2], os.Args[3:]
	config := brock.Config{URLs: []string{url}}
	if mode == "produce" {
		config.RetryFor = milliseconds(args[0])
	}
	client := must(brock.New(config))
	switch mode {
	case "consume", "consume-blocking":
		consume(member(client, args))
	case "transform":
		transform(member(client, args))
	case "follow":
		follow(client, args[0])
	case "produce":
		produce(client, brock.ProducerOptions{KeepGoing: args[1] == "true"})
	}
}

func member(client *brock.Client, args []string) *brock.Consumer {
	return client.Consumer("g", brock.ConsumerOptions{
		Topics: []string{"in"}, Member: "puppet", SessionTimeout: milliseconds(args[0]), ProcessingTimeout: milliseconds(args[1]),
		OnLost: func(loss brock.Loss) { fmt.Println("lost", loss.Uncommitted) },
	})
}

func consume(consumer *brock.Consumer) {
	for r, err := range consumer.Records(ctx) {
		fmt.Println("record", must(r, err).Partition, r.Offset)
		stdin.Scan()
	}
}

func transform(consumer *brock.Consumer) {
	err := consumer.Transform(ctx, func(records []brock.Record) ([]brock.TopicRecords, error) {
		fmt.Println("batch", len(records))
		stdin.Scan()
		out, value := brock.TopicRecords{Topic: "out"}, valueOf(stdin.Text())
		for _, r := range records {
			out.Records = append(out.Records, brock.RecordInput{Key: r.Key, Value: value})
		}
		return []brock.TopicRecords{out}, nil
	})
	fmt.Println("failed", problem(err).Code)
}

func follow(client *brock.Client, cursor string) {
	options := brock.FollowOptions{Cursor: cursor, Limit: 2, OnCaughtUp: func() { fmt.Println("caught up") }}
	for r, err := range client.Follower("in", options).Records(ctx) {
		fmt.Println("record", must(r, err).Partition, r.Offset)
	}
}

func produce(client *brock.Client, options brock.ProducerOptions) {
	producer := client.Producer("in", options)
	for stdin.Scan() {
		words := strings.Fields(stdin.Text())
		report := func(_ brock.RecordPlace, err error) {
			if err != nil {
				fmt.Println("failed", words[1], problem(err).Code)
			} else {
				fmt.Println("stored", words[1])
			}
		}
		switch words[0] {
		case "send":
			err := producer.SendFunc(ctx, brock.RecordInput{Key: []byte(words[1]), Value: valueOf(words[2])}, report)
			if err != nil {
				fmt.Println("refused", words[1], problem(err).Code, problem(err).Retriable)
			}
		case "wait":
			report(producer.SendAndWait(ctx, brock.RecordInput{Key: []byte(words[1]), Value: valueOf(words[2])}))
		case "flush":
			if err := producer.Flush(ctx); err != nil {
				fmt.Println("flushed", problem(err).Code)
			} else {
				fmt.Println("flushed")
			}
		case "renew":
			producer = client.Producer("in", options)
		}
	}
}
