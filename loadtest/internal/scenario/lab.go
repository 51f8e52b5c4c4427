package scenario

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/brocklog/brock/loadtest/internal/report"
	"github.com/brocklog/brock/loadtest/internal/testbed"
	"github.com/brocklog/brock/loadtest/internal/usage"
)

// Config is what the command line chooses.
type Config struct {
	// Brock is the binary to measure, and Dir a directory on the disk to measure.
	Brock, Dir string
	// Seconds is the length of one timed run, and Rounds the number of them for each system.
	Seconds float64
	Rounds  int
	// Quick shrinks every size, so that figures mean nothing. BrockOnly leaves out the peers.
	Quick, BrockOnly bool
	// ProfileDir, unless empty, gets profiles of the Brock servers, in a directory for each scenario.
	ProfileDir string
}

// Lab runs scenarios on this machine.
type Lab struct {
	Config
	bed              *testbed.Bed
	machine, version string
}

// NewLab checks the binary, and makes a directory for the servers' files.
func NewLab(ctx context.Context, config Config) (lab *Lab, err error) {
	lab = &Lab{Config: config}
	if lab.version, err = output(ctx, config.Brock, "version"); err != nil {
		return nil, fmt.Errorf("run `make build`, or name a binary with -brock: %w", err)
	}
	dir, err := filepath.Abs(config.Dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	fileSystem, err := output(ctx, "stat", "--file-system", "--format=%T", dir)
	if err != nil {
		return nil, err
	}
	if fileSystem == "tmpfs" {
		return nil, fmt.Errorf("%s is in memory, where a sync is free; name a directory on a disk with -dir", dir)
	}
	lab.machine = describeMachine(strings.Replace(fileSystem, "ext2/ext3", "ext", 1))
	lab.bed, err = testbed.New(dir)
	return lab, err
}

// Close removes the lab's files.
func (l *Lab) Close() error { return l.bed.Close() }

// Run runs one scenario.
func (l *Lab) Run(ctx context.Context, s Scenario) (result *report.Scenario, err error) {
	defer func() {
		if p := recover(); p != nil {
			f, ok := p.(failure)
			if !ok {
				panic(p)
			}
			result, err = nil, f.error
			if ctx.Err() != nil {
				err = context.Cause(ctx)
			}
		}
	}()
	if free := float64(must(usage.FreeBytes(l.bed.Dir))) / gigabyte; !l.Quick && free < s.diskGB {
		return nil, fmt.Errorf("it needs %.0f GB of disk, and %.1f GB are free; see -dir", s.diskGB, free)
	}
	// One thread makes the load, so that idle ones do not spin on the cores that the server needs.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	result = &report.Scenario{
		Title: s.Title, Chart: s.chart, Date: time.Now().UTC().Format(time.DateOnly),
		Machine: l.machine, Version: l.version, Seconds: l.Seconds, Rounds: l.Rounds,
	}
	top := &run{Config: l.Config, Scenario: result, ctx: ctx, bed: l.bed}
	if l.ProfileDir != "" {
		top.ProfileDir = filepath.Join(l.ProfileDir, s.Name)
		check(removeProfiles(top.ProfileDir))
	}
	top.scoped(s.run)
	return result, nil
}

func output(ctx context.Context, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stderr = os.Stderr
	text, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w", program, strings.Join(args, " "), err)
	}
	return strings.TrimSpace(string(text)), nil
}

func describeMachine(fileSystem string) string {
	find := func(path, pattern string) string {
		text, _ := os.ReadFile(path)
		if match := regexp.MustCompile(pattern).FindSubmatch(text); match != nil {
			return string(match[1])
		}
		return runtime.GOARCH
	}
	var kib float64
	_, _ = fmt.Sscan(find("/proc/meminfo", `MemTotal:\s*(\d+)`), &kib)
	return fmt.Sprintf("%d cores (%s), %.0f GiB of memory, Linux, %s file system",
		runtime.NumCPU(), find("/proc/cpuinfo", `model name\s*: (.*)`), kib/(1<<20), fileSystem)
}

// goTool returns the path of a tool of this module, which the go command builds once and then keeps.
func (r *run) goTool(name string) string { return must(output(r.ctx, "go", "tool", "-n", name)) }

// notePeer records the version that a peer's program reports.
func (r *run) notePeer(name, program string) {
	version := regexp.MustCompile(`\d+\.\d+(\.\d+)?`).FindString(must(output(r.ctx, program, "--version")))
	if peer := name + " " + version; !slices.Contains(r.Peers, peer) {
		r.Peers = append(r.Peers, peer)
	}
}
