package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	brock "github.com/brocklog/brock/clients/go"
)

func newTransaction() *cobra.Command {
	return parent("transaction", "List and abort the open transactions of Kafka's clients", newTransactionList(), newTransactionAbort())
}

func transactionalIDs(ctx context.Context, c *brock.Client) []string {
	open, _ := c.OpenTransactions(ctx)
	return each(open, func(t brock.OpenTransaction) string { return t.ID })
}

func newTransactionList() *cobra.Command {
	cmd := &cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List open transactions, the oldest first",
		Example: "  brock transaction list",
		Args:    cobra.NoArgs,
	}
	return clientCommand(cmd, func(r *run, _ []string) error {
		open, err := r.client.OpenTransactions(r.ctx)
		if err != nil {
			return err
		}
		slices.SortStableFunc(open, func(a, b brock.OpenTransaction) int { return strings.Compare(a.StartedAt, b.StartedAt) })
		return r.report(map[string]any{"transactions": open}, func(p *page) {
			if len(open) == 0 {
				p.line("No transaction is open.")
				return
			}
			p.table("ID,STATE,STARTED,TIMEOUT,TOPICS", each(open, func(t brock.OpenTransaction) row {
				topics := slices.Compact(each(t.Partitions, func(p brock.TopicPartition) string { return p.Topic }))
				return row{t.ID, t.State, t.StartedAt, t.Timeout, strings.Join(topics, " ")}
			}))
		})
	})
}

func newTransactionAbort() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use: "abort ID", Short: "Abort an open transaction, so that its partitions' readers go on",
		Example: "  brock transaction abort billing-1 --yes",
		Args:    cobra.ExactArgs(1), ValidArgsFunction: firstArgument(transactionalIDs),
	}
	yesFlag(cmd, &yes)
	return clientCommand(cmd, func(r *run, args []string) error {
		id := args[0]
		if err := r.confirm(yes, "Discard the records of the open transaction of %q, and fence its producer?", id); err != nil {
			return err
		}
		open, err := r.client.OpenTransactions(r.ctx)
		if err != nil {
			return err
		}
		// The server would answer as if it had aborted one.
		if !slices.ContainsFunc(open, func(t brock.OpenTransaction) bool { return t.ID == id && t.State == "open" }) {
			return fmt.Errorf("%q has no open transaction that this token may abort; see brock transaction list", id)
		}
		if err := r.client.AbortTransaction(r.ctx, id); err != nil {
			return err
		}
		return r.report(map[string]string{"aborted": id}, func(p *page) { p.line("Aborted the transaction of %q.", id) })
	})
}
