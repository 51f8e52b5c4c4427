package server

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/labstack/echo/v4"

	"github.com/brocklog/brock/groups"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/server/api"
)

// groups returns the way to the coordinators, once this node knows of every earlier topic change.
func (rq *request) groups() (groups.Client, error) {
	_, err := rq.metadata()
	memory := groups.Memory{ReserveRequest: rq.reserve, ReserveAnswer: rq.reserveAnswer}
	return groups.NewClient(rq.server.node, memory), err
}

// reserveAnswer counts memory that an answer is made from against the bound on answers.
func (rq *request) reserveAnswer(bytes int64) error { return rq.answerMemory.grow(rq.ctx(), bytes) }

// ListGroups answers with a page of the groups that the caller may use.
func (s *Server) ListGroups(c echo.Context, params api.ListGroupsParams) error {
	rq := requestOf(c)
	client, err := rq.groups()
	if err != nil {
		return err
	}
	listed, err := client.List(rq.ctx())
	if err != nil {
		return err
	}
	listed = slices.DeleteFunc(listed, func(g groups.Listed) bool { return !rq.sees("group", g.Name) })
	page, hasMore, err := listPage(listed, func(g groups.Listed) string { return g.Name }, params.Limit, params.After)
	if err != nil {
		return err
	}
	var size int64
	for _, g := range page {
		size += g.SizeBytes
	}
	a := rq.newAnswer(typeJSON, size)
	a.b = append(a.b, `{"groups":[`...)
	first := true
	err = client.DescribeEach(rq.ctx(), page, func(g groups.Group) error {
		if !first {
			a.b = append(a.b, ',')
		}
		first = false
		return a.group(g)
	})
	if err != nil {
		return err
	}
	a.b = strconv.AppendBool(append(a.b, `],"has_more":`...), hasMore)
	a.b = append(a.b, "}\n"...)
	return a.finish()
}

// GetGroup answers with a group's members and lag.
func (s *Server) GetGroup(c echo.Context, group api.GroupName, params api.GetGroupParams) error {
	rq := requestOf(c)
	client, err := rq.groups()
	if err != nil {
		return err
	}
	g, err := client.Describe(rq.ctx(), group)
	if err != nil {
		return err
	}
	// A client that does not know of the mark would take the partition's lag of 0 to mean that the group has caught up.
	if count, why := g.Unavailable(); count > 0 && !orZero(params.Partial) {
		return problem.New(problem.Unavailable, "%v; add partial=true to see the rest of the group", why)
	}
	a := rq.newAnswer(typeJSON, int64(2*len(g.Partitions)+len(g.Members)+1)*listItemBytes)
	if err := a.group(g); err != nil {
		return err
	}
	a.b = append(a.b, '\n')
	return a.finish()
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
