package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"

	"github.com/spf13/cobra"

	brock "github.com/brocklog/brock/clients/go"
)

func newQueueWork() *cobra.Command {
	var concurrency int
	var lease durationFlag
	cmd := &cobra.Command{
		Use: "work QUEUE -- COMMAND [ARGUMENT...]", Short: "Run a command for each of a queue's records",
		Long: "Run a command for each of a queue's records, with the value on its standard input.\n" +
			"The lease is extended while it runs. Exit status 0 acknowledges the record, and any other is a failed attempt.\n\n" +
			"The command gets BROCK_RECORD_TOPIC, _PARTITION, _OFFSET, _ATTEMPT and _KEY as variables.\n" +
			"An interrupt waits for the commands that run. A second one does not.",
		Example: "  brock queue work mailer --concurrency 8 -- ./send-mail --verbose",
		Args:    cobra.MinimumNArgs(2), ValidArgsFunction: firstArgument(queueNames),
	}
	cmd.Flags().IntVar(&concurrency, "concurrency", 1, "the `number` of commands that may run at once")
	cmd.Flags().Var(&lease, "lease", "how soon a record goes to another worker if this one dies (default: the queue's lease)")
	return clientCommand(cmd, func(r *run, args []string) error {
		if concurrency < 1 || concurrency > maxConnections {
			return usageError("--concurrency must be from 1 to %d", maxConnections)
		}
		return r.work(args[0], args[1:], brock.WorkOptions{Concurrency: concurrency, Lease: lease.value})
	})
}

func (r *run) work(queue string, command []string, options brock.WorkOptions) error {
	// A mistyped command would otherwise fail every record into the dead letters.
	if _, err := exec.LookPath(command[0]); err != nil {
		return usageError("cannot run the command: %v", err)
	}
	// The first request is not patient, so that a wrong URL is reported soon.
	if _, err := r.client.Queue(r.ctx, queue); err != nil {
		return err
	}
	client, err := r.conn.connect(patientRetry, r.noteRetries())
	if err != nil {
		return err
	}
	options.OnError = func(job brock.Job, err error) {
		r.status.say("%s/%d@%d, attempt %d: %v", job.Record.Topic, job.Record.Partition, job.Record.Offset, job.Attempt, err)
	}
	r.status.say("working on queue %s", queue)
	working, stop := context.WithCancelCause(r.ctx)
	defer stop(nil)
	err = client.Work(working, queue, options, func(ctx context.Context, job brock.Job) error {
		process := r.commandFor(ctx, command, job)
		if err := process.Start(); err != nil {
			stop(fmt.Errorf("cannot run the command: %w", err))
			return err
		}
		// A command has succeeded even if a child that it left behind still holds its input.
		if err := process.Wait(); !errors.Is(err, exec.ErrWaitDelay) {
			return err
		}
		return nil
	})
	if err == nil && r.ctx.Err() == nil {
		return context.Cause(working)
	}
	return err
}

// commandFor runs no shell, and puts nothing of the record among the arguments. ctx ends if the lease is lost.
func (r *run) commandFor(ctx context.Context, command []string, job brock.Job) *exec.Cmd {
	record := job.Record
	input := record.Bytes
	if record.Value != nil {
		input = slices.Concat(record.Value, []byte("\n"))
	}
	key := record.Key
	if bytes.IndexByte(key, 0) >= 0 {
		key = nil // No variable can hold it.
	}
	process := exec.CommandContext(ctx, command[0], command[1:]...)
	process.Stdin = bytes.NewReader(input)
	process.Stdout = r.out
	process.Stderr = r.status.out
	process.WaitDelay = windDown
	process.Env = append(os.Environ(),
		"BROCK_RECORD_TOPIC="+record.Topic,
		fmt.Sprint("BROCK_RECORD_PARTITION=", record.Partition),
		fmt.Sprint("BROCK_RECORD_OFFSET=", record.Offset),
		fmt.Sprint("BROCK_RECORD_ATTEMPT=", job.Attempt),
		"BROCK_RECORD_KEY="+string(key))
	inOwnGroup(process)
	return process
}
