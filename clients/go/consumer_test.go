package brock_test

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	brock "github.com/brocklog/brock/clients/go"
)

func committed(t *testing.T, client *brock.Client, group string) (sum int64) {
	for _, o := range must(client.Commits(t.Context(), group, "")) {
		sum += o.Offset
	}
	return sum
}

func TestPollCommitsOnlyWhatWasHandled(t *testing.T) {
	client, _ := withOrders(t, 10)
	consumer := client.Consumer("g", brock.ConsumerOptions{Topics: []string{"orders"}, Limit: 4})
	equal(t, must(consumer.Poll(t.Context())).Records[0].Offset, 0)
	equal(t, must(consumer.Poll(t.Context())).Records[0].Offset, 4)
	is(t, consumer.Close(t.Context()), nil)
	equal(t, committed(t, client, "g"), 4)
}

func TestManualCommitCoversEarlierPolls(t *testing.T) {
	client, _ := withOrders(t, 0)
	must(client.AlterTopic(t.Context(), "orders", brock.TopicSettings{Partitions: new(4)}))
	for p := range 4 {
		must(client.ProduceWith(t.Context(), "orders", []brock.RecordInput{number(0), number(1)}, brock.ProduceOptions{Partition: &p}))
	}
	consumer := client.Consumer("g", brock.ConsumerOptions{Topics: []string{"orders"}, Limit: 4, ManualCommit: true})
	n := 0
	for _, err := range consumer.Records(t.Context()) {
		is(t, err, nil)
		if n++; n == 5 {
			equal(t, committed(t, client, "g"), 0)
			is(t, consumer.Commit(t.Context()), nil)
		} else if n == 7 {
			break
		}
	}
	is(t, consumer.Close(t.Context()), nil)
	equal(t, committed(t, client, "g"), 5)
}

func TestAReplacedConsumerStopsAndLeavesItsSuccessorAlone(t *testing.T) {
	client, _ := withOrders(t, 10)
	options := brock.ConsumerOptions{Topics: []string{"orders"}, Member: "w1", Limit: 2}
	old, successor := client.Consumer("g", options), client.Consumer("g", options)
	must(old.Poll(t.Context()))
	must(successor.Poll(t.Context()))
	must(successor.Poll(t.Context()))
	for range 2 {
		_, err := old.Poll(t.Context())
		is(t, err, brock.ErrMemberReplaced)
	}
	is(t, old.Close(t.Context()), nil)
	equal(t, len(must(client.Group(t.Context(), "g")).Members), 1)
	is(t, successor.Close(t.Context()), nil)
}

func TestAFailedTransformCommitsNothing(t *testing.T) {
	client, _ := withOrders(t, 3)
	consumer := client.Consumer("g", brock.ConsumerOptions{Topics: []string{"orders"}})
	failure := errors.New("cannot convert")
	is(t, consumer.Transform(t.Context(), func([]brock.Record) ([]brock.TopicRecords, error) { return nil, failure }), failure)
	is(t, consumer.Transform(t.Context(), func([]brock.Record) ([]brock.TopicRecords, error) {
		return []brock.TopicRecords{{Topic: "missing", Records: []brock.RecordInput{number(1)}}}, nil
	}), brock.ErrTopicNotFound)
	is(t, consumer.Close(t.Context()), nil)
	equal(t, committed(t, client, "g"), 0)
}

func TestFollowerOvertakenByRetention(t *testing.T) {
	client, _ := withOrders(t, 10)
	cursor := must(client.FetchTopic(t.Context(), "orders", brock.FetchOptions{Limit: 2})).Cursor
	must(client.Trim(t.Context(), "orders", 0, 8))
	read := func(onExpired func(*brock.Error)) (offsets []int64, err error) {
		options := brock.FollowOptions{Cursor: cursor, UntilCaughtUp: true, OnExpired: onExpired}
		for r, err := range client.Follower("orders", options).Records(t.Context()) {
			if err != nil {
				return offsets, err
			}
			offsets = append(offsets, r.Offset)
		}
		return offsets, nil
	}
	_, err := read(nil)
	is(t, err, brock.ErrOffsetExpired)
	var start int64
	equal(t, must(read(func(e *brock.Error) { start = *e.LogStartOffset })), []int64{8, 9})
	equal(t, start, 8)
}

func TestAReplacedTransformThatLostAnAnswerDoesNotTakeItsNameBack(t *testing.T) {
	direct, server := withOrders(t, 3)
	var lost atomic.Bool
	lossy := server.Proxy(func(resp *http.Response) bool {
		return resp.Request.URL.Path == "/v1/transactions" && !lost.Swap(true)
	})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	options := brock.ConsumerOptions{Topics: []string{"orders"}, Member: "w1", Limit: 1}
	old := must(brock.New(brock.Config{URLs: []string{lossy}, RetryFor: -1})).Consumer("g", options)
	successor := direct.Consumer("g", options)
	is(t, old.Transform(ctx, func([]brock.Record) ([]brock.TopicRecords, error) {
		if lost.Load() {
			return nil, errors.New("the replaced member got records again")
		}
		must(successor.Poll(ctx))
		must(successor.Poll(ctx))
		return nil, nil
	}), brock.ErrMemberReplaced)
	is(t, successor.Close(ctx), nil)
}

func TestAFollowerFromARelativeTimeSoonHasACursor(t *testing.T) {
	client, _ := withOrders(t, 5)
	follower := client.Follower("orders", brock.FollowOptions{From: "-15m", UntilCaughtUp: true})
	var resumable []bool
	for _, err := range follower.Records(t.Context()) {
		is(t, err, nil)
		resumable = append(resumable, follower.Cursor() != "")
	}
	equal(t, resumable, []bool{false, true, true, true, true})
}
