// Package overlay patches Brock's source for a single build, so that tests can take out a safeguard or move the clock.
package overlay

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// Patch changes the source for one build, through go build -overlay, so the product has no switch
// for it. Find must match exactly once among Files, or the build fails.
type Patch struct {
	Files   string // a glob, under the repository or starting with $GOROOT
	Find    string // a regular expression
	Replace string // ${0} is the match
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

// Write puts sources into dir, and returns the file to give to the -overlay flag of the go command.
func Write(dir string, sources map[string][]byte) (string, error) {
	replace := map[string]string{}
	for path, source := range sources {
		replace[path] = filepath.Join(dir, fmt.Sprint(len(replace), ".go"))
		if err := os.WriteFile(replace[path], source, 0o644); err != nil {
			return "", err
		}
	}
	index, err := json.Marshal(map[string]any{"Replace": replace})
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "overlay.json")
	return path, os.WriteFile(path, index, 0o644)
}
