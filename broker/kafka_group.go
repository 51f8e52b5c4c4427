package broker

import (
	"context"
	"slices"

	"github.com/brocklog/brock/groups"
	"github.com/brocklog/brock/groups/classic"
)

// What the members of Kafka's classic groups send and get.
type (
	GroupRefusal     = classic.Refusal
	GroupIdentity    = classic.Identity
	GroupJoin        = classic.Join
	GroupJoined      = classic.Joined
	GroupSync        = classic.Sync
	GroupSynced      = classic.Synced
	GroupProtocol    = classic.Protocol
	KafkaMember      = classic.Member
	KafkaListing     = groups.KafkaListing
	KafkaDescription = groups.KafkaDescription
)

// GroupStable is the state of a group whose members have their assignments.
const GroupStable = classic.Stable

// Coordinator is the node that serves a group's KafkaGroup, or why that is not known.
type Coordinator = groups.Located

// Coordinators needs group on each name, and answers in their order.
func (c *Call) Coordinators(names []string) []Coordinator {
	return c.locate(names, ActionGroup, groups.Locator.Group)
}

func (c *Call) locate(names []string, action Action, find func(groups.Locator, context.Context, string) Coordinator) []Coordinator {
	found := make([]Coordinator, len(names))
	locator := c.quickGroupClient().Locator()
	for i, name := range names {
		found[i].Err = c.Require(name, action)
		if found[i].Err == nil {
			found[i] = find(locator, c.ctx(), name)
		}
	}
	return found
}

// ListKafkaGroups returns the groups that this node coordinates, and on which the principal has group.
func (c *Call) ListKafkaGroups() ([]KafkaListing, error) {
	if err := c.requireToken(); err != nil {
		return nil, err
	}
	all, err := c.quickGroupClient().ListForKafka(c.ctx())
	return slices.DeleteFunc(all, func(g KafkaListing) bool { return !c.may(g.Name, ActionGroup) }), err
}

// KafkaGroup is the right to use one group as Kafka's clients do, until its Call ends.
// Its members assign partitions themselves, and fetch them through a Reader.
type KafkaGroup struct {
	call  *Call
	group groups.KafkaGroup
}

// KafkaGroup needs group on the name. It works only on the group's Coordinator.
func (c *Call) KafkaGroup(name string) (KafkaGroup, error) {
	if err := c.Require(name, ActionGroup); err != nil {
		return KafkaGroup{}, err
	}
	group, err := c.quickGroupClient().KafkaGroup(name)
	return KafkaGroup{c, group}, err
}

// awaitMembers runs a request that waits for the group's other members, as one of the node's waits.
func (g KafkaGroup) awaitMembers(request func(context.Context) error) error {
	ctx, err := g.call.wait()
	if err != nil {
		return err
	}
	return g.call.untilRevoked(ctx, request)
}

// Join returns when the round has all its members.
func (g KafkaGroup) Join(j GroupJoin) (joined GroupJoined, err error) {
	err = g.awaitMembers(func(ctx context.Context) (err error) {
		joined, err = g.group.Join(ctx, j)
		return err
	})
	// The round goes on without this answer, so it is counted but never refused.
	g.call.AnswerMemory.Set(int64(joined.SizeBytes()))
	return joined, err
}

// Sync returns the member's assignment, once the generation is stored.
func (g KafkaGroup) Sync(s GroupSync) (synced GroupSynced, err error) {
	err = g.awaitMembers(func(ctx context.Context) (err error) {
		synced, err = g.group.Sync(ctx, s)
		return err
	})
	g.call.AnswerMemory.Set(int64(len(synced.Assignment)))
	return synced, err
}

// Heartbeat keeps a member alive, and tells it when to join again.
func (g KafkaGroup) Heartbeat(who GroupIdentity) error { return g.group.Heartbeat(g.call.ctx(), who) }

// Leave removes members, and returns an error or nil for each.
func (g KafkaGroup) Leave(leavers []GroupIdentity) ([]error, error) {
	return g.group.Leave(g.call.ctx(), leavers)
}

// Commit sets commits to any offset. It returns an error or nil for each.
func (g KafkaGroup) Commit(who GroupIdentity, commits []Commit) ([]error, error) {
	current, err := g.call.metadata()
	if err != nil {
		return nil, err
	}
	return g.group.Commit(g.call.ctx(), current, who, commits)
}

// Commits returns all of the group's commits, by topic and partition.
func (g KafkaGroup) Commits() ([]Commit, error) {
	// The commits of a topic that was just deleted must not pass for those of its successor.
	if _, err := g.call.metadata(); err != nil {
		return nil, err
	}
	return g.group.Commits(g.call.ctx())
}

// RemoveCommits removes commits in topics that no member reads. It returns an error or nil for each partition.
func (g KafkaGroup) RemoveCommits(partitions []TopicPartition) ([]error, error) {
	current, err := g.call.metadata()
	if err != nil {
		return nil, err
	}
	return g.group.RemoveCommits(g.call.ctx(), current, partitions)
}

// Describe returns the group's members, of either kind.
func (g KafkaGroup) Describe() (KafkaDescription, error) { return g.group.Describe(g.call.ctx()) }

// Delete forgets a group that has no members.
func (g KafkaGroup) Delete() error { return g.group.Delete(g.call.ctx()) }
