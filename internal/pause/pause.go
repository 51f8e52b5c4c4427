// Package pause is a sleep that a context can end.
package pause

import (
	"context"
	"time"
)

// For returns after d, or sooner if ctx ends. It reports whether ctx is still live.
func For(ctx context.Context, d time.Duration) (live bool) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
