package server

import (
	"context"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/groups"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/timeparse"
	"github.com/brocklog/brock/server/api"
)

// Poll joins a group if need be, commits if asked, and answers with the member's next records.
func (s *Server) Poll(c echo.Context, group api.GroupName, member api.MemberName) error {
	rq := requestOf(c)
	p, o, err := rq.readPoll(group, member)
	if err != nil {
		return err
	}
	client, err := rq.groups()
	if err != nil {
		return err
	}
	var polled *groups.Polled
	err = rq.read(o, func(ctx context.Context, b cluster.Budget, wait time.Duration) ([]cluster.Slice, bool, error) {
		p.Budget, p.Wait = b, wait
		next, err := client.Poll(ctx, p)
		if err != nil {
			return nil, false, err
		}
		polled, p.Cursor, p.Continues = next, next.Cursor, true
		return polled.Slices, polled.Urgent, nil
	})
	if err != nil {
		return err
	}
	return rq.sendPolled(polled, o.base64)
}

// sendPolled answers with an api.PollResult.
func (rq *request) sendPolled(polled *groups.Polled, base64 bool) error {
	size := encodedSize(polled.Slices, base64) + int64(len(polled.Cursor))
	size += int64(len(polled.Assignment)+len(polled.Skipped)+1) * listItemBytes
	a := rq.newAnswer(typeJSON, size)
	a.b = append(a.b, `{"records":[`...)
	if err := a.records(polled.Slices, base64, ','); err != nil {
		return err
	}
	if err := a.room(len(polled.Cursor) + listItemBytes); err != nil {
		return err
	}
	// A cursor is base64url, which needs no escapes.
	a.b = append(a.b, `],"cursor":"`...)
	a.b = append(a.b, polled.Cursor...)
	a.b = append(a.b, `","assignment":`...)
	if err := appendList(a, polled.Assignment, assignedAnswer); err != nil {
		return err
	}
	a.b = append(a.b, `,"skipped":`...)
	if err := appendList(a, polled.Skipped, skippedAnswer); err != nil {
		return err
	}
	a.b = append(a.b, "}\n"...)
	return a.finish()
}

func skippedAnswer(s groups.Skipped) api.SkippedRange {
	return api.SkippedRange{Topic: s.Topic, Partition: s.Partition, FromOffset: int64(s.From), ToOffset: int64(s.To)}
}

func (rq *request) readPoll(group, member string) (p groups.Poll, o readOptions, err error) {
	var body api.PollRequest
	if err := rq.decode(&body); err != nil {
		return p, o, err
	}
	p = groups.Poll{Group: group, Member: member, Topics: body.Topics, Cursor: orZero(body.Cursor), Commit: orZero(body.Commit)}
	for _, topic := range p.Topics {
		if err := rq.allow("consume", topic); err != nil {
			return p, o, err
		}
	}
	if p.From, err = parsePosition("from", body.From); err != nil {
		return p, o, err
	}
	if p.SessionTimeout, err = timeoutIn("session_timeout", body.SessionTimeout, groups.MinSessionTimeout, groups.MaxSessionTimeout); err != nil {
		return p, o, err
	}
	if p.ProcessingTimeout, err = timeoutIn("processing_timeout", body.ProcessingTimeout, time.Millisecond, groups.MaxProcessingTimeout); err != nil {
		return p, o, err
	}
	o, err = parseReadOptions(body.Limit, body.MaxBytes, body.Wait, body.Encoding)
	return p, o, err
}

// timeoutIn returns a Duration that must lie in [least, most], or zero if it is absent.
func timeoutIn(name string, text *string, least, most time.Duration) (time.Duration, error) {
	d, err := parseDuration(name, text, 0)
	if err == nil && text != nil && (d < least || d > most) {
		err = problem.Invalid("%s must be from %s to %s, not %s", name, timeparse.FormatDuration(least), timeparse.FormatDuration(most), *text)
	}
	return d, err
}

// Heartbeat keeps a member alive between polls.
func (s *Server) Heartbeat(c echo.Context, group api.GroupName, member api.MemberName) error {
	rq := requestOf(c)
	var body api.HeartbeatRequest
	if err := rq.decode(&body); err != nil {
		return err
	}
	client, err := rq.groups()
	if err != nil {
		return err
	}
	assignment, err := client.Heartbeat(rq.ctx(), group, member, body.Cursor)
	if err != nil {
		return err
	}
	return sendList(rq, "assignment", assignment, assignedAnswer)
}

// LeaveGroup removes a member. One that is already gone is no error.
func (s *Server) LeaveGroup(c echo.Context, group api.GroupName, member api.MemberName, params api.LeaveGroupParams) error {
	rq := requestOf(c)
	client, err := rq.groups()
	if err != nil {
		return err
	}
	if err := client.Leave(rq.ctx(), group, member, orZero(params.Cursor)); err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}
