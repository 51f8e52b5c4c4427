package http1

import (
	"errors"
	"os"
	"sync"
	"time"
)

// watchAfter is how long a client can be gone before its handler is told.
const watchAfter = 50 * time.Millisecond

// watcher ends the connection's context when a client leaves while its handler runs. It learns that by
// reading, in a goroutine of its own. Most handlers return before that is worth it, so it waits for a timer.
type watcher struct {
	conn *conn

	mu    sync.Mutex
	timer *time.Timer
	// armed says that the timer is running, perhaps since an earlier request.
	armed, wanted bool
	// reading is closed when the read has returned. Until then the watcher owns the connection's reader.
	reading chan struct{}
}

// start is called once the request has been read to its end.
func (w *watcher) start() {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.timer == nil:
		w.timer = time.AfterFunc(watchAfter, w.watch)
	case !w.armed:
		w.timer.Reset(watchAfter)
	}
	w.armed, w.wanted = true, true
}

func (w *watcher) watch() {
	c := w.conn
	w.mu.Lock()
	w.armed = false
	if !w.wanted {
		w.mu.Unlock()
		return
	}
	w.reading = make(chan struct{})
	defer close(w.reading)
	c.readBy(time.Time{}, 0)
	w.mu.Unlock()
	// What arrives instead is the next request, and stays in the buffer.
	if _, err := c.in.Peek(1); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		c.cancel()
	}
}

func (w *watcher) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.wanted = false
	if w.reading != nil {
		w.conn.readBy(time.Unix(1, 0), 0)
		<-w.reading
		w.reading = nil
	}
}
