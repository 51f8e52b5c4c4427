package server

import (
	"context"
	"errors"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/server/api"
)

// problemKinds is the one mapping from a code to HTTP.
var problemKinds = map[problem.Code]struct {
	status int
	title  string
}{
	problem.InvalidRequest:       {http.StatusBadRequest, "Invalid request"},
	problem.Unauthenticated:      {http.StatusUnauthorized, "Unauthenticated"},
	problem.Forbidden:            {http.StatusForbidden, "Forbidden"},
	problem.TopicNotFound:        {http.StatusNotFound, "Topic not found"},
	problem.PartitionNotFound:    {http.StatusNotFound, "Partition not found"},
	problem.RecordNotFound:       {http.StatusNotFound, "Record not found"},
	problem.GroupNotFound:        {http.StatusNotFound, "Group not found"},
	problem.QueueNotFound:        {http.StatusNotFound, "Queue not found"},
	problem.HookNotFound:         {http.StatusNotFound, "Hook not found"},
	problem.NotFound:             {http.StatusNotFound, "Not found"},
	problem.MethodNotAllowed:     {http.StatusMethodNotAllowed, "Method not allowed"},
	problem.RequestTimeout:       {http.StatusRequestTimeout, "Request timeout"},
	problem.TopicExists:          {http.StatusConflict, "Topic exists"},
	problem.QueueExists:          {http.StatusConflict, "Queue exists"},
	problem.TokenExists:          {http.StatusConflict, "Token exists"},
	problem.OffsetConflict:       {http.StatusConflict, "Offset conflict"},
	problem.KeyConflict:          {http.StatusConflict, "Key conflict"},
	problem.IdempotencyConflict:  {http.StatusConflict, "Idempotency conflict"},
	problem.Fenced:               {http.StatusConflict, "Fenced"},
	problem.MemberExpired:        {http.StatusConflict, "Member expired"},
	problem.MemberReplaced:       {http.StatusConflict, "Member replaced"},
	problem.GroupActive:          {http.StatusConflict, "Group active"},
	problem.CommitBehind:         {http.StatusConflict, "Commit behind"},
	problem.AlreadyCommitted:     {http.StatusConflict, "Already committed"},
	problem.OffsetExpired:        {http.StatusGone, "Offset expired"},
	problem.TooLarge:             {http.StatusRequestEntityTooLarge, "Too large"},
	problem.UnsupportedMediaType: {http.StatusUnsupportedMediaType, "Unsupported media type"},
	problem.OffsetOutOfRange:     {http.StatusRequestedRangeNotSatisfiable, "Offset out of range"},
	problem.SchemaViolation:      {http.StatusUnprocessableEntity, "Schema violation"},
	problem.Overloaded:           {http.StatusTooManyRequests, "Overloaded"},
	problem.DataCorrupt:          {http.StatusInternalServerError, "Data corrupt"},
	problem.Internal:             {http.StatusInternalServerError, "Internal error"},
	problem.Unavailable:          {http.StatusServiceUnavailable, "Unavailable"},
	problem.OutcomeUnknown:       {http.StatusServiceUnavailable, "Outcome unknown"},
	problem.DiskFull:             {http.StatusInsufficientStorage, "Disk full"},
}

// describe words any error as the API's Problem, and logs those that are the server's fault.
func (rq *request) describe(err error) api.Problem {
	p := rq.classify(err)
	kind, known := problemKinds[p.Code]
	if !known {
		kind = problemKinds[problem.Internal]
	}
	if kind.status == http.StatusInternalServerError {
		// The route, and not the URL, which may hold a token.
		rq.server.log.Error("request failed", "method", rq.Request().Method, "route", rq.Path(), "code", p.Code, "error", err)
	}
	answer := api.Problem{
		Title:          kind.title,
		Status:         kind.status,
		Code:           string(p.Code),
		Retriable:      p.Code.Retriable(),
		Detail:         detailOf(p),
		Partition:      p.Partition,
		LogStartOffset: p.LogStartOffset,
		LogEndOffset:   p.LogEndOffset,
		FromOffset:     p.FromOffset,
		ToOffset:       p.ToOffset,
		KeyOffset:      p.KeyOffset,
	}
	if p.Cursor != "" {
		answer.Cursor = &p.Cursor
	}
	return answer
}

func (rq *request) classify(err error) *problem.Error {
	if p, ok := errors.AsType[*problem.Error](err); ok {
		return p
	}
	if routing, ok := errors.AsType[*echo.HTTPError](err); ok {
		return rq.routingProblem(routing)
	}
	if !errors.Is(err, context.Canceled) && !errors.Is(err, context.DeadlineExceeded) {
		return problem.From(err)
	}
	if rq.onlyReads() {
		return problem.New(problem.Unavailable, "the request was interrupted; try again")
	}
	return problem.New(problem.OutcomeUnknown, "the request was interrupted, and may have taken effect")
}

// fail answers with err as a problem.
func (rq *request) fail(err error) {
	answer := rq.describe(err)
	rq.logRefusedIngest(answer)
	if rq.Response().Committed {
		// Part of a success has gone out. Only a broken connection tells the client not to trust it.
		panic(http.ErrAbortHandler)
	}
	header := rq.Response().Header()
	header["X-Content-Type-Options"] = noSniff
	if rq.mustClose(answer) {
		header.Set("Connection", "close")
	}
	if answer.Retriable && rq.resumesStream() {
		rq.postponeStream(answer)
		return
	}
	if answer.Retriable {
		header.Set("Retry-After", "1")
	}
	if answer.Status == http.StatusUnauthorized && header.Get("WWW-Authenticate") == "" {
		header.Set("WWW-Authenticate", "Bearer")
	}
	_ = rq.send(answer.Status, typeProblem, marshal(answer)) // A client that has left needs no answer.
}

// mustClose reports whether the connection should end with this refusal.
func (rq *request) mustClose(refusal api.Problem) bool {
	r := rq.Request()
	if r.ProtoMajor != 1 {
		// HTTP/2 can refuse one request, and the rest of its body, by itself.
		return false
	}
	// The answer must not wait for a body that nobody wants. Closing drops the rest; see conn.Close.
	if r.ContentLength != 0 && !rq.bodyRead {
		return true
	}
	// A crowd that was told to come back must not keep the connections that others need.
	return refusal.Status == http.StatusTooManyRequests && rq.server.crowded()
}
