package peer

import (
	"log/slog"
	"maps"
	"sync"
	"time"
)

const (
	warningInterval = 10 * time.Second

	wrongSecretAdvice = "wrong cluster secret: give every node the same BROCK_CLUSTER_SECRET or --cluster-secret-file"
)

// warnings logs each warning at most once in a warningInterval.
type warnings struct {
	log *slog.Logger

	mu       sync.Mutex
	loggedAt map[warning]time.Time
}

type warning struct{ message, dialled string }

// aboutNode is for an address that this node has dialled. Each is named in the log, whatever else is going wrong.
func (w *warnings) aboutNode(message, addr string, err error) {
	w.logUnlessRecent(warning{message, addr}, addr, err)
}

// aboutAnyone is for an incoming connection. All peers share one allowance, so that strangers cannot fill the log.
func (w *warnings) aboutAnyone(message, peer string, err error) {
	w.logUnlessRecent(warning{message: message}, peer, err)
}

func (w *warnings) logUnlessRecent(key warning, peer string, err error) {
	w.mu.Lock()
	maps.DeleteFunc(w.loggedAt, func(_ warning, at time.Time) bool { return time.Since(at) >= warningInterval })
	_, recent := w.loggedAt[key]
	if !recent {
		w.loggedAt[key] = time.Now()
	}
	w.mu.Unlock()
	if !recent {
		w.log.Warn(key.message, "peer", peer, "error", err)
	}
}
