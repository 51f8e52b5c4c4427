package brock_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	brock "github.com/brocklog/brock/clients/go"
)

func TestAKeyIsGuardedFoundAndErased(t *testing.T) {
	client, server := withOrders(t, 0)
	ctx, key := t.Context(), "\xff"
	_, _, err := client.CreateTopic(ctx, "accounts", brock.TopicSettings{IndexKeys: new(true), Schema: new(json.RawMessage(`{"type":"integer"}`))})
	is(t, err, nil)
	appendIf := func(key, value string, expected int64) error {
		records := []brock.RecordInput{{Key: []byte(key), Value: []byte(value)}}
		_, err := client.ProduceWith(ctx, "accounts", records, brock.ProduceOptions{ExpectedKeyOffset: &expected})
		return err
	}
	is(t, appendIf(key, "1.5", -1), brock.ErrSchemaViolation)
	is(t, appendIf(key, "10", -1), nil)
	is(t, appendIf(key, "20", 0), nil)
	is(t, appendIf("other", "20", -1), nil)
	conflict, _ := errors.AsType[*brock.Error](appendIf(key, "30", 0))
	is(t, conflict, brock.ErrKeyConflict)
	equal(t, *conflict.KeyOffset, 1)

	offsets := func(o brock.FollowOptions) (found []int64) {
		o.Until = "latest"
		o.Limit = 1
		for r, err := range client.Follower("accounts", o).Records(ctx) {
			is(t, err, nil)
			found = append(found, r.Offset)
		}
		return found
	}
	equal(t, offsets(brock.FollowOptions{Filter: brock.Filter{Key: &key}}), []int64{0, 1})
	equal(t, offsets(brock.FollowOptions{Filter: brock.Filter{Match: "2e1"}}), []int64{1, 2})
	equal(t, offsets(brock.FollowOptions{Offsets: "0:2", Clock: "stored"}), []int64{2})
	page := must(client.FetchPartition(ctx, "accounts", 0, brock.FetchOptions{Until: "latest", Filter: brock.Filter{Contains: "1"}}))
	equal(t, []any{len(page.Records), page.Scanned, *page.UntilOffset, page.CaughtUp}, []any{1, int64(3), int64(3), true})

	var requests atomic.Int32
	lossy := server.Proxy(func(*http.Response) bool { requests.Add(1); return true })
	is(t, must(brock.New(brock.Config{URLs: []string{lossy}})).EraseKey(ctx, "accounts", []byte(key)), brock.ErrOutcomeUnknown)
	equal(t, requests.Load(), 1)
	equal(t, offsets(brock.FollowOptions{}), []int64{2})
}

func TestAFollowerDoesNotSpinAtTheEndOfItsCursor(t *testing.T) {
	client, server := withOrders(t, 1)
	cursor := must(client.FetchTopic(t.Context(), "orders", brock.FetchOptions{Until: "latest"})).Cursor
	var requests atomic.Int32
	counting := server.Proxy(func(*http.Response) bool { requests.Add(1); return false })
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	for _, err := range must(brock.New(brock.Config{URLs: []string{counting}})).Follower("orders", brock.FollowOptions{Cursor: cursor}).Records(ctx) {
		is(t, err, context.DeadlineExceeded)
	}
	equal(t, requests.Load() <= 1, true)
}

func TestAHeaderListSurvivesACopy(t *testing.T) {
	client, _ := withOrders(t, 0)
	in := number(1)
	in.HeaderList = []brock.ListedHeader{{Name: []byte("a"), Value: []byte{}}, {Name: []byte("a"), Value: []byte{255}}, {Name: []byte{254}}}
	want := in.HeaderList
	for offset := range int64(2) {
		must(client.Produce(t.Context(), "orders", in))
		got := must(client.Record(t.Context(), "orders", 0, offset))
		equal(t, got.HeaderList, want)
		equal(t, got.Headers, []brock.Header{{Name: "a"}})
		in = got.Input()
	}
}
