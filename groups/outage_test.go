package groups

import (
	"errors"
	"fmt"
	"testing"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// toEach is one record for each of the topic's partitions.
func toEach(t *meta.Topic) Output {
	out := Output{Topic: t}
	for i := range t.Partitions {
		out.Records = append(out.Records, record.Input{Record: record.Record{Value: []byte("1")}, Partition: i})
	}
	return out
}

func keyed(key byte, outputs ...Output) Transaction {
	return Transaction{Produce: outputs, Idempotency: &cluster.Idempotency{Key: [16]byte{key}}}
}

// acceptUnchecked has the transaction accepted as if its partitions had failed only a moment later.
func acceptUnchecked(t *testing.T, nodes []*testNode, c Client, tx Transaction) {
	e, slot, err := c.startEntry(tx)
	if err != nil {
		t.Fatal(err)
	}
	for i, out := range tx.Produce {
		split, _, err := c.split(mergedOutput{out, []int{i}}, out.Topic.Partitions, e.idempotency)
		if err != nil {
			t.Fatal(err)
		}
		e.outputs = append(e.outputs, split)
	}
	until(t, "the transaction is accepted", func() error {
		_, err := leaderOf(t, nodes, slot).propose(t.Context(), e)
		return err
	})
}

func TestStuckTransactionHoldsUpNoHealthyPartition(t *testing.T) {
	t.Parallel()
	nodes := startNodes(t, 3)
	ctx, first := t.Context(), nodes[0]
	// More partitions go down with one node than any piece of work calls at once.
	lone := first.createTopic(t, "lone", 3*(fanOut+2), 1)
	healthy := first.createTopic(t, "healthy", 1, 3)
	transact := func(tx Transaction) (done *Transacted) {
		t.Helper()
		until(t, "the transaction is answered", func() (err error) {
			done, err = first.client().Transact(ctx, tx)
			return err
		})
		return done
	}
	endsAre := func(topic *meta.Topic, want record.Offset) {
		t.Helper()
		until(t, "the ends are known", func() error {
			for i, b := range first.Bounds(ctx, topic.All()) {
				if b.Err != nil {
					return b.Err
				}
				if b.End != want {
					t.Fatalf("%s/%d ends at %d, want %d", topic.Name, i, b.End, want)
				}
			}
			return nil
		})
	}
	transact(keyed(1, toEach(healthy), toEach(lone)))

	nodes[2].stop()
	until(t, "the node is known to be down", func() error {
		if nodes[0].CheckReachable(ctx, lone.All()) == nil || nodes[1].CheckReachable(ctx, lone.All()) == nil {
			return errors.New("all partitions are reachable")
		}
		return nil
	})
	if _, err := first.client().Transact(ctx, keyed(2, toEach(healthy), toEach(lone))); !problem.Is(err, problem.Unavailable) {
		t.Fatalf("a transaction to a partition that is down got %v, want unavailable", err)
	}
	endsAre(healthy, 1)

	stuck := keyed(3, toEach(healthy), toEach(lone))
	acceptUnchecked(t, nodes, first.client(), stuck)
	if got := transact(keyed(4, toEach(healthy))).Placed[0][0].Offset; got != 2 {
		t.Errorf("the transaction behind the stuck one got the offset %d, want 2", got)
	}
	until(t, "a new group reads the partitions that are up", func() error {
		polled, err := first.client().Poll(ctx, Poll{Group: "g", Member: "a", Topics: []string{"lone"}, Budget: cluster.Budget{Records: 1000, Bytes: 1 << 20}})
		if err == nil && len(polled.Slices) == 0 {
			return errors.New("no records")
		}
		return err
	})
	until(t, "the metrics count the partitions that are down", func() error {
		stats := append(nodes[0].coordinators.Stats(ctx), nodes[1].coordinators.Stats(ctx)...)
		if len(stats) != 1 || stats[0].UnavailablePartitions != lone.Partitions/3 || len(stats[0].Lag) != 0 {
			return fmt.Errorf("the stats are %+v", stats)
		}
		return nil
	})

	// The next leader has only the group log to learn the stuck transaction's offset in the healthy partition from.
	nodes[0].stop()
	nodes[1].stop()
	for _, n := range nodes {
		n.start(t)
	}
	until(t, "the node is ready", func() error { return first.Ready(ctx) })
	done := transact(stuck)
	if !done.Duplicate {
		t.Error("the repeat was not known as one")
	}
	for _, placed := range append(done.Placed[0], done.Placed[1]...) {
		if placed.Offset != 1 {
			t.Fatalf("the repeat got %+v, want the offset 1 in every partition", done.Placed)
		}
	}
	endsAre(healthy, 3)
	endsAre(lone, 2)
}

func TestReplicaThatIsNotTheNodesIsNotCounted(t *testing.T) {
	t.Parallel()
	nodes := startNodes(t, 1)
	inService := leaderOf(t, nodes, 0)
	other := nodes[0].coordinators.Service(inService.log).(*coordinator)
	other.groups.Store(DefaultMaxGroups)
	if err := nodes[0].coordinators.checkRoom(true, false); err != nil {
		t.Errorf("the groups of a replica that is out of service were counted: %v", err)
	}
	inService.groups.Store(DefaultMaxGroups)
	if err := nodes[0].coordinators.checkRoom(true, false); !problem.Is(err, problem.Overloaded) {
		t.Errorf("at the limit: %v", err)
	}
}

func TestBadForwardedRequestIsRefused(t *testing.T) {
	t.Parallel()
	nodes := startNodes(t, 1)
	nodes[0].createTopic(t, "t", 1, 1)
	l := leaderOf(t, nodes, 0)
	request := func(id byte, fields func(*codec)) []byte { return append([]byte{id}, encode(fields)...) }
	twoShares := sized(1)
	twoShares[0].shares = append(twoShares[0].shares, twoShares[0].shares[0])
	for name, b := range map[string][]byte{
		"nothing":       nil,
		"a newer route": {99},
		"a continued poll with no cursor": request(pollRoute.id, func(c *codec) {
			codePollRequest(c, &pollRequest{Poll: Poll{Group: "g", Member: "a", Topics: []string{"t"}, Continues: true}})
		}),
		"a poll of no topic":        request(pollRoute.id, func(c *codec) { codePollRequest(c, &pollRequest{Poll: Poll{Group: "g", Member: "a"}}) }),
		"the leader's own entry":    request(changeRoute.id, func(c *codec) { codeChange(c, &change{"g", &finish{index: 1}}) }),
		"two shares of a partition": request(transactRoute.id, (&transact{outputs: twoShares}).code),
	} {
		if _, err := l.Handle(t.Context(), b); err == nil {
			t.Errorf("%s was served", name)
		}
	}
	if _, err := l.propose(t.Context(), &updateMember{group: "g", member: "a"}); err == nil {
		t.Error("an entry that cannot be read was proposed")
	}
	if _, err := l.propose(t.Context(), &leave{group: "g", member: "a"}); err != nil {
		t.Errorf("afterwards the log refuses entries: %v", err)
	}
}
