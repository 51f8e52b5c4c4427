package brock

import (
	"context"
	"time"
)

// heartbeat repeats a call in the background while the program works on one poll's records.
type heartbeat struct{ cancel context.CancelFunc }

func (h *heartbeat) start(interval, limit time.Duration, beat func(context.Context)) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	h.cancel = cancel
	go func() {
		for sleep(ctx, interval); ctx.Err() == nil; sleep(ctx, interval) {
			beat(ctx)
		}
	}()
}

func (h *heartbeat) stop() {
	if h.cancel != nil {
		h.cancel()
	}
}
