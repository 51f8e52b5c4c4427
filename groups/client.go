package groups

import (
	"cmp"
	"context"
	"time"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// Limits on one request.
const (
	MaxTopics            = 100
	MaxMetadataBytes     = 4 << 10
	MinSessionTimeout    = time.Second
	MaxSessionTimeout    = time.Hour
	MaxProcessingTimeout = 30 * 24 * time.Hour
)

// Client checks requests and takes them to their group's coordinator, on this node or another.
// The caller has called Node.Sync since its own request began.
type Client struct {
	node   *cluster.Node
	memory Memory
}

// Memory is one request's part of its node's budgets. What is reserved stays so until the request ends.
// Each function either adds to the reservation, or returns the error that the request is to fail with.
type Memory struct {
	// ReserveRequest is for what is made of the request's own bytes.
	ReserveRequest func(bytes int64) error
	// ReserveAnswer is for what is read from a group.
	ReserveAnswer func(bytes int64) error
}

// NewClient returns a client for one request, on a node whose cluster.Config.Groups is Coordinators.Service.
func NewClient(node *cluster.Node, memory Memory) Client { return Client{node, memory} }

// Poll asks for a member's next records.
type Poll struct {
	Group, Member string
	Topics        []string
	// Cursor is "" to start afresh from the commits.
	Cursor string
	Commit bool
	// Continues says that Cursor has not been with the member: it is from an empty answer to this same
	// request, which now goes on to wait. Nothing is joined or committed, and no earlier session is fenced.
	Continues bool
	Wait      time.Duration
	Budget    cluster.Budget
	From      cluster.Position
	// A zero timeout keeps the one that the member has had since it last polled without a cursor, or else the default.
	SessionTimeout, ProcessingTimeout time.Duration
}

// Polled is a poll's answer. Of each slice's topic, only the name is sure to be set.
type Polled struct {
	Slices     []cluster.Slice
	Cursor     string
	Assignment []TopicPartition
	Skipped    []Skipped
	// Urgent says that there are records, or something else that the member should hear without waiting.
	Urgent bool
}

// Skipped tells that retention took [From, To) before the group read it.
type Skipped struct {
	TopicPartition
	From, To record.Offset
}

func (c Client) checkMember(ctx context.Context, group, member string) error {
	return cmp.Or(c.checkGroup(ctx, group), meta.CheckName("member", member))
}

const (
	// smallCursorBytes holds a thousand partitions. A cursor up to that size is part of what any open request costs.
	smallCursorBytes = 16 << 10
	// cursorExpansion is the most memory that a byte of a cursor's text takes once it is decoded.
	cursorExpansion = 32
)

// cursor is parseCursor within the request's memory.
func (c Client) cursor(s, group, member string) (*cursor, error) {
	if len(s) > smallCursorBytes && len(s) <= maxCursorBytes {
		if err := c.memory.ReserveRequest(int64(len(s)) * cursorExpansion); err != nil {
			return nil, err
		}
	}
	return parseCursor(s, group, member)
}

// optionalCursor takes "" as no cursor.
func (c Client) optionalCursor(s, group, member string) (*cursor, error) {
	if s == "" {
		return nil, nil
	}
	return c.cursor(s, group, member)
}

// Poll joins if need be, commits if asked, and reads. If ctx ends during the wait, the answer is
// empty, or ctx's error if the coordinator is another node.
func (c Client) Poll(ctx context.Context, p Poll) (*Polled, error) {
	if err := c.checkMember(ctx, p.Group, p.Member); err != nil {
		return nil, err
	}
	if len(p.Topics) == 0 || len(p.Topics) > MaxTopics {
		return nil, problem.Invalid("topics must name 1 to %d topics, not %d", MaxTopics, len(p.Topics))
	}
	for _, name := range p.Topics {
		if err := meta.CheckName("topic", name); err != nil {
			return nil, err
		}
	}
	cur, err := c.optionalCursor(p.Cursor, p.Group, p.Member)
	if err != nil {
		return nil, err
	}
	request := &pollRequest{Poll: p, cursor: cur, deadline: time.Now().Add(p.Wait)}
	polled, err := pollRoute.call(ctx, c.node, slotOf(p.Group), request)
	if err != nil && ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return polled, err
}

// Heartbeat keeps a member alive, and returns its assignment.
func (c Client) Heartbeat(ctx context.Context, group, member, cursorText string) ([]TopicPartition, error) {
	if err := c.checkMember(ctx, group, member); err != nil {
		return nil, err
	}
	cur, err := c.cursor(cursorText, group, member)
	if err != nil {
		return nil, err
	}
	return value(heartbeatRoute.call(ctx, c.node, slotOf(group), &heartbeatRequest{cur}))
}

// value takes the answer of a route's call out of its pointer.
func value[T any](v *T, err error) (T, error) {
	if err != nil {
		return *new(T), err
	}
	return *v, nil
}

// Leave removes a member, if there is one and the cursor, unless "", still speaks for it.
func (c Client) Leave(ctx context.Context, group, member, cursorText string) error {
	if err := c.checkMember(ctx, group, member); err != nil {
		return err
	}
	cur, err := c.optionalCursor(cursorText, group, member)
	if err != nil {
		return err
	}
	_, err = commitRoute.call(ctx, c.node, slotOf(group), &change{group, &leave{group, member, cur}})
	return err
}

// Delete forgets a group that has no members.
func (c Client) Delete(ctx context.Context, group string) error {
	if err := c.checkGroup(ctx, group); err != nil {
		return err
	}
	_, err := changeRoute.call(ctx, c.node, slotOf(group), &change{group, &deleteGroup{group}})
	return err
}
