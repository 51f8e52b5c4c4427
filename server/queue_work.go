package server

import (
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/recordjson"
	"github.com/brocklog/brock/server/api"
)

// leaseBytes is more than a receipt and an attempt add to a record's JSON.
const leaseBytes = 64

// Receive acknowledges if asked, and answers with leased records.
func (s *Server) Receive(c echo.Context, name api.QueueName) error {
	rq := requestOf(c)
	var body api.ReceiveRequest
	if err := rq.decode(&body); err != nil {
		return err
	}
	limit, err := integerIn("limit", body.Limit, 1, 1, broker.MaxQueueRecords)
	if err != nil {
		return err
	}
	lease, err := parseLease(body.Lease)
	if err != nil {
		return err
	}
	o, err := rq.readOptions(&limit, nil, body.Wait, body.Encoding)
	if err != nil {
		return err
	}
	worker, err := rq.call.Worker(name)
	if err != nil {
		return err
	}
	got, err := worker.Receive(orZero(body.Ack), lease, o.limits)
	if err != nil {
		return err
	}
	return rq.sendReceived(got, o.base64, body.Ack != nil)
}

func parseLease(text *string) (time.Duration, error) {
	return timeoutIn("lease", text, broker.MinLease, broker.MaxLease)
}

// sendReceived answers with an api.ReceiveResult.
func (rq *request) sendReceived(got broker.Received, base64, withStale bool) error {
	a := rq.newAnswer(typeJSON, encodedSize(got.Slices, base64)+int64(len(got.Leases)+len(got.Stale)+1)*leaseBytes)
	a.raw(`{"records":[`)
	next := 0
	err := eachRecord(got.Slices, base64, func(encoder *recordjson.Encoder, r *record.Record) error {
		if err := a.makeRoom(r.Size()/3*4 + 4*recordjson.Overhead + leaseBytes); err != nil {
			return err
		}
		a.comma(next)
		object := encoder.Append(a.buffer.B, r)
		a.buffer.B = object[:len(object)-len("}")]
		a.raw(`,"receipt":`)
		a.plain(got.Leases[next].Receipt)
		a.raw(`,"attempt":`)
		a.integer(int64(got.Leases[next].Attempt))
		a.raw("}")
		next++
		return nil
	})
	if err != nil {
		return err
	}
	a.raw("]")
	if withStale {
		a.raw(`,"stale":`)
		if err := appendList(a, got.Stale, func(receipt string) string { return receipt }); err != nil {
			return err
		}
	}
	a.raw("}\n")
	return a.finish()
}

// Ack finishes records.
func (s *Server) Ack(c echo.Context, name api.QueueName) error {
	rq := requestOf(c)
	var body api.AckRequest
	if err := rq.decode(&body); err != nil {
		return err
	}
	return rq.settle(name, func(w broker.Worker) ([]string, error) { return w.Ack(body.Receipts) })
}

// Nack fails the records' attempts.
func (s *Server) Nack(c echo.Context, name api.QueueName) error {
	rq := requestOf(c)
	var body api.NackRequest
	if err := rq.decode(&body); err != nil {
		return err
	}
	nack := broker.Nack{Reason: orZero(body.Error), Dead: orZero(body.Dead)}
	if body.Delay != nil {
		delay, err := parseDuration("delay", body.Delay)
		if err != nil {
			return err
		}
		nack.Delay = &delay
	}
	return rq.settle(name, func(w broker.Worker) ([]string, error) { return w.Nack(body.Receipts, nack) })
}

// Extend lengthens leases.
func (s *Server) Extend(c echo.Context, name api.QueueName) error {
	rq := requestOf(c)
	var body api.ExtendRequest
	if err := rq.decode(&body); err != nil {
		return err
	}
	lease, err := parseLease(body.Lease)
	if err != nil {
		return err
	}
	return rq.settle(name, func(w broker.Worker) ([]string, error) { return w.Extend(body.Receipts, lease) })
}

// settle answers with the receipts that do finds stale.
func (rq *request) settle(name string, do func(broker.Worker) (stale []string, err error)) error {
	worker, err := rq.call.Worker(name)
	if err != nil {
		return err
	}
	stale, err := do(worker)
	if err != nil {
		return err
	}
	return rq.sendJSON(http.StatusOK, api.ReceiptResult{Stale: append([]string{}, stale...)})
}
