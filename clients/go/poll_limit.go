package brock

import (
	"cmp"
	"time"
)

const (
	serverPollLimit = 1000
	// pollsBeforeGrowing makes a limit that is too high again cost one poll in a hundred.
	pollsBeforeGrowing = 100
)

// pollLimit is the most records that a poll asks for. It shrinks when a poll proves too much, and grows back slowly.
type pollLimit struct {
	// configured is 0 for the server's default, and reduced is 0 while the configured limit holds.
	configured, reduced int
	polls               int
}

func (l *pollLimit) current() int { return cmp.Or(l.reduced, l.configured) }

func (l *pollLimit) shrink(to int) {
	l.reduced = max(to, 1)
	l.polls = 0
}

// fit shrinks the limit to what takes half of the time allowed, if a poll of count records took more than all of it.
func (l *pollLimit) fit(count int, took, allowed time.Duration) {
	if count > 0 && took > allowed {
		l.shrink(int(float64(count) * allowed.Seconds() / took.Seconds() / 2))
	}
}

func (l *pollLimit) countPoll() {
	l.polls++
	if l.polls < pollsBeforeGrowing {
		return
	}
	l.polls = 0
	l.reduced *= 2
	if l.reduced >= cmp.Or(l.configured, serverPollLimit) {
		l.reduced = 0
	}
}
