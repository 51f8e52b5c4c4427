package queues

import (
	"context"
	"time"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/queues/rules"
)

// MaxRecords bounds the records of one receive, and the receipts of one request.
const MaxRecords = 1000

// byBackoff is the delay of a nack that names none.
const byBackoff = -1

// Client takes requests to the queues' leaders. It checks no grants. Its node must have current metadata.
type Client struct{ node *cluster.Node }

// NewClient returns a client that works through the node.
func NewClient(node *cluster.Node) Client { return Client{node} }

// ask has a queue's leader serve a request.
func ask[Q, A any](ctx context.Context, c Client, r route[Q, A], name string, q *Q) (*A, error) {
	if err := meta.CheckName("queue", name); err != nil {
		return nil, err
	}
	if !c.node.Metadata().HasService(meta.Queues) {
		return nil, rules.ErrNotFound(name)
	}
	return r.call(ctx, c.node, logOf(name), q)
}

// Receive asks for records.
type Receive struct {
	// Limit is from 1 to MaxRecords. Bytes is about the most that they may take, but a first record always fits.
	Limit int
	Bytes int64
	// Lease replaces the queue's, unless it is zero.
	Lease time.Duration
	Wait  time.Duration
	// Final says that the caller will not go on to wait, so the answer should cover all that the topic already holds.
	Final bool
	// Ack holds receipts to acknowledge first.
	Ack []string
}

// Received is leased records.
type Received struct {
	// Slices holds the records, and Leases one entry for each, in the same order.
	Slices []cluster.Slice
	Leases []Lease
	// Stale holds those of the receipts to acknowledge that changed nothing.
	Stale []string
}

// Receive leases records. It may fail after it has made its acknowledgements.
func (c Client) Receive(ctx context.Context, t Target, r Receive) (Received, error) {
	if err := checkReceipts("ack", r.Ack); err != nil {
		return Received{}, err
	}
	request := &receiveRequest{Target: t, Receive: r, deadline: time.Now().Add(r.Wait)}
	var stale []string
	for {
		answer, err := ask(ctx, c, receiveRoute, t.Name, request)
		if err != nil {
			return Received{}, err
		}
		stale = append(stale, answer.Stale...)
		leased := len(answer.Leases)
		got, err := c.complete(ctx, t, answer)
		got.Stale = stale
		if err != nil || leased == 0 || len(got.Leases) > 0 {
			return got, err
		}
		request.Ack = nil // Each of the records had been removed, so there may be others.
	}
}

// complete reads the leased records, and tells the queue of those that are gone or cannot be read.
func (c Client) complete(ctx context.Context, t Target, answer *receiveAnswer) (Received, error) {
	if len(answer.Leases) == 0 {
		return Received{}, nil
	}
	ctx = context.WithoutCancel(ctx)
	l := load(ctx, c.node, answer.Leases)
	// If one of these fails, its leases lapse.
	if len(l.missing) > 0 {
		_, _ = c.settle(ctx, settleRequest{Target: t, Receipts: l.missing, Kind: rules.Missing})
	}
	if len(l.unreadable) > 0 {
		_, _ = c.settle(ctx, settleRequest{Target: t, Receipts: l.unreadable, Kind: rules.Release, Ms: unreadableDelay.Milliseconds()})
	}
	if len(l.Leases) == 0 {
		return Received{}, l.failure
	}
	return l.Received, nil
}

// Ack finishes records. Like Nack and Extend, it returns the receipts that are stale.
func (c Client) Ack(ctx context.Context, t Target, receipts []string) (stale []string, err error) {
	return c.settle(ctx, settleRequest{Target: t, Receipts: receipts, Kind: rules.Ack})
}

// Nack says how an attempt failed.
type Nack struct {
	// Delay, if set, replaces the backoff.
	Delay  *time.Duration
	Reason string
	// Dead gives up now.
	Dead bool
}

// Nack fails the records' attempts.
func (c Client) Nack(ctx context.Context, t Target, receipts []string, n Nack) (stale []string, err error) {
	q := settleRequest{Target: t, Receipts: receipts, Kind: rules.Nack, Ms: byBackoff, Reason: rules.Shorten(n.Reason, rules.MaxReasonBytes)}
	if q.Reason == "" {
		q.Reason = "the worker gave no reason"
	}
	if n.Dead {
		q.Kind = rules.GiveUp
	}
	if n.Delay != nil {
		if *n.Delay < 0 || *n.Delay > rules.MaxDelay {
			return nil, problem.Invalid("delay must be from 0 to 365d")
		}
		q.Ms = n.Delay.Milliseconds()
	}
	return c.settle(ctx, q)
}

// Extend makes leases last at least that much longer, or with zero, as long as the queue's lease.
func (c Client) Extend(ctx context.Context, t Target, receipts []string, lease time.Duration) (stale []string, err error) {
	return c.settle(ctx, settleRequest{Target: t, Receipts: receipts, Kind: rules.Extend, Ms: lease.Milliseconds()})
}

func (c Client) settle(ctx context.Context, q settleRequest) ([]string, error) {
	if err := checkReceipts("receipts", q.Receipts); err != nil {
		return nil, err
	}
	stale, err := ask(ctx, c, settleRoute, q.Name, &q)
	if err != nil {
		return nil, err
	}
	return *stale, nil
}

// checkReceipts bounds what is forwarded. The queue's leader reads them.
func checkReceipts(field string, receipts []string) error {
	if len(receipts) > MaxRecords {
		return problem.Invalid("%s has %d entries, over the limit of %d; split the request", field, len(receipts), MaxRecords)
	}
	for i, receipt := range receipts {
		if len(receipt) != receiptLength {
			return problem.Invalid("%s[%d], %.100q, is not a receipt; send each one whole, as a receive gave it", field, i, receipt)
		}
	}
	return nil
}

// Redrive gives the queue its dead letters, and counts them.
func (c Client) Redrive(ctx context.Context, t Target) (int64, error) {
	count, err := ask(ctx, c, redriveRoute, t.Name, &t)
	if err != nil {
		return 0, err
	}
	return *count, nil
}
