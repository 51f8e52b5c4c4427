package server

import (
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"github.com/brocklog/brock/groups"
	"github.com/brocklog/brock/internal/timeparse"
	"github.com/brocklog/brock/server/api"
)

// groups returns the way to the coordinators, once this node knows of every earlier topic change.
func (rq *request) groups() (groups.Client, error) {
	_, err := rq.metadata()
	return groups.NewClient(rq.server.node), err
}

// ListGroups answers with a page of the groups that the caller may use.
func (s *Server) ListGroups(c echo.Context, params api.ListGroupsParams) error {
	rq := requestOf(c)
	client, err := rq.groups()
	if err != nil {
		return err
	}
	names, err := client.Names(rq.ctx())
	if err != nil {
		return err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !rq.sees("group", name) })
	page, hasMore, err := listPage(names, func(name string) string { return name }, params.Limit, params.After)
	if err != nil {
		return err
	}
	found, err := client.DescribeAll(rq.ctx(), page)
	if err != nil {
		return err
	}
	return rq.sendJSON(http.StatusOK, api.GroupList{Groups: converted(found, groupAnswer), HasMore: hasMore})
}

// GetGroup answers with a group's members and lag.
func (s *Server) GetGroup(c echo.Context, group api.GroupName) error {
	rq := requestOf(c)
	client, err := rq.groups()
	if err != nil {
		return err
	}
	g, err := client.Describe(rq.ctx(), group)
	if err != nil {
		return err
	}
	return rq.sendJSON(http.StatusOK, groupAnswer(g))
}

// DeleteGroup forgets a group that has no members.
func (s *Server) DeleteGroup(c echo.Context, group api.GroupName) error {
	rq := requestOf(c)
	client, err := rq.groups()
	if err != nil {
		return err
	}
	if err := client.Delete(rq.ctx(), group); err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}

// converted never returns nil, so that an empty list is [] in JSON.
func converted[From, To any](list []From, convert func(From) To) []To {
	out := make([]To, len(list))
	for i, item := range list {
		out[i] = convert(item)
	}
	return out
}

// orZero is an optional field's value.
func orZero[T any](field *T) (v T) {
	if field != nil {
		v = *field
	}
	return v
}

func groupAnswer(g groups.Group) api.Group {
	return api.Group{
		Name: g.Name, State: g.State, Lag: g.Lag, Partitions: converted(g.Partitions, progressAnswer),
		Members: converted(g.Members, func(m groups.Member) api.GroupMember {
			return api.GroupMember{Name: m.Name, LastSeen: timeparse.FormatTime(m.LastSeen.UnixMilli()), Assignment: assignmentAnswer(m.Assignment)}
		}),
	}
}

func progressAnswer(p groups.Progress) api.GroupPartition {
	out := api.GroupPartition{Topic: p.Topic, Partition: p.Partition, LogEndOffset: int64(p.End), Lag: p.Lag,
		LagSeconds: float64(p.Age.Milliseconds()) / 1000}
	if p.Member != "" {
		out.Member = &p.Member
	}
	if p.Committed {
		out.CommittedOffset = (*int64)(&p.Offset)
	}
	return out
}

func assignmentAnswer(assignment []groups.TopicPartition) []api.TopicPartition {
	return converted(assignment, func(tp groups.TopicPartition) api.TopicPartition {
		return api.TopicPartition{Topic: tp.Topic, Partition: tp.Partition}
	})
}
