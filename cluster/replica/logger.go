package replica

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/brocklog/brock/cluster/meta"
)

// raftLogger keeps Raft's running commentary at the debug level.
type raftLogger struct {
	out *slog.Logger
	log meta.LogName
}

func (l raftLogger) Debug(...any)                     {}
func (l raftLogger) Debugf(string, ...any)            {}
func (l raftLogger) Info(v ...any)                    { l.Infof("%v", v) }
func (l raftLogger) Warning(v ...any)                 { l.Infof("%v", v) }
func (l raftLogger) Warningf(format string, v ...any) { l.Infof(format, v...) }
func (l raftLogger) Error(v ...any)                   { l.Errorf("%v", v) }
func (l raftLogger) Fatal(v ...any)                   { l.Panicf("%v", v) }
func (l raftLogger) Fatalf(format string, v ...any)   { l.Panicf(format, v...) }
func (l raftLogger) Panic(v ...any)                   { l.Panicf("%v", v) }

func (l raftLogger) Infof(format string, v ...any) {
	if l.out.Enabled(context.Background(), slog.LevelDebug) {
		l.out.Debug("raft", "log", l.log, "event", fmt.Sprintf(format, v...))
	}
}

func (l raftLogger) Errorf(format string, v ...any) {
	l.out.Error("raft", "log", l.log, "event", fmt.Sprintf(format, v...))
}

func (l raftLogger) Panicf(format string, v ...any) {
	panic(raftPanic{fmt.Errorf("raft log %d: %s", l.log, fmt.Sprintf(format, v...))})
}

// raftPanic is how Raft says that one log's invariants are broken.
type raftPanic struct{ error }
