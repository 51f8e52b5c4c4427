package chaos

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/brocklog/brock/internal/overlay"
	"github.com/brocklog/brock/simulation/history"
)

// mutant is the server with one safeguard taken out, and the rule that it must then be seen to break.
type mutant struct {
	name     string
	patches  []overlay.Patch
	fault    string
	duration time.Duration
	rule     string
}

var mutants = []mutant{
	{"sync", []overlay.Patch{
		{Files: "engine/internal/journal/writer.go", Find: `return disk\.SyncData\(w\.file\)`, Replace: "return nil"},
		// The rig's disks have no cache of their own, so a write that bypasses the kernel's is nearly as good as synced.
		{Files: "engine/internal/journal/writer.go", Find: `disk\.SetDirect\(file, true\) == nil`, Replace: "false"},
	}, "power-loss", 8 * time.Second, "lost"},
	{"dedupe", []overlay.Patch{
		{Files: "cluster/partition/*.go", Find: `func \(l \*Leader\) findReceipt\(.*\{\n`, Replace: "${0}return engine.Receipt{}, false, nil\n"},
	}, "kill", 10 * time.Second, "duplicate"},
	{"fencing", []overlay.Patch{
		{Files: "groups/*.go", Find: `func \(p \*partition\) ownedBy\(.*\{\n`, Replace: "${0}return true\n"},
		{Files: "groups/*.go", Find: `func \(p \*partition\) continuesAt\(.*\{\n`, Replace: "${0}return true\n"},
	}, "restart", 40 * time.Second, "exactly-once"},
	{"epoch", []overlay.Patch{
		{Files: "groups/txn/changes.go", Find: `h\.Producer\.Epoch != p\.Epoch, `, Replace: ""},
	}, "restart", 20 * time.Second, "exactly-once"},
	{"lease", []overlay.Patch{
		{Files: "queues/rules/schedule.go", Find: `time\.Duration\(ms\) \*`, Replace: "time.Duration(ms/4) *"},
	}, "restart", 15 * time.Second, "lease"},
	{"order", []overlay.Patch{
		{Files: "queues/rules/job.go", Find: `func KeyOf\(.*\{\n`, Replace: "${0}return NoKey\n"},
	}, "restart", 15 * time.Second, "key-order"},
}

// Mutants fails unless the checker convicts each named mutant, or all if none is named.
func (h *Harness) Mutants(ctx context.Context, names []string) error {
	return each(h, "mutant", mutants, names, func(m mutant) string { return m.name }, func(m mutant) error {
		err := h.Run(ctx, Plan{Nodes: 1, Duration: m.duration, Faults: []string{m.fault}, mutant: &m})
		var found Violations
		errors.As(err, &found)
		i := slices.IndexFunc(found, func(v history.Violation) bool { return v.Rule == m.rule })
		if i < 0 {
			return errors.Join(fmt.Errorf("the rule %q was not seen to break", m.rule), err)
		}
		h.printf("  caught: %s", found[i])
		return nil
	})
}

// each runs the named items, or all, and goes on past a failure.
func each[T any](h *Harness, noun string, items []T, names []string, nameOf func(T) string, run func(T) error) error {
	var all, failed []string
	for _, item := range items {
		all = append(all, nameOf(item))
	}
	for _, name := range names {
		if !slices.Contains(all, name) {
			return fmt.Errorf("no %s is called %q; choose from %v", noun, name, all)
		}
	}
	for i, item := range items {
		if len(names) > 0 && !slices.Contains(names, all[i]) {
			continue
		}
		h.printf("%s %s", noun, all[i])
		if err := run(item); err != nil {
			h.printf("  FAILED: %v", err)
			failed = append(failed, all[i])
		}
	}
	if len(failed) > 0 {
		return fmt.Errorf("failed: %v", failed)
	}
	return nil
}
