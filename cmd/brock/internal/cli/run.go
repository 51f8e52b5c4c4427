package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	brock "github.com/brocklog/brock/clients/go"
	"github.com/brocklog/brock/internal/pause"
)

// windDown is how long an interrupted command may take to finish a request or to tidy up.
const windDown = 5 * time.Second

// run is one use of a client command.
type run struct {
	// ctx ends at the first interrupt. A second one ends the process.
	ctx    context.Context
	client *brock.Client
	conn   connection
	json   bool

	in     io.Reader
	out    io.Writer
	status *status
}

// clientCommand gives cmd the flags that all client commands have, and makes it call do.
func clientCommand(cmd *cobra.Command, do func(r *run, args []string) error) *cobra.Command {
	r := &run{}
	cmd.Flags().SortFlags = false
	cmd.Flags().BoolVar(&r.json, "json", false, "write JSON, for scripts")
	r.conn.addFlags(cmd.Flags())
	if cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		ctx, stop := signal.NotifyContext(cmd.Context(), interrupts()...)
		defer stop()
		context.AfterFunc(ctx, stop)
		// A closed pipe becomes an error, so that the command can still leave its group or remove its files.
		signal.Ignore(syscall.SIGPIPE)

		r.ctx, r.in, r.out, r.status = ctx, cmd.InOrStdin(), cmd.OutOrStdout(), &status{out: cmd.ErrOrStderr()}
		defer r.status.hideBar()
		r.client, err = r.conn.connect(briefRetry, nil)
		if err != nil {
			return err
		}
		err = do(r, args)
		if errors.Is(err, errReaderLeft) {
			return nil
		} else if err != nil && ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) {
			return errInterrupted
		}
		return explain(err)
	}
	return cmd
}

func interrupts() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) { // Listening for it would undo nohup.
		return []os.Signal{os.Interrupt, syscall.SIGTERM}
	}
	return []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}
}

// noteRetries returns an OnRetry that tells the user of an outage, without repeating itself at each attempt.
func (r *run) noteRetries() func(error) {
	var mu sync.Mutex
	var last time.Time
	return func(err error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(last) > 10*time.Second {
			last = time.Now()
			r.status.say("retrying: %v", err)
		}
	}
}

// lingering returns a context that ends windDown after an interrupt.
func (r *run) lingering() (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(r.ctx))
	stop := context.AfterFunc(r.ctx, func() { time.AfterFunc(windDown, cancel) })
	return ctx, func() { stop(); cancel() }
}

// confirm asks before a step that cannot be undone, if there is a person to ask.
func (r *run) confirm(yes bool, format string, args ...any) error {
	if yes || !isTerminal(r.in) || !isTerminal(r.status.out) {
		return nil
	}
	fmt.Fprint(r.status.out, printable(fmt.Sprintf(format, args...)), " [y/N] ")
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(r.in).ReadString('\n')
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-r.ctx.Done():
		return errInterrupted
	case text := <-answer:
		if text != "y" && text != "yes" {
			return errors.New("nothing was changed")
		}
		return nil
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	pause.For(ctx, d)
	return ctx.Err()
}
