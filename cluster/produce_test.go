package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/partition"
	"github.com/brocklog/brock/cluster/replica"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

func TestRepeatsAcrossGrowthStoreOneCopy(t *testing.T) {
	c := startCluster(t, 1)
	n, before := c.nodes[0], c.create("t", meta.SettingsPatch{Partitions: new(2)})
	keys := numbered(20)
	send := func(topic *meta.Topic, key string) Produced {
		done, err := n.Produce(t.Context(), Produce{Topic: topic, Records: inputs("v", keys...), Idempotency: idempotency(key, "")})
		c.must(err)
		return done
	}
	early := send(before, "early")
	c.alter("t", meta.SettingsPatch{Partitions: new(5)})
	after := c.topic(n, "t")
	if again := send(after, "early"); !again.Duplicate || !slices.Equal(again.Records, early.Records) {
		t.Errorf("a repeat after the growth gave %+v, want %+v", again, early)
	}
	// This first try was split before the growth, and arrives after its own repeat.
	repeat := send(after, "late")
	if late := send(before, "late"); !late.Duplicate || !slices.Equal(late.Records, repeat.Records) {
		t.Errorf("a late first try gave %+v, want %+v", late, repeat)
	}
	c.requireKeys(n, "t", slices.Concat(keys, keys))
}

func TestRepeatCompletesTheMissingShares(t *testing.T) {
	c := startCluster(t, 1)
	n, topic := c.nodes[0], c.create("t", meta.SettingsPatch{Partitions: new(3)})
	request := Produce{Topic: topic, Records: inputs("v", numbered(20)...), Idempotency: idempotency("key", "")}
	appends, _, err := (&production{Produce: request}).split(3, false)
	c.must(err)
	appendOp.dispatch(t.Context(), n.router, appends[0])
	c.alter("t", meta.SettingsPatch{Partitions: new(7)})
	done, err := c.produceAs(request.Idempotency, "t", request.Records)
	if err != nil || done.Duplicate || slices.ContainsFunc(done.Records, func(p Placed) bool { return p.Partition >= 3 }) {
		t.Errorf("the repeat gave %+v, %v", done, err)
	}
	c.requireKeys(n, "t", numbered(20))
}

func TestOneConditionalAppendWins(t *testing.T) {
	c := startCluster(t, 3)
	c.create("t", meta.SettingsPatch{})
	for offset := range record.Offset(10) {
		var racers sync.WaitGroup
		for i, n := range c.nodes {
			topic := c.topic(n, "t")
			racers.Go(func() {
				_, err := insist(c, func() (Produced, error) {
					return n.Produce(t.Context(), Produce{Topic: topic, Records: inputs(fmt.Sprint(i), fmt.Sprint("key-", offset)), ExpectedOffset: &offset})
				})
				if err != nil && (!problem.Is(err, problem.OffsetConflict) || *problem.From(err).LogEndOffset != int64(offset)+1) {
					t.Errorf("at offset %d: %v", offset, err)
				}
			})
		}
		racers.Wait()
	}
	c.requireKeys(c.any(), "t", numbered(10))
}

func TestShareIsRolledForwardOnce(t *testing.T) {
	c := startCluster(t, 1)
	topic := c.create("t", meta.SettingsPatch{})
	roll := func(slot int, index uint64, want record.Offset) {
		t.Helper()
		shares, _, err := c.nodes[0].Split(topic, inputs("v", "k"), "records")
		c.must(err)
		got, err := (&ServiceLog{Node: c.nodes[0], name: meta.Groups.Log(slot)}).RollForward(t.Context(), topic.ID, index, shares[0])
		if err != nil || got != want {
			t.Fatalf("entry %d of group log %d went to offset %d (%v), want %d", index, slot, got, err, want)
		}
	}
	roll(0, 10, 0)
	roll(1, 5, 1)
	roll(0, 10, 0)
	roll(0, 11, 2)
	c.stop(0)
	c.start(0)
	roll(0, 11, 2)
	roll(0, 10, partition.NoOffset)
	c.requireKeys(c.nodes[0], "t", []string{"k", "k", "k"})
}

func TestKeylessRecordsSpreadEvenly(t *testing.T) {
	site := startCluster(t, 1)
	for i, c := range []struct{ perRequest, requests, shares int }{{1, 12, 1}, {63, 12, 1}, {64, 6, 2}, {600, 1, 6}} {
		topic := site.create(fmt.Sprint("t", i), meta.SettingsPatch{Partitions: new(6)})
		depths := make([]int, topic.Partitions)
		for range c.requests {
			shares, _, err := split(topic, slices.Repeat([]record.Input{{Partition: record.AnyPartition}}, c.perRequest), "records", nil, false)
			if err != nil || len(shares) != c.shares {
				t.Fatalf("%d records made %d shares, %v", c.perRequest, len(shares), err)
			}
			for _, share := range shares {
				depths[share.Partition] += share.Run.Count
			}
		}
		if slices.Min(depths) != slices.Max(depths) {
			t.Errorf("%d requests of %d records left the depths %v", c.requests, c.perRequest, depths)
		}
	}
}

func TestCancelledProduceBlamesNoLeader(t *testing.T) {
	c := startCluster(t, 1)
	topic := c.create("t", meta.SettingsPatch{})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := c.nodes[0].Produce(ctx, Produce{Topic: topic, Records: inputs("v", "k")}); !errors.Is(err, errCancelled) {
		t.Errorf("got %v", err)
	}
	c.requireKeys(c.nodes[0], "t", nil)
}

func TestSubmissionsKeepTheirOrderWithoutWaiting(t *testing.T) {
	c := startCluster(t, 3)
	topic := c.create("t", meta.SettingsPatch{})
	c.awaitWhole()
	leader := c.nodes[c.placeOf(topic.Placements[0].Replicas[0].Node())]
	var all []*replica.Pending
	for _, key := range numbered(50) {
		shares, _, err := leader.Split(topic, inputs("v", key), "records")
		c.must(err)
		command := &partition.Append{Share: shares[0], ExpectedOffset: partition.NoOffset}
		pending, err := leader.host.Submit([]replica.Write{{Log: topic.Placements[0].Log, Command: command}})
		c.must(err)
		all = append(all, pending)
	}
	next := record.Offset(0)
	for i, pending := range all {
		c.must(pending.Wait(t.Context()))
		// A loaded machine may cost the node its leadership, which refuses writes but never reorders them.
		if result := pending.Result(0); result.Err == nil {
			if result.Offset != next {
				t.Fatalf("write %d got offset %d, want %d", i, result.Offset, next)
			}
			next++
		}
	}
	if next == 0 {
		t.Error("no write was stored")
	}
}
