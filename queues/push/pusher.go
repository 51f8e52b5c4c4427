package push

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/brocklog/brock/internal/pause"
	"github.com/brocklog/brock/queues"
)

const (
	// leaseMargin is the time, on top of a request's own, in which its result must be stored.
	leaseMargin = 15 * time.Second
	// stopGrace is how long open requests may go on once a push is to stop. Each that ends in it is one repeat fewer.
	stopGrace = 2 * time.Second
	// errorPause follows a Receive that failed.
	errorPause = time.Second
)

// Pusher is the queues.Pusher that sends webhooks.
type Pusher struct {
	Guard  Guard
	Logger *slog.Logger
	// Count is told of each request.
	Count func(queue, outcome string)
}

// Push implements queues.Pusher.
func (p Pusher) Push(ctx context.Context, job queues.PushJob, feed queues.Feed) {
	s, _, err := parseSettings(job.Settings)
	if err != nil {
		feed.Report(err.Error())
		<-ctx.Done()
		return
	}
	w := &worker{
		feed:     feed,
		count:    func(o outcome) { p.Count(job.Queue, string(o)) },
		endpoint: newEndpoint(s, p.Guard),
		window:   newWindow(s.Concurrency),
		outage:   &outage{backoff: job.Backoff, maxBackoff: job.MaxBackoff},
		settler:  &settler{feed: feed, log: p.Logger.With("queue", job.Queue), pending: make(chan settlement, maxUnsettled)},
	}
	w.run(ctx)
}

// worker pushes one queue's records. It leases only what it can send at once, so no lease runs out in a line.
type worker struct {
	feed     queues.Feed
	count    func(outcome)
	endpoint *endpoint
	window   *window
	outage   *outage
	settler  *settler

	requests sync.WaitGroup
	probes   int
}

func (w *worker) run(ctx context.Context) {
	var settling sync.WaitGroup
	settling.Go(func() { w.settler.run(context.WithoutCancel(ctx)) })
	sending, stopSending := context.WithCancel(context.WithoutCancel(ctx))
	defer stopSending()
	context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, stopSending) })

	for ctx.Err() == nil {
		deliveries := w.receive(ctx)
		w.dispatch(sending, deliveries)
	}

	w.requests.Wait()
	close(w.settler.pending)
	settling.Wait()
	w.endpoint.transport.CloseIdleConnections()
}

// receive waits until records may be sent, and leases some. It may return none.
func (w *worker) receive(ctx context.Context) []queues.Delivery {
	room := w.window.awaitRoom(ctx)
	_, untilProbe := w.outage.state(time.Now())
	if room == 0 || untilProbe > 0 {
		pause.For(ctx, untilProbe)
		return nil
	}
	deliveries, err := w.feed.Receive(ctx, room, w.endpoint.settings.Timeout+leaseMargin)
	if err != nil {
		pause.For(ctx, errorPause)
	}
	return deliveries
}

func (w *worker) dispatch(ctx context.Context, deliveries []queues.Delivery) {
	isDown, untilProbe := w.outage.state(time.Now())
	switch {
	case len(deliveries) == 0:
	case !isDown:
		w.sendAll(ctx, deliveries)
	case untilProbe > 0: // It went down during the Receive.
		w.giveBack(deliveries)
	default:
		w.probe(ctx, deliveries)
	}
}

func (w *worker) sendAll(ctx context.Context, deliveries []queues.Delivery) {
	for _, d := range deliveries {
		bytes := d.Record.Size()
		w.window.open(bytes)
		w.requests.Go(func() {
			defer w.window.close(bytes)
			w.send(ctx, &d, false)
		})
	}
}

// probe sends one of the records, and waits for it. They take turns, so that one for which the endpoint
// always answers 503 cannot keep it down for the others.
func (w *worker) probe(ctx context.Context, deliveries []queues.Delivery) {
	w.probes++
	chosen := w.probes % len(deliveries)
	w.giveBack(deliveries[:chosen])
	w.giveBack(deliveries[chosen+1:])
	w.send(ctx, &deliveries[chosen], true)
}

func (w *worker) send(ctx context.Context, d *queues.Delivery, isProbe bool) {
	r := w.endpoint.send(ctx, d)
	w.count(r.outcome)
	// The outage must begin before the record is ready again, or it would be sent again at once.
	w.outage.observe(r, isProbe, time.Now())
	w.settler.pending <- settlement{receipt: d.Receipt, outcome: r.outcome, reason: r.reason}
}

func (w *worker) giveBack(deliveries []queues.Delivery) {
	for _, d := range deliveries {
		w.settler.pending <- settlement{receipt: d.Receipt, outcome: abandoned}
	}
}
