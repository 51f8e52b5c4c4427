package broker

import (
	"context"
	"slices"
	"time"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/groups"
)

// groupClient returns the way to the coordinators, once this node knows of every earlier change of a topic.
func (c *Call) groupClient() (groups.Client, error) {
	if _, err := c.metadata(); err != nil {
		return groups.Client{}, err
	}
	return c.quickGroupClient(), nil
}

// quickGroupClient is groupClient with no round to a majority, for requests that look up no topic.
func (c *Call) quickGroupClient() groups.Client {
	memory := groups.Memory{ReserveRequest: c.RequestMemory.Grow, ReserveAnswer: c.AnswerMemory.Grow}
	return groups.NewClient(c.broker.node, memory)
}

// Group is the right to use one consumer group, which need not exist yet, until its Call ends.
type Group struct {
	call   *Call
	client groups.Client
	name   string
}

// Group needs group on the name.
func (c *Call) Group(name string) (Group, error) {
	if err := c.Require(name, ActionGroup); err != nil {
		return Group{}, err
	}
	client, err := c.groupClient()
	if err != nil {
		return Group{}, err
	}
	return Group{c, client, name}, nil
}

// Poll asks for a member's next records.
type Poll struct {
	Member string
	Topics []string
	// Cursor is that of the member's last poll, or "" to start afresh from the commits.
	Cursor string
	// Commit commits Cursor first.
	Commit bool
	// From is where a partition with no commit starts.
	From Position
	// A zero timeout keeps the one that the member has, or else takes the default.
	SessionTimeout, ProcessingTimeout time.Duration
}

// Poll joins the group if need be, commits if asked, and reads. It also needs consume on each topic.
func (g Group) Poll(p Poll, limits Limits) (*Polled, error) {
	for _, topic := range p.Topics {
		if err := g.call.Require(topic, ActionConsume); err != nil {
			return nil, err
		}
	}
	if err := g.call.checkFinding(p.From, nil, Filter{}); err != nil {
		return nil, err
	}
	request := groups.Poll{
		Group:             g.name,
		Member:            p.Member,
		Topics:            p.Topics,
		Cursor:            p.Cursor,
		Commit:            p.Commit,
		From:              p.From,
		SessionTimeout:    p.SessionTimeout,
		ProcessingTimeout: p.ProcessingTimeout,
	}
	var result *Polled
	err := g.call.read(limits, func(ctx context.Context, budget cluster.Budget, wait time.Duration) ([]Slice, bool, error) {
		request.Budget = budget
		request.Wait = wait
		polled, err := g.client.Poll(ctx, request)
		if err != nil {
			return nil, false, err
		}
		result = polled
		request.Cursor = polled.Cursor
		request.Continues = true
		return polled.Slices, polled.Urgent, nil
	})
	if err != nil {
		return nil, err
	}
	g.call.broker.telemetry.Fetched(result.Slices)
	return result, nil
}

// Heartbeat keeps a member alive between polls, and returns its assignment.
func (g Group) Heartbeat(member, cursor string) ([]TopicPartition, error) {
	return g.client.Heartbeat(g.call.ctx(), g.name, member, cursor)
}

// Leave removes a member, if there is one and the cursor, unless "", still speaks for it.
func (g Group) Leave(member, cursor string) error {
	return g.client.Leave(g.call.ctx(), g.name, member, cursor)
}

// Commit commits the cursor if offsets is nil. Otherwise it commits offsets, with the cursor,
// unless "", as proof of ownership. It returns the commits that now stand for those partitions.
func (g Group) Commit(cursor string, offsets []Commit) ([]Commit, error) {
	return g.counted(g.client.Commit(g.call.ctx(), g.name, cursor, offsets))
}

// Commits returns all of the group's commits, by topic and partition.
func (g Group) Commits() ([]Commit, error) {
	return g.counted(g.client.Commits(g.call.ctx(), g.name))
}

// CommitsIn returns the group's commits in one topic, which must exist.
func (g Group) CommitsIn(topic string) ([]Commit, error) {
	commits, err := g.Commits()
	if err != nil {
		return nil, err
	}
	if _, err := g.call.topic(topic); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(commits, func(c Commit) bool { return c.Topic != topic }), nil
}

// Reset moves commits in either direction, also under live members. A dry run only checks.
func (g Group) Reset(offsets []Commit, dryRun bool) ([]Commit, error) {
	return g.counted(g.client.Reset(g.call.ctx(), g.name, offsets, dryRun))
}

// ResetTopic is Reset to a position in each of a topic's partitions.
func (g Group) ResetTopic(topic string, to Position, dryRun bool) ([]Commit, error) {
	t, err := g.call.topic(topic)
	if err != nil {
		return nil, err
	}
	if err := g.call.checkFinding(to, nil, Filter{}); err != nil {
		return nil, err
	}
	offsets, err := g.client.Locate(g.call.ctx(), t, to)
	if err != nil {
		return nil, err
	}
	return g.Reset(offsets, dryRun)
}

// counted passes a result on. A commit has had its effect by now, so its answer is counted but never refused.
func (g Group) counted(commits []Commit, err error) ([]Commit, error) {
	hold := &g.call.AnswerMemory
	hold.Set(max(hold.Bytes(), groups.SizeOfCommits(commits)))
	return commits, err
}

// Describe returns the group's members and lag.
func (g Group) Describe() (GroupState, error) { return g.client.Describe(g.call.ctx(), g.name) }

// Delete forgets a group that has no members.
func (g Group) Delete() error { return g.client.Delete(g.call.ctx(), g.name) }

// GroupList is one page of groups, which have yet to be described.
type GroupList struct {
	// More says that another page follows.
	More bool
	// SizeBytes is about how large their descriptions are.
	SizeBytes int64

	call   *Call
	client groups.Client
	listed []groups.Listed
}

// ListGroups returns a page of the groups on which the principal has group.
func (c *Call) ListGroups(page Page) (GroupList, error) {
	if err := c.requireToken(); err != nil {
		return GroupList{}, err
	}
	client, err := c.groupClient()
	if err != nil {
		return GroupList{}, err
	}
	all, err := client.List(c.ctx())
	if err != nil {
		return GroupList{}, err
	}
	list := GroupList{call: c, client: client}
	list.listed, list.More = pageOf(all, page,
		func(g groups.Listed) string { return g.Name },
		func(name string) bool { return c.may(name, ActionGroup) })
	for _, g := range list.listed {
		list.SizeBytes += g.SizeBytes
	}
	return list, nil
}

// Each calls visit with each of the groups that still exists, by name. It holds only a few at a time.
func (l GroupList) Each(visit func(GroupState) error) error {
	return l.client.DescribeEach(l.call.ctx(), l.listed, visit)
}
