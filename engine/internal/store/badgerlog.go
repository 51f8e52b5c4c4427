package store

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/brocklog/brock/engine/internal/fault"
)

// maxFlushRetries bounds how often Badger, once a second, may repeat a flush that found no free descriptor.
const maxFlushRetries = 30

// badgerLog catches a failed flush of a memtable, which Badger only logs. Badger's goroutines call it.
type badgerLog struct {
	failure      atomic.Pointer[string]
	flushRetries atomic.Int32
}

func (l *badgerLog) Errorf(format string, args ...any) {
	if !strings.HasPrefix(format, "error flushing memtable") {
		return
	}
	text := strings.TrimSpace(fmt.Sprintf(format, args...))
	if outOfFiles(errors.New(text)) {
		retries := l.flushRetries.Add(1)
		if retries <= maxFlushRetries {
			return
		}
	}
	l.failure.CompareAndSwap(nil, &text)
	// Badger repeats a failed flush for ever, and Close waits for it. Ending the flushing
	// goroutine, which is the caller, leaves the memtable's file as a crash would.
	runtime.Goexit()
}

func (*badgerLog) Warningf(string, ...any) {}
func (*badgerLog) Infof(string, ...any)    {}
func (*badgerLog) Debugf(string, ...any)   {}

// err returns the first failure that was logged.
func (l *badgerLog) err() error {
	if text := l.failure.Load(); text != nil {
		return errors.New(*text)
	}
	return nil
}

func outOfFiles(err error) bool { return fault.CausedBy(err, syscall.EMFILE, syscall.ENFILE) }
