package server

import (
	"net/http"
	"strconv"

	"github.com/labstack/echo/v4"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/internal/timeparse"
	"github.com/brocklog/brock/server/api"
)

var transactionStates = map[broker.TransactionState]string{
	broker.TransactionOpen:       "open",
	broker.TransactionCommitting: "committing",
	broker.TransactionAborting:   "aborting",
}

// ListTransactions lists the open transactions of Kafka's clients.
func (s *Server) ListTransactions(c echo.Context, params api.ListTransactionsParams) error {
	rq := requestOf(c)
	page, err := parsePage(params.Limit, params.After)
	if err != nil {
		return err
	}
	open, more, err := rq.call.OpenTransactions(page)
	if err != nil {
		return err
	}
	list := api.OpenTransactionList{Transactions: make([]api.OpenTransaction, len(open)), HasMore: more}
	for i := range open {
		list.Transactions[i] = openTransactionAnswer(&open[i])
	}
	return rq.sendJSON(http.StatusOK, list)
}

func openTransactionAnswer(t *broker.KafkaTransaction) api.OpenTransaction {
	answer := api.OpenTransaction{
		ID:            t.ID,
		State:         transactionStates[t.State],
		ProducerID:    strconv.FormatInt(t.Producer.ID, 10),
		ProducerEpoch: int(t.Producer.Epoch),
		StartedAt:     timeparse.FormatTime(t.BeganMs),
		Timeout:       timeparse.FormatDuration(t.Timeout),
		Partitions:    make([]api.TopicPartition, len(t.Partitions)),
		Groups:        append([]string{}, t.Groups...),
	}
	for i, p := range t.Partitions {
		answer.Partitions[i] = api.TopicPartition(p)
	}
	return answer
}

// AbortTransaction aborts the open transaction of a Kafka client.
func (s *Server) AbortTransaction(c echo.Context, id string) error {
	if err := requestOf(c).call.AbortTransaction(id); err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}
