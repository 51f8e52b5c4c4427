package server

import (
	"strconv"

	"github.com/labstack/echo/v4"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/groups"
	"github.com/brocklog/brock/server/api"
)

// Transact stores records and commits a poll, all or nothing.
func (s *Server) Transact(c echo.Context, params api.TransactParams) error {
	rq := requestOf(c)
	t, err := rq.readTransaction(params.IdempotencyKey)
	if err != nil {
		return err
	}
	client, err := rq.groups()
	if err != nil {
		return err
	}
	done, err := rq.transact(client, t)
	if err != nil {
		return err
	}
	size := (len(done.Offsets) + 1) * listItemBytes
	for _, placed := range done.Placed {
		size += (len(placed) + 2) * placedBytes
	}
	rq.releaseBody()
	a := rq.newAnswer(typeJSON, int64(size))
	a.b = append(a.b, `{"produce":[`...)
	for i, placed := range done.Placed {
		if i > 0 {
			a.b = append(a.b, ',')
		}
		if err := a.room(4 * listItemBytes); err != nil {
			return err
		}
		// Go and JSON quote a topic's name alike.
		a.b = append(strconv.AppendQuote(append(a.b, `{"topic":`...), t.Produce[i].Topic.Name), `,"records":`...)
		if err := a.places(placed); err != nil {
			return err
		}
		a.b = append(a.b, '}')
	}
	a.b = append(a.b, `],"offsets":`...)
	if err := appendList(a, done.Offsets, commitAnswer); err != nil {
		return err
	}
	a.b = strconv.AppendBool(append(a.b, `,"duplicate":`...), done.Duplicate)
	a.b = append(a.b, "}\n"...)
	return a.finish()
}

func (rq *request) readTransaction(idempotencyKey *string) (t groups.Transaction, err error) {
	body, err := rq.jsonBody()
	if err != nil {
		return t, err
	}
	if t.Idempotency, err = rq.idempotency(idempotencyKey, body); err != nil {
		return t, err
	}
	parsed, err := rq.parser.Transaction(body)
	if err != nil {
		return t, err
	}
	if parsed.Commit != nil {
		var commit api.TransactionCommit
		if err := decodeJSON(parsed.Commit, "commit", &commit); err != nil {
			return t, err
		}
		if err := cluster.CheckName("group", commit.Group); err != nil {
			return t, err
		}
		if err := rq.allow("group", commit.Group); err != nil {
			return t, err
		}
		t.Group, t.Cursor = commit.Group, commit.Cursor
	}
	// Every permission comes before any lookup, which may create a topic.
	for _, out := range parsed.Produce {
		if err := rq.allow("produce", out.Topic); err != nil {
			return t, err
		}
	}
	t.Produce = make([]groups.Output, len(parsed.Produce))
	for i, out := range parsed.Produce {
		t.Produce[i].Records = out.Records
		if t.Produce[i].Topic, err = rq.topicToProduce(out.Topic); err != nil {
			return t, err
		}
	}
	return t, nil
}
