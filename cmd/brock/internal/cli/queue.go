package cli

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/spf13/cobra"

	brock "github.com/brocklog/brock/clients/go"
)

func newQueueCommands() *cobra.Command {
	return parent("queue", "Hand out a topic's records as jobs, with retries and dead letters",
		newQueueCreate(), newQueueList(), newQueueDescribe(), newQueueAlter(), newQueueDelete(), newQueueRedrive(), newQueueWork())
}

func queueNames(ctx context.Context, c *brock.Client) []string {
	queues, _ := c.Queues(ctx)
	return each(queues, func(q brock.Queue) string { return q.Name })
}

func newQueueCreate() *cobra.Command {
	var given queueFlags
	cmd := &cobra.Command{
		Use: "create QUEUE", Short: "Create a queue on a topic",
		Long: "Create a queue on a topic. If it exists with the settings given, that is a success too.",
		Example: `  brock queue create mailer --topic emails --max-attempts 5
  brock queue create notify --topic orders --ordered --push-url https://shop.example/orders`,
		Args: cobra.ExactArgs(1),
	}
	given.addFixed(cmd)
	given.addChangeable(cmd.Flags())
	return clientCommand(cmd, func(r *run, args []string) error {
		settings, err := given.settings(r)
		if err != nil {
			return err
		}
		if settings.Topic == nil {
			return usageError("give --topic, whose records the queue hands out")
		}
		q, created, err := r.client.CreateQueue(r.ctx, args[0], settings)
		if err != nil {
			return err
		}
		return r.reportQueue(q, func(p *page) {
			if created {
				p.line("Created queue %s on topic %s.", q.Name, q.Topic)
			} else {
				p.line("Queue %s already exists, on topic %s.", q.Name, q.Topic)
			}
		})
	})
}

func newQueueAlter() *cobra.Command {
	var given queueFlags
	cmd := &cobra.Command{
		Use: "alter QUEUE", Short: "Change a queue's settings",
		Long: "Change the settings given, and leave the rest.",
		Example: `  brock queue alter mailer --paused
  brock queue alter mailer --paused=false --max-attempts 20
  brock queue alter notify --rotate-secret`,
		Args: cobra.ExactArgs(1), ValidArgsFunction: firstArgument(queueNames),
	}
	given.addChangeable(cmd.Flags())
	optionalSwitch(cmd.Flags(), &given.push.RotateSecret, "rotate-secret", "make a new secret for the push; the old one also signs for a day")
	cmd.Flags().BoolVar(&given.noPush, "no-push", false, "stop pushing, and forget the URL and the secret")
	return clientCommand(cmd, func(r *run, args []string) error {
		settings, err := given.settings(r)
		if err != nil {
			return err
		}
		if reflect.ValueOf(settings).IsZero() {
			return usageError("give a setting to change, such as --max-attempts 5; see brock queue alter --help")
		}
		q, err := r.client.AlterQueue(r.ctx, args[0], settings)
		if err != nil {
			return err
		}
		return r.reportQueue(q, func(p *page) { p.queue(q) })
	})
}

// reportQueue is report for an answer that may have the only copy of a secret.
func (r *run) reportQueue(q *brock.Queue, describe func(*page)) error {
	if q.Push == nil || q.Push.Secret == nil {
		return r.report(q, describe)
	}
	err := r.report(q, func(p *page) {
		describe(p)
		p.line("Its pushes are signed with this secret, which cannot be shown again:")
		p.line("%s", *q.Push.Secret)
	})
	if err != nil { // Not wrapped: a reader that left is a failure here.
		return fmt.Errorf("the secret of queue %s could not be written (%s); make another with brock queue alter --rotate-secret", q.Name, err.Error())
	}
	return nil
}

func newQueueList() *cobra.Command {
	cmd := &cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List queues with their counts",
		Example: "  brock queue list",
		Args:    cobra.NoArgs,
	}
	return clientCommand(cmd, func(r *run, _ []string) error {
		queues, err := r.client.Queues(r.ctx)
		if err != nil {
			return err
		}
		return r.report(map[string]any{"queues": queues}, func(p *page) {
			if len(queues) == 0 {
				p.line("No queues. Make one with: brock queue create NAME --topic TOPIC")
				return
			}
			p.table("QUEUE,TOPIC,WAITING,LEASED,DELAYED,DEAD,OLDEST,STATE", each(queues, func(q brock.Queue) row {
				return row{q.Name, q.Topic, q.Waiting, q.Leased, q.Delayed, q.Dead, oldest(&q), queueState(&q)}
			}))
		})
	})
}

func oldest(q *brock.Queue) time.Duration { return time.Duration(q.OldestSeconds) * time.Second }

func queueState(q *brock.Queue) string {
	switch {
	case q.Paused:
		return "paused"
	case q.LastError != nil:
		return "error"
	}
	return "ok"
}

func newQueueDescribe() *cobra.Command {
	cmd := &cobra.Command{
		Use: "describe QUEUE", Short: "Show a queue's settings, counts and last error",
		Example: "  brock queue describe mailer",
		Args:    cobra.ExactArgs(1), ValidArgsFunction: firstArgument(queueNames),
	}
	return clientCommand(cmd, func(r *run, args []string) error {
		q, err := r.client.Queue(r.ctx, args[0])
		if err != nil {
			return err
		}
		return r.report(q, func(p *page) { p.queue(q) })
	})
}

func (p *page) queue(q *brock.Queue) {
	rows := []row{
		{"Queue", q.Name},
		{"Topic", q.Topic},
		{"Ordered", q.Ordered},
		{"Paused", q.Paused},
		{"Lease", q.Lease},
		{"Max attempts", q.MaxAttempts},
		{"Backoff", q.Backoff + " to " + q.MaxBackoff},
		{"Dead-letter topic", q.DeadLetterTopic},
	}
	if len(q.Match) > 0 {
		rows = append(rows, row{"Match", string(q.Match)})
	}
	if push := q.Push; push != nil {
		rows = append(rows, row{"Push", fmt.Sprintf("%s, %d at once, within %s", push.URL, push.Concurrency, push.Timeout)})
		if len(push.HeaderNames) > 0 {
			rows = append(rows, row{"Push headers", strings.Join(push.HeaderNames, ", ")})
		}
	}
	if q.LastError != nil {
		rows = append(rows, row{"Last error", *q.LastError})
	}
	p.table("", rows)
	p.gap()
	p.table("WAITING,LEASED,DELAYED,DEAD,EXPIRED,OLDEST", []row{{q.Waiting, q.Leased, q.Delayed, q.Dead, q.Expired, oldest(q)}})
}

func newQueueDelete() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use: "delete QUEUE", Short: "Delete a queue, and keep its topic and dead letters",
		Example: "  brock queue delete mailer --yes",
		Args:    cobra.ExactArgs(1), ValidArgsFunction: firstArgument(queueNames),
	}
	yesFlag(cmd, &yes)
	return clientCommand(cmd, func(r *run, args []string) error {
		if err := r.confirm(yes, "Delete queue %s, and forget which records are done?", args[0]); err != nil {
			return err
		}
		if err := r.client.DeleteQueue(r.ctx, args[0]); err != nil {
			return err
		}
		return r.reportDeleted("queue", args[0])
	})
}

func newQueueRedrive() *cobra.Command {
	cmd := &cobra.Command{
		Use: "redrive QUEUE", Short: "Give a queue its dead letters again, from attempt 1",
		Example: "  brock queue redrive mailer",
		Args:    cobra.ExactArgs(1), ValidArgsFunction: firstArgument(queueNames),
	}
	return clientCommand(cmd, func(r *run, args []string) error {
		count, err := r.client.Redrive(r.ctx, args[0])
		if err != nil {
			return err
		}
		return r.report(map[string]int64{"count": count}, func(p *page) {
			p.line("Gave %s back to queue %s.", counted(count, "dead letter"), args[0])
		})
	})
}
