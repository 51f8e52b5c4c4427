package server

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/recordjson"
	"github.com/brocklog/brock/internal/timeparse"
	"github.com/brocklog/brock/server/api"
)

// The answers about groups can be far larger than their requests, so they are encoded and written piece by piece.

// ListGroups answers with a page of the groups that the caller may use.
func (s *Server) ListGroups(c echo.Context, params api.ListGroupsParams) error {
	rq := requestOf(c)
	page, err := parsePage(params.Limit, params.After)
	if err != nil {
		return err
	}
	list, err := rq.call.ListGroups(page)
	if err != nil {
		return err
	}
	a := rq.newAnswer(typeJSON, list.SizeBytes)
	a.raw(`{"groups":[`)
	count := 0
	err = list.Each(func(g broker.GroupState) error {
		a.comma(count)
		count++
		return a.group(g)
	})
	if err != nil {
		return err
	}
	a.raw(`],"has_more":`)
	a.boolean(list.More)
	a.raw("}\n")
	return a.finish()
}

// GetGroup answers with a group's members and lag.
func (s *Server) GetGroup(c echo.Context, name api.GroupName, params api.GetGroupParams) error {
	rq := requestOf(c)
	group, err := rq.call.Group(name)
	if err != nil {
		return err
	}
	g, err := group.Describe()
	if err != nil {
		return err
	}
	// A client that does not know of the mark would take the partition's lag of 0 to mean that the group has caught up.
	unavailable, why := g.Unavailable()
	if unavailable > 0 && !orZero(params.Partial) {
		return problem.New(problem.Unavailable, "%s; add partial=true to see the rest of the group", detailOf(problem.From(why)))
	}
	a := rq.newAnswer(typeJSON, int64(2*len(g.Partitions)+len(g.Members)+1)*listItemBytes)
	if err := a.group(g); err != nil {
		return err
	}
	a.raw("\n")
	return a.finish()
}

// DeleteGroup forgets a group that has no members.
func (s *Server) DeleteGroup(c echo.Context, name api.GroupName) error {
	group, err := requestOf(c).call.Group(name)
	if err != nil {
		return err
	}
	if err := group.Delete(); err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}

// maxEscapeBytes is the most that one byte of text takes in JSON.
const maxEscapeBytes = 6

// marshalText is for the names that Kafka's clients give to groups and members, which may be any text.
func marshalText(text string) []byte { return recordjson.AppendString(nil, []byte(text)) }

// group adds an api.Group.
func (a answer) group(g broker.GroupState) error {
	if err := a.makeRoom(8*listItemBytes + maxEscapeBytes*len(g.Name)); err != nil {
		return err
	}
	a.raw(`{"name":`)
	a.bytes(marshalText(g.Name))
	a.raw(`,"state":`)
	a.plain(g.State)
	a.raw(`,"lag":`)
	a.integer(g.Lag)
	a.raw(`,"members":[`)
	for i, m := range g.Members {
		a.comma(i)
		if err := a.member(m); err != nil {
			return err
		}
	}
	a.raw(`],"partitions":`)
	if err := appendList(a, g.Partitions, progressAnswer); err != nil {
		return err
	}
	if unavailable, _ := g.Unavailable(); unavailable > 0 {
		a.raw(`,"unavailable_partitions":`)
		a.integer(int64(unavailable))
	}
	if g.Kafka {
		a.raw(`,"kafka":true`)
	}
	a.raw("}")
	return nil
}

// member adds an api.GroupMember.
func (a answer) member(m broker.Member) error {
	if err := a.makeRoom(8*listItemBytes + maxEscapeBytes*len(m.Name)); err != nil {
		return err
	}
	a.raw(`{"name":`)
	a.bytes(marshalText(m.Name))
	a.raw(`,"last_seen":`)
	a.plain(timeparse.FormatTime(m.LastSeen.UnixMilli()))
	a.raw(`,"assignment":`)
	if err := appendList(a, m.Assignment, assignedAnswer); err != nil {
		return err
	}
	a.raw("}")
	return nil
}

func progressAnswer(p broker.Progress) api.GroupPartition {
	out := api.GroupPartition{
		Topic:        p.Topic,
		Partition:    p.Partition,
		LogEndOffset: int64(p.End),
		Lag:          p.Lag,
		LagSeconds:   float64(p.Age.Milliseconds()) / 1000,
	}
	if p.Member != "" {
		out.Member = new(p.Member)
	}
	if p.Committed {
		out.CommittedOffset = new(int64(p.Offset))
	}
	if p.Unavailable != nil {
		out.Unavailable = new(true)
	}
	return out
}

func assignedAnswer(tp broker.TopicPartition) api.TopicPartition {
	return api.TopicPartition{Topic: tp.Topic, Partition: tp.Partition}
}
