package cluster

import (
	"fmt"
	"testing"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
)

// restartWithFloor restarts nodes one at a time. A huge floor makes a disk count as full.
func (c *testCluster) restartWithFloor(minFreeBytes int64, places ...int) {
	for _, i := range places {
		c.stop(i)
		c.configs[i].MinFreeBytes = minFreeBytes
		c.start(i)
	}
}

const neverRoom = 1 << 60

func TestFullMajorityRefusesRecordsButTakesTrims(t *testing.T) {
	c := startCluster(t, 3)
	topic := c.create("t", meta.SettingsPatch{})
	c.produce("t", "v", numbered(10)...)
	for _, n := range c.nodes {
		c.awaitOwnCopy(n, "t", numbered(10))
	}
	c.restartWithFloor(neverRoom, 1, 2)
	roomy := c.nodes[0]
	c.eventually(func() error {
		if state := roomy.Describe(t.Context(), topic.All())[0]; state.Leader != roomy.self() || roomy.CheckAppend(topic.All()[0]) == nil {
			return fmt.Errorf("the node with room does not lead, or has not heard of the others: %+v", state)
		}
		return nil
	})
	if _, err := c.produceAs(nil, "t", inputs("v", "refused")); !problem.Is(err, problem.DiskFull) {
		t.Fatalf("a produce gave %v", err)
	}
	_, err := insist(c, func() (any, error) { return nil, roomy.Trim(t.Context(), topic.All()[0], 4) })
	c.must(err)
	lone, _, _, err := roomy.CreateTopic(t.Context(), "lone", meta.SettingsPatch{Partitions: new(3), ReplicationFactor: new(1)})
	c.must(err)
	for _, p := range lone.Placements {
		if p.Replicas[0].Node() != roomy.self() {
			t.Errorf("a new partition went to the full node %d", p.Replicas[0].Node())
		}
	}

	c.restartWithFloor(0, 1)
	c.eventually(func() error {
		_, err := c.produceAs(idempotency("after", ""), "t", inputs("v", "after"))
		return err
	})
	c.requireKeys(roomy, "t", append(numbered(10)[4:], "after"))
}

func TestFullFollowerThatIsBehindStillTrims(t *testing.T) {
	c := startCluster(t, 3)
	topic := c.create("t", meta.SettingsPatch{})
	c.produce("t", "v", numbered(10)...)
	c.awaitOwnCopy(c.nodes[2], "t", numbered(10))
	c.restartWithFloor(neverRoom, 2)
	c.eventually(func() error {
		_, err := c.produceAs(idempotency("missed", ""), "t", inputs("v", "missed"))
		return err
	})
	_, err := insist(c, func() (any, error) { return nil, c.nodes[0].Trim(t.Context(), topic.All()[0], 7) })
	c.must(err)
	c.awaitOwnCopy(c.nodes[2], "t", numbered(10)[7:])

	c.restartWithFloor(0, 2)
	c.awaitOwnCopy(c.nodes[2], "t", append(numbered(10)[7:], "missed"))
}
