package server

import (
	"context"
	"time"
)

const (
	turnsAtOnce   = 2
	scrapesAtOnce = 8
	turnTimeout   = 2 * time.Second
)

// turns bounds how many of one kind of heavy work run at once.
type turns chan struct{}

// enter waits briefly for a turn. If it got one, call leave.
func (t turns) enter(ctx context.Context) bool {
	select {
	case t <- struct{}{}:
		return true
	case <-time.After(turnTimeout):
	case <-ctx.Done():
	}
	return false
}

func (t turns) leave() { <-t }
