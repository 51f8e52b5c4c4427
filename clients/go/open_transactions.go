package brock

import (
	"context"

	"github.com/brocklog/brock/clients/go/internal/api"
)

// OpenTransactions lists the transactions that Kafka's clients have open, by transactional id.
func (c *Client) OpenTransactions(ctx context.Context) ([]OpenTransaction, error) {
	type transactionList struct {
		Transactions []OpenTransaction `json:"transactions"`
		HasMore      bool              `json:"has_more"`
	}
	all := []OpenTransaction{}
	var params api.ListTransactionsParams
	for {
		page, err := answer[transactionList](ctx, c, request(api.NewListTransactionsRequest(root, &params)))
		if err != nil {
			return nil, err
		}
		all = append(all, page.Transactions...)
		if !page.HasMore || len(page.Transactions) == 0 {
			return all, nil
		}
		params.After = &all[len(all)-1].ID
	}
}

// AbortTransaction aborts the open transaction of a Kafka client, if it has one, and fences its producer.
func (c *Client) AbortTransaction(ctx context.Context, id string) error {
	return c.send(ctx, request(api.NewAbortTransactionRequest(root, id)).naming(id).with(onceOnly))
}
