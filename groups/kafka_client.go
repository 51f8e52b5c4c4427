package groups

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/replica"
	"github.com/brocklog/brock/groups/classic"
)

const (
	// maxGroupIDBytes bounds the name of a group that a Kafka client makes, which may be any text.
	maxGroupIDBytes = 1024
	// maxClientIDBytes is how much of a client's name for itself a member keeps.
	maxClientIDBytes = 200
)

func isGroupID(name string) bool {
	return name != "" && len(name) <= maxGroupIDBytes && utf8.ValidString(name)
}

// checkGroup takes a plain name, or any other if a Kafka client has made that group.
func (c Client) checkGroup(ctx context.Context, name string) error {
	notPlain := meta.CheckName("group", name)
	if notPlain == nil || !isGroupID(name) {
		return notPlain
	}
	_, exists, err := c.lookUp(ctx, name)
	if err != nil || exists {
		return err
	}
	return notPlain
}

func (c Client) checkKafkaGroup(name string) error {
	if !isGroupID(name) {
		return classic.InvalidGroupID
	}
	return c.node.RequireVersion(c.node.Metadata(), meta.VersionStrict, "a Kafka group")
}

// Located is a group's coordinator, or why that is not known.
type Located struct {
	Node meta.NodeID
	Err  error
}

// Locator finds the nodes that lead group logs. It waits out an election, and asks each log once.
type Locator struct {
	client Client
	bySlot map[int]Located
}

// Locator returns one for a single request.
func (c Client) Locator() Locator { return Locator{c, map[int]Located{}} }

// Group returns a group's coordinator.
func (l Locator) Group(ctx context.Context, name string) Located {
	if err := l.client.checkKafkaGroup(name); err != nil {
		return Located{Err: err}
	}
	return l.leaderOf(ctx, slotOf(name))
}

// Transaction returns a transactional id's coordinator.
func (l Locator) Transaction(ctx context.Context, id string) Located {
	if err := l.client.checkTransactionalID(id); err != nil {
		return Located{Err: err}
	}
	return l.leaderOf(ctx, slotOf(id))
}

func (l Locator) leaderOf(ctx context.Context, slot int) Located {
	found, asked := l.bySlot[slot]
	if !asked {
		found.Node, found.Err = value(locateRoute.call(ctx, l.client.node, slot, &struct{}{}))
		l.bySlot[slot] = found
	}
	return found
}

func (l *leader) locate(ctx context.Context, _ *struct{}) (*meta.NodeID, error) {
	self, _ := l.node.Nodes()
	return &self, l.confirm(ctx, nil)
}

// KafkaGroup serves Kafka's requests about one group. They are never forwarded: on any node
// but the group's coordinator they get classic.NotCoordinator, and the client looks again.
type KafkaGroup struct {
	client Client
	leader *leader
	name   string
}

// KafkaGroup returns the group of that name, which need not exist.
func (c Client) KafkaGroup(name string) (KafkaGroup, error) {
	if err := c.checkKafkaGroup(name); err != nil {
		return KafkaGroup{}, err
	}
	l, err := c.localLeader(name)
	return KafkaGroup{c, l, name}, err
}

// localLeader returns the coordinator of a group or a transactional id, if this node is it.
func (c Client) localLeader(name string) (*leader, error) {
	for _, l := range c.leaders() {
		if l.log.Slot == slotOf(name) {
			return l, nil
		}
	}
	return nil, classic.NotCoordinator
}

// leaders returns those of the group logs that this node leads.
func (c Client) leaders() (all []*leader) {
	for _, service := range c.node.Services(meta.Groups) {
		l, err := service.(*coordinator).leading()
		if err == nil {
			all = append(all, l)
		}
	}
	return all
}

// forKafka words a lost leadership as the protocol does.
func forKafka(err error) error {
	if errors.Is(err, cluster.ErrNotLeader) || errors.Is(err, replica.ErrNotServed) {
		return classic.NotCoordinator
	}
	return err
}

// Join returns when the round has all its members. It sets j.NewID.
func (g KafkaGroup) Join(ctx context.Context, j classic.Join) (classic.Joined, error) {
	j.ClientID = strings.ToValidUTF8(j.ClientID[:min(len(j.ClientID), maxClientIDBytes)], "")
	j.RebalanceTimeout = max(j.RebalanceTimeout, 0)
	// Clients sort members by id, and rely on a static member's id to begin with its instance's.
	prefix := j.ClientID
	if j.InstanceID != "" {
		prefix = strings.ToValidUTF8(j.InstanceID, "")
	}
	j.NewID = prefix + "-" + strings.ToLower(rand.Text())
	joined, err := g.leader.kafkaJoin(ctx, g.name, j)
	return joined, forKafka(err)
}

// Sync returns the member's assignment, once the generation is stored.
func (g KafkaGroup) Sync(ctx context.Context, s classic.Sync) (classic.Synced, error) {
	synced, err := g.leader.kafkaSync(ctx, g.name, s)
	return synced, forKafka(err)
}

// Heartbeat keeps a member alive, and tells it when to join again.
func (g KafkaGroup) Heartbeat(ctx context.Context, who classic.Identity) error {
	return forKafka(g.leader.kafkaHeartbeat(ctx, g.name, who))
}

// Leave removes members, and returns an error or nil for each.
func (g KafkaGroup) Leave(ctx context.Context, leavers []classic.Identity) ([]error, error) {
	errs, err := g.leader.kafkaLeave(ctx, g.name, leavers)
	return errs, forKafka(err)
}

// Delete forgets a group that has no members of either kind.
func (g KafkaGroup) Delete(ctx context.Context) error {
	_, err := g.leader.change(ctx, &change{g.name, &deleteGroup{g.name}})
	return forKafka(err)
}
