package simulation

import (
	"bytes"
	"fmt"
	"log/slog"
	"sync"
	"time"
)

// journal is all that happened in a run, in order: faults, requests and the nodes' logs.
type journal struct {
	mu    sync.Mutex
	began time.Time
	text  bytes.Buffer
}

func (j *journal) printf(format string, args ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	fmt.Fprintf(&j.text, "%8.3fs ", time.Since(j.began).Seconds())
	fmt.Fprintf(&j.text, format, args...)
	j.text.WriteByte('\n')
}

// Write takes one line of a node's log.
func (j *journal) Write(line []byte) (int, error) {
	j.printf("%s", bytes.TrimSpace(line))
	return len(line), nil
}

func (j *journal) logger(h host) *slog.Logger {
	withoutTime := func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey {
			return slog.Attr{}
		}
		return a
	}
	return slog.New(slog.NewTextHandler(j, &slog.HandlerOptions{Level: logLevel, ReplaceAttr: withoutTime})).With("host", h)
}

// restartClock makes the journal's times those of the history, whose clock starts with the clients.
func (j *journal) restartClock(elapsed time.Duration) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.began = time.Now().Add(-elapsed)
}
