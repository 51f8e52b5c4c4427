package server

import (
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/timeparse"
	"github.com/brocklog/brock/server/api"
)

// Poll joins a group if need be, commits if asked, and answers with the member's next records.
func (s *Server) Poll(c echo.Context, name api.GroupName, member api.MemberName) error {
	rq := requestOf(c)
	var body api.PollRequest
	if err := rq.decode(&body); err != nil {
		return err
	}
	poll, err := parsePoll(member, &body)
	if err != nil {
		return err
	}
	o, err := rq.readOptions(body.Limit, body.MaxBytes, body.Wait, body.Encoding)
	if err != nil {
		return err
	}
	group, err := rq.call.Group(name)
	if err != nil {
		return err
	}
	polled, err := group.Poll(poll, o.limits)
	if err != nil {
		return err
	}
	return rq.sendPolled(polled, o.base64)
}

func parsePoll(member string, body *api.PollRequest) (p broker.Poll, err error) {
	p = broker.Poll{Member: member, Topics: body.Topics, Cursor: orZero(body.Cursor), Commit: orZero(body.Commit)}
	p.From, err = parseClockedPosition("from", body.From, body.Clock)
	if err != nil {
		return p, err
	}
	p.SessionTimeout, err = timeoutIn("session_timeout", body.SessionTimeout, broker.MinSessionTimeout, broker.MaxSessionTimeout)
	if err != nil {
		return p, err
	}
	p.ProcessingTimeout, err = timeoutIn("processing_timeout", body.ProcessingTimeout, time.Millisecond, broker.MaxProcessingTimeout)
	return p, err
}

// timeoutIn returns a Duration that must lie in [least, most], or zero if it is absent.
func timeoutIn(name string, text *string, least, most time.Duration) (time.Duration, error) {
	d, err := parseDuration(name, text)
	if err != nil || text == nil {
		return 0, err
	}
	if d < least || d > most {
		return 0, problem.Invalid("%s must be from %s to %s, not %s", name, timeparse.FormatDuration(least), timeparse.FormatDuration(most), *text)
	}
	return d, nil
}

// sendPolled answers with an api.PollResult.
func (rq *request) sendPolled(polled *broker.Polled, base64 bool) error {
	size := encodedSize(polled.Slices, base64) + int64(len(polled.Cursor))
	size += int64(len(polled.Assignment)+len(polled.Skipped)+1) * listItemBytes
	a := rq.newAnswer(typeJSON, size)
	a.raw(`{"records":[`)
	if err := a.records(polled.Slices, base64, ','); err != nil {
		return err
	}
	if err := a.makeRoom(len(polled.Cursor) + listItemBytes); err != nil {
		return err
	}
	a.raw(`],"cursor":`)
	a.plain(polled.Cursor)
	a.raw(`,"assignment":`)
	if err := appendList(a, polled.Assignment, assignedAnswer); err != nil {
		return err
	}
	a.raw(`,"skipped":`)
	if err := appendList(a, polled.Skipped, skippedAnswer); err != nil {
		return err
	}
	a.raw("}\n")
	return a.finish()
}

func skippedAnswer(s broker.Skipped) api.SkippedRange {
	return api.SkippedRange{Topic: s.Topic, Partition: s.Partition, FromOffset: int64(s.From), ToOffset: int64(s.To)}
}

// Heartbeat keeps a member alive between polls.
func (s *Server) Heartbeat(c echo.Context, name api.GroupName, member api.MemberName) error {
	rq := requestOf(c)
	var body api.HeartbeatRequest
	if err := rq.decode(&body); err != nil {
		return err
	}
	group, err := rq.call.Group(name)
	if err != nil {
		return err
	}
	assignment, err := group.Heartbeat(member, body.Cursor)
	if err != nil {
		return err
	}
	return sendList(rq, "assignment", assignment, assignedAnswer)
}

// LeaveGroup removes a member. One that is already gone is no error.
func (s *Server) LeaveGroup(c echo.Context, name api.GroupName, member api.MemberName, params api.LeaveGroupParams) error {
	group, err := requestOf(c).call.Group(name)
	if err != nil {
		return err
	}
	if err := group.Leave(member, orZero(params.Cursor)); err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}
