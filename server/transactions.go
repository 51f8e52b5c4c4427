package server

import (
	"github.com/labstack/echo/v4"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/server/api"
)

// Transact stores records and commits a poll, all or nothing.
func (s *Server) Transact(c echo.Context, params api.TransactParams) error {
	rq := requestOf(c)
	t, err := rq.readTransaction(params.IdempotencyKey)
	if err != nil {
		return err
	}
	done, err := rq.call.Transact(t)
	if err != nil {
		return err
	}
	rq.releaseBody()
	return rq.sendTransacted(t, done)
}

func (rq *request) readTransaction(idempotencyKey *string) (t broker.Transaction, err error) {
	body, err := rq.jsonBody()
	if err != nil {
		return t, err
	}
	t.Idempotency, err = rq.idempotency(idempotencyKey, body)
	if err != nil {
		return t, err
	}
	parsed, err := rq.parser.Transaction(body)
	if err != nil {
		return t, err
	}
	t.Produce = make([]broker.Output, len(parsed.Produce))
	for i, out := range parsed.Produce {
		t.Produce[i] = broker.Output(out)
	}
	if parsed.Commit == nil {
		return t, nil
	}
	var commit api.TransactionCommit
	if err := decodeJSON(parsed.Commit, "commit", &commit); err != nil {
		return t, err
	}
	t.Commit = &broker.PollCommit{Group: commit.Group, Cursor: commit.Cursor}
	return t, nil
}

// sendTransacted answers with an api.TransactionResult. Of t it uses only the topics' names.
func (rq *request) sendTransacted(t broker.Transaction, done *broker.Transacted) error {
	size := (len(done.Offsets) + 1) * listItemBytes
	for _, placed := range done.Placed {
		size += (len(placed) + 2) * placedBytes
	}
	a := rq.newAnswer(typeJSON, int64(size))
	a.raw(`{"produce":[`)
	for i, placed := range done.Placed {
		a.comma(i)
		if err := a.makeRoom(4 * listItemBytes); err != nil {
			return err
		}
		a.raw(`{"topic":`)
		a.plain(t.Produce[i].Topic)
		a.raw(`,"records":`)
		if err := a.places(placed); err != nil {
			return err
		}
		a.raw("}")
	}
	a.raw(`],"offsets":`)
	if err := appendList(a, done.Offsets, commitAnswer); err != nil {
		return err
	}
	a.raw(`,"duplicate":`)
	a.boolean(done.Duplicate)
	a.raw("}\n")
	return a.finish()
}
