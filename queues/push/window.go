package push

import (
	"context"
	"sync/atomic"
)

// maxOpenBytes bounds the records of one queue's open requests, give or take one Receive.
const maxOpenBytes = 16 << 20

// window counts a queue's open requests. One goroutine opens them and waits for room, and any may close one.
type window struct {
	size            int
	requests, bytes atomic.Int64
	// closed has a value if a request has closed since awaitRoom last looked.
	closed chan struct{}
}

func newWindow(size int) *window { return &window{size: size, closed: make(chan struct{}, 1)} }

// awaitRoom returns how many more requests may open, or 0 if ctx ends first.
func (w *window) awaitRoom(ctx context.Context) int {
	for ctx.Err() == nil {
		room := w.size - int(w.requests.Load())
		if room > 0 && w.bytes.Load() < maxOpenBytes {
			return room
		}
		select {
		case <-w.closed:
		case <-ctx.Done():
		}
	}
	return 0
}

func (w *window) open(bytes int) {
	w.requests.Add(1)
	w.bytes.Add(int64(bytes))
}

func (w *window) close(bytes int) {
	w.requests.Add(-1)
	w.bytes.Add(-int64(bytes))
	select {
	case w.closed <- struct{}{}:
	default:
	}
}
