package server

import (
	"fmt"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/server/api"
)

// ingestIdempotencyKey refuses a request that lacks the header it names, which would otherwise lose its protection unnoticed.
func (rq *request) ingestIdempotencyKey(params api.IngestParams) (*string, error) {
	if params.IdempotencyHeader == nil {
		return params.IdempotencyKey, nil
	}
	name := *params.IdempotencyHeader
	values := rq.headerValues(name)
	switch {
	case orZero(params.IdempotencyField) != "":
		return nil, problem.Invalid("give either idempotency_header or idempotency_field, not both")
	case !headerName.MatchString(name):
		return nil, problem.Invalid("idempotency_header: %.100q is not the name of a header, such as X-GitHub-Delivery", name)
	case isCredential(name):
		return nil, problem.Invalid("idempotency_header: %.100s carries credentials, which are the same in every request; name the header that holds the delivery's id", name)
	case len(values) != 1 || values[0] == "":
		return nil, problem.Invalid("idempotency_header names %.100s, so the request must have that header, once and not empty", name)
	}
	return &values[0], nil
}

// deliveryIdempotency identifies a record by its idempotency_field. Senders change a redelivery's body, as by
// counting attempts in it, so the request's hash is left zero and never conflicts. The record's key counts since
// receipts are kept by partition. The key's hash is stored, so how it is made can never change.
func deliveryIdempotency(deliveryID string, recordKey []byte) broker.Idempotency {
	// An Idempotency-Key cannot begin with a NUL, so the two never meet.
	return broker.Idempotency{Key: fmt.Sprintf("\x00%d:%s%t:%s", len(deliveryID), deliveryID, recordKey != nil, recordKey)}
}
