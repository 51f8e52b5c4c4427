package queues

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/brocklog/brock/queues/rules"
)

const (
	// pushBytes is about the most that a Pusher receives at once.
	pushBytes = 1 << 20
	pushWait  = time.Minute
	pushPart  = "push"
)

// pushing is a Pusher at work, under one revision of the settings.
type pushing struct {
	revision string
	stop     context.CancelFunc
	stopped  chan struct{}
}

// followPush starts and stops the Pusher as the settings say.
func (r *runner) followPush() {
	s, previous := r.settings, r.pushing
	if previous != nil && previous.revision == s.Revision {
		return
	}
	ctx, stop := context.WithCancel(r.ctx)
	next := &pushing{revision: s.Revision, stop: stop, stopped: make(chan struct{})}
	r.pushing = next
	r.background.Go(func() {
		defer close(next.stopped)
		if previous != nil {
			previous.stop()
			<-previous.stopped
			r.troubles.set(pushPart, "")
		}
		if len(s.Push) == 0 || s.Paused || r.cfg.Pusher == nil {
			return
		}
		job := PushJob{Queue: s.Name, Settings: s.Push, Backoff: s.Backoff, MaxBackoff: s.MaxBackoff}
		r.cfg.Pusher.Push(ctx, job, feed{r, s})
	})
}

// feed implements Feed.
type feed struct {
	runner   *runner
	settings *Settings
}

func (f feed) target() Target { return Target{Name: f.settings.Name, ID: f.settings.ID} }

func (f feed) client() Client { return NewClient(f.runner.node) }

func (f feed) Receive(ctx context.Context, limit int, lease time.Duration) (deliveries []Delivery, err error) {
	request := receiveRequest{Target: f.target(), forPusher: true}
	request.Receive = Receive{Limit: min(limit, MaxRecords), Bytes: pushBytes, Lease: lease, Wait: pushWait}
	for len(deliveries) == 0 {
		answer, err := f.runner.receive(ctx, &request)
		if err != nil {
			return nil, err
		}
		// No request has made sure that this node knows of every erasure. If it cannot, the leases lapse.
		if _, err := f.runner.node.CurrentMetadata(ctx); err != nil {
			return nil, err
		}
		got, err := f.client().complete(ctx, f.target(), answer)
		if err != nil {
			return nil, err
		}
		leases := got.Leases
		for _, slice := range got.Slices {
			for _, l := range leases[:slice.Count] {
				deliveries = append(deliveries, Delivery{
					Topic: slice.Partition.Topic.Name, Partition: l.Partition.Index, Record: l.Record(),
					Receipt: l.Receipt, Attempt: l.Attempt, ID: f.deliveryID(&l),
				})
			}
			leases = leases[slice.Count:]
		}
	}
	return deliveries, nil
}

// deliveryID covers the record's bytes and timestamp, since after a restore its offset may go to another.
func (f feed) deliveryID(l *Lease) string {
	h := sha256.New()
	fmt.Fprintf(h, "%s %s %d %d ", f.settings.ID, l.Partition.Topic, l.Partition.Index, l.Offset)
	h.Write(l.Data)
	return "msg_" + hex.EncodeToString(h.Sum(nil)[:16])
}

func (f feed) settle(ctx context.Context, q settleRequest) error {
	q.Target = f.target()
	_, err := f.runner.settle(ctx, &q)
	return err
}

func (f feed) Ack(ctx context.Context, receipts []string) error {
	return f.settle(ctx, settleRequest{Receipts: receipts, Kind: rules.Ack})
}

func (f feed) Fail(ctx context.Context, receipts []string, reason string) error {
	return f.settle(ctx, settleRequest{Receipts: receipts, Kind: rules.Nack, Ms: byBackoff, Reason: reason})
}

func (f feed) Release(ctx context.Context, receipts []string) error {
	return f.settle(ctx, settleRequest{Receipts: receipts, Kind: rules.Release})
}

// Pause fails if the settings have changed meanwhile, since the reason may then no longer hold.
func (f feed) Pause(ctx context.Context, reason string) error {
	paused := *f.settings
	paused.Paused = true
	paused.PauseReason = rules.Shorten(reason, rules.MaxReasonBytes)
	paused.Revision = rand.Text()
	_, err := f.runner.change(ctx, &rules.Put{Settings: paused, Replaces: f.settings.Revision})
	return err
}

func (f feed) Report(lastError string) { f.runner.troubles.set(pushPart, lastError) }
