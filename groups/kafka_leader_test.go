package groups

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/brocklog/brock/groups/classic"
	"github.com/brocklog/brock/internal/problem"
)

func kafkaGroupOn(t *testing.T, n *testNode, name string) (g KafkaGroup) {
	until(t, "the node coordinates the group", func() (err error) {
		g, err = n.client().KafkaGroup(name)
		return err
	})
	return g
}

func joinWith(sessionTimeout time.Duration) classic.Join {
	member := classic.Member{SessionTimeout: sessionTimeout, Protocols: []classic.Protocol{{Name: "range"}}}
	return classic.Join{Member: member, ProtocolType: classic.ConsumerProtocolType}
}

func TestKafkaMembersCountInStatsAndTowardsTheBound(t *testing.T) {
	n := startNodes(t, 1)[0]
	n.coordinators.cfg.MaxMembers = 1
	n.createTopic(t, "orders", 2, 1)
	g := kafkaGroupOn(t, n, "g")
	joined, err := g.Join(t.Context(), joinWith(time.Hour))
	if err != nil {
		t.Fatal(err)
	}
	who := classic.Identity{MemberID: joined.MemberID, Generation: joined.Number}
	ordersOne := []byte("\x00\x00\x00\x00\x00\x01\x00\x06orders\x00\x00\x00\x01\x00\x00\x00\x01")
	if _, err := g.Sync(t.Context(), classic.Sync{Identity: who, Assignments: map[string][]byte{who.MemberID: ordersOne}}); err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(n.coordinators.Stats(t.Context())); got != "[{g 1 1 map[orders:0] 0}]" {
		t.Errorf("the stats are %s", got)
	}

	other, askForID := kafkaGroupOn(t, n, "other"), joinWith(classic.MinSessionTimeout)
	askForID.TakesIDFirst = true
	if _, err := other.Join(t.Context(), askForID); !problem.Is(err, problem.Overloaded) {
		t.Errorf("a member past the bound: %v", err)
	}
	if _, err := g.Leave(t.Context(), []classic.Identity{who}); err != nil {
		t.Fatal(err)
	}
	// The second id has room only once the first has lapsed.
	for range 2 {
		until(t, "there is room for an id", func() error {
			_, err := other.Join(t.Context(), askForID)
			if errors.Is(err, classic.MemberIDRequired) {
				return nil
			}
			return fmt.Errorf("the join gave %w", err)
		})
	}
}
