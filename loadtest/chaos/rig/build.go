package rig

import (
	"context"
	"os"

	"github.com/brocklog/brock/internal/overlay"
	"github.com/brocklog/brock/loadtest/internal/brockproc"
)

const clockVariable = "CHAOS_CLOCK_FILE"

// MovableClock lets Node.SetClock move the wall clock. Go reads the time without the C library, so
// preloading libfaketime would do nothing. The monotonic clock is left alone, as in a real jump.
var MovableClock = []overlay.Patch{
	{Files: "$GOROOT/src/time/time.go", Find: `\t"math/bits"\n`, Replace: "${0}\t\"sync/atomic\"\n"},
	{Files: "$GOROOT/src/time/time.go", Find: `func Now\(\) Time \{\n.*runtimeNow\(\)\n`,
		Replace: "var OffsetSeconds atomic.Int64\n\n${0}\tsec += OffsetSeconds.Load()\n"},
	{Files: "cmd/brock/main.go", Find: `package main\n`, Replace: `${0}
import (clockos "os"; clockfmt "fmt"; clocktime "time")
`},
	{Files: "cmd/brock/main.go", Find: `func main\(\) \{\n`, Replace: `${0}
	readClock := func() {
		var seconds int64
		text, _ := clockos.ReadFile(clockos.Getenv("` + clockVariable + `"))
		if _, err := clockfmt.Sscan(string(text), &seconds); err == nil {
			clocktime.OffsetSeconds.Store(seconds)
		}
	}
	readClock()
	go func() {
		for range clocktime.Tick(100 * clocktime.Millisecond) {
			readClock()
		}
	}()
`},
}

// Build compiles the repository at root, with patches, into the file out.
func Build(ctx context.Context, root, out string, patches ...overlay.Patch) error {
	sources, err := overlay.Apply(root, patches)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "brock-overlay-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	overlayPath, err := overlay.Write(dir, sources)
	if err != nil {
		return err
	}
	return brockproc.Build(ctx, root, out, "-overlay", overlayPath)
}
