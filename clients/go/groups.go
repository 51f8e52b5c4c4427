package brock

import (
	"context"
	"time"

	"github.com/brocklog/brock/clients/go/internal/api"
)

// PollResult is the answer to one poll.
type PollResult struct {
	Records    []Record         `json:"records"`
	Cursor     string           `json:"cursor"`
	Assignment []TopicPartition `json:"assignment"`
	// Skipped lists records that retention removed before the group read them.
	Skipped []SkippedRange `json:"skipped"`
}

// Poll makes one poll as a member of a group. Most programs use a [Consumer] instead.
func (c *Client) Poll(ctx context.Context, group, member string, p PollRequest) (*PollResult, error) {
	k := request(api.NewPollRequest(root, group, member, api.PollRequest(p))).naming(group, member)
	if p.Wait != nil {
		var err error
		if k.wait, err = time.ParseDuration(*p.Wait); err != nil {
			k.wait = 5 * time.Minute // The server knows more units, and allows no longer wait.
		}
	}
	return answer[PollResult](ctx, c, k)
}

// Heartbeat keeps a member alive between polls, and returns its partitions.
func (c *Client) Heartbeat(ctx context.Context, group, member, cursor string) ([]TopicPartition, error) {
	k := request(api.NewHeartbeatRequest(root, group, member, api.HeartbeatRequest{Cursor: cursor}))
	type heartbeatResult struct {
		Assignment []TopicPartition `json:"assignment"`
	}
	result, err := answer[heartbeatResult](ctx, c, k.naming(group, member))
	if err != nil {
		return nil, err
	}
	return result.Assignment, nil
}

// Leave removes a member from its group. With a cursor, it does nothing to a member that has replaced the cursor's own.
func (c *Client) Leave(ctx context.Context, group, member, cursor string) error {
	params := &api.LeaveGroupParams{Cursor: optional(cursor)}
	return c.send(ctx, request(api.NewLeaveGroupRequest(root, group, member, params)).naming(group, member))
}

// Commit commits a poll's cursor, offsets, or both, and returns the offsets as now committed.
func (c *Client) Commit(ctx context.Context, group string, r CommitRequest) ([]CommittedOffset, error) {
	return c.offsets(ctx, request(api.NewCommitRequestWithBody(root, group, jsonType, jsonBody(r))).naming(group))
}

// Commits returns a group's committed offsets, on one topic or, if topic is empty, on all.
func (c *Client) Commits(ctx context.Context, group, topic string) ([]CommittedOffset, error) {
	return c.offsets(ctx, request(api.NewListCommitsRequest(root, group, &api.ListCommitsParams{Topic: optional(topic)})).naming(group))
}

// ResetGroup moves a group's offsets in either direction, and returns them.
func (c *Client) ResetGroup(ctx context.Context, group string, r ResetRequest) ([]CommittedOffset, error) {
	k := request(api.NewResetGroupRequestWithBody(root, group, jsonType, jsonBody(r)))
	return c.offsets(ctx, k.naming(group).with(onceOnly))
}

func (c *Client) offsets(ctx context.Context, k call) ([]CommittedOffset, error) {
	type offsetList struct {
		Offsets []CommittedOffset `json:"offsets"`
	}
	list, err := answer[offsetList](ctx, c, k)
	if err != nil {
		return nil, err
	}
	return list.Offsets, nil
}

// Group describes a group's members and lag.
func (c *Client) Group(ctx context.Context, name string) (*Group, error) {
	return answer[Group](ctx, c, request(api.NewGetGroupRequest(root, name, nil)).naming(name))
}

// PartialGroup is Group, but marks the partitions that have no leader as Unavailable where Group would fail.
func (c *Client) PartialGroup(ctx context.Context, name string) (*Group, error) {
	partial := true
	return answer[Group](ctx, c, request(api.NewGetGroupRequest(root, name, &api.GetGroupParams{Partial: &partial})).naming(name))
}

// Groups lists all groups by name.
func (c *Client) Groups(ctx context.Context) ([]Group, error) {
	type groupList struct {
		Groups  []Group `json:"groups"`
		HasMore bool    `json:"has_more"`
	}
	all := []Group{}
	var params api.ListGroupsParams
	for {
		page, err := answer[groupList](ctx, c, request(api.NewListGroupsRequest(root, &params)))
		if err != nil {
			return nil, err
		}
		all = append(all, page.Groups...)
		if !page.HasMore || len(page.Groups) == 0 {
			return all, nil
		}
		params.After = &all[len(all)-1].Name
	}
}

// DeleteGroup forgets a group that has no members.
func (c *Client) DeleteGroup(ctx context.Context, name string) error {
	return c.send(ctx, request(api.NewDeleteGroupRequest(root, name)).naming(name).with(onceOnly))
}
