package rig

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/brocklog/brock/loadtest/internal/brockproc"
)

const clockVariable = "CHAOS_CLOCK_FILE"

// Patch changes the source for one build, through go build -overlay, so the product has no switch
// for it. Find must match exactly once among Files, or the build fails.
type Patch struct {
	Files   string // a glob, under the repository or starting with $GOROOT
	Find    string // a regular expression
	Replace string // ${0} is the match
}

// MovableClock lets Node.SetClock move the wall clock. Go reads the time without the C library, so
// preloading libfaketime would do nothing. The monotonic clock is left alone, as in a real jump.
var MovableClock = []Patch{
	{"$GOROOT/src/time/time.go", `\t"math/bits"\n`, "${0}\t\"sync/atomic\"\n"},
	{"$GOROOT/src/time/time.go", `func Now\(\) Time \{\n.*runtimeNow\(\)\n`,
		"var OffsetSeconds atomic.Int64\n\n${0}\tsec += OffsetSeconds.Load()\n"},
	{"cmd/brock/main.go", `package main\n`, `${0}
import (clockos "os"; clockfmt "fmt"; clocktime "time")
`},
	{"cmd/brock/main.go", `func main\(\) \{\n`, `${0}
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
func Build(ctx context.Context, root, out string, patches ...Patch) error {
	sources, err := Apply(root, patches)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "brock-overlay-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	replace := map[string]string{}
	for path, source := range sources {
		replace[path] = filepath.Join(dir, fmt.Sprint(len(replace), ".go"))
		if err := os.WriteFile(replace[path], source, 0o644); err != nil {
			return err
		}
	}
	overlay, err := json.Marshal(map[string]any{"Replace": replace})
	if err != nil {
		return err
	}
	overlayPath := filepath.Join(dir, "overlay.json")
	if err := os.WriteFile(overlayPath, overlay, 0o644); err != nil {
		return err
	}
	return brockproc.Build(ctx, root, out, "-overlay", overlayPath)
}

// Apply returns the patched text of each file that changes, by absolute path. It writes nothing.
func Apply(root string, patches []Patch) (map[string][]byte, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	goenv := exec.Command("go", "env", "GOROOT")
	goenv.Dir = root
	goroot, err := goenv.Output()
	if err != nil {
		return nil, fmt.Errorf("find GOROOT: %w", err)
	}
	sources := map[string][]byte{}
	for _, patch := range patches {
		glob := filepath.Join(root, patch.Files)
		if rest, ok := strings.CutPrefix(patch.Files, "$GOROOT"); ok {
			glob = strings.TrimSpace(string(goroot)) + rest
		}
		if err := patch.apply(glob, sources); err != nil {
			return nil, err
		}
	}
	return sources, nil
}

func (p Patch) apply(glob string, sources map[string][]byte) error {
	paths, err := filepath.Glob(glob)
	if err != nil {
		return err
	}
	find, matches := regexp.MustCompile(p.Find), 0
	for _, path := range paths {
		source, patched := sources[path]
		if !patched {
			if source, err = os.ReadFile(path); err != nil {
				return err
			}
		}
		if count := len(find.FindAll(source, -1)); count > 0 {
			matches += count
			sources[path] = find.ReplaceAll(source, []byte(p.Replace))
		}
	}
	if matches != 1 {
		return fmt.Errorf("%s matches %d times in %s, not once: update the patch", p.Find, matches, p.Files)
	}
	return nil
}
