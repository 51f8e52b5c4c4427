package groups

import (
	"context"
	"errors"
	"testing"
	"time"
)

func TestErasureWaitsForTheTransactionsThatHoldItsKey(t *testing.T) {
	t.Parallel()
	nodes := startNodes(t, 3)
	ctx, first := t.Context(), nodes[0]
	lone := first.createTopic(t, "lone", 3, 1)
	healthy := first.createTopic(t, "healthy", 1, 3)
	nodes[2].stop()
	ofAda := toEach(healthy)
	ofAda.Records[0].Key = []byte("ada")
	acceptUnchecked(t, nodes[:2], first.client(), keyed(1, ofAda, toEach(lone)))

	until(t, "other keys and topics need not wait", func() error {
		return errors.Join(first.client().AwaitTransactions(ctx, healthy.ID, []byte("bob")), first.client().AwaitTransactions(ctx, lone.ID, []byte("ada")))
	})
	short, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
	defer cancel()
	if first.client().AwaitTransactions(short, healthy.ID, []byte("ada")) == nil {
		t.Fatal("the wait ended while the group log still held the record")
	}
	nodes[2].start(t)
	until(t, "the transaction is finished", func() error { return first.client().AwaitTransactions(ctx, healthy.ID, []byte("ada")) })
}
