package server

import (
	"crypto/sha256"
	"fmt"

	"github.com/brocklog/brock/cluster"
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
	case valueOf(params.IdempotencyField) != "":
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
// receipts are kept by partition. The hash is stored, so how it is made can never change.
func deliveryIdempotency(token, deliveryID string, recordKey []byte) *cluster.Idempotency {
	// An Idempotency-Key is hashed after one NUL and cannot begin with another, so the two never meet.
	sum := sha256.Sum256(fmt.Appendf(nil, "%s\x00\x00%d:%s%t:%s", token, len(deliveryID), deliveryID, recordKey != nil, recordKey))
	var id cluster.Idempotency
	copy(id.Key[:], sum[:])
	return &id
}
