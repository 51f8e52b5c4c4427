package push

import (
	"math/rand/v2"
	"sync"
	"time"
)

// minProbePause keeps a queue with no backoff from calling a dead endpoint in a tight loop.
const minProbePause = 50 * time.Millisecond

// outage knows whether an endpoint is down, and when to probe it next. It is safe for concurrent use.
// Any request can begin an outage. Only a probe can end one, since the others were sent before it began.
type outage struct {
	backoff, maxBackoff time.Duration

	mu sync.Mutex
	// pause is 0 while the endpoint is up. It doubles with each probe that finds it down.
	pause     time.Duration
	nextProbe time.Time
}

// state returns whether the endpoint is down, and if so how long it is until the next probe.
func (o *outage) state(now time.Time) (isDown bool, wait time.Duration) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.pause == 0 {
		return false, 0
	}
	return true, o.nextProbe.Sub(now)
}

// observe takes in a request's result.
func (o *outage) observe(r result, wasProbe bool, now time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if r.outcome != down && r.outcome != gone {
		if wasProbe {
			o.pause = 0
		}
		return
	}
	asked := min(r.retryAfter, o.maxBackoff)
	if o.pause > 0 && !wasProbe {
		if now.Add(asked).After(o.nextProbe) {
			o.nextProbe = now.Add(asked)
		}
		return
	}
	o.pause = max(min(max(2*o.pause, o.backoff), o.maxBackoff), minProbePause)
	wait := o.pause/2 + rand.N(o.pause/2)
	if asked > 0 {
		wait = max(asked, minProbePause)
	}
	o.nextProbe = now.Add(wait)
}
