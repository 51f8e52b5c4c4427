package scenario

import (
	"context"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/brocklog/brock/loadtest/internal/load"
	"github.com/brocklog/brock/loadtest/internal/report"
	"github.com/brocklog/brock/loadtest/internal/testbed"
	"github.com/brocklog/brock/loadtest/internal/usage"
)

const (
	megabyte = 1e6
	gigabyte = 1e9
)

// run is a scenario in progress. Its servers, files and connections last as long as its scope.
type run struct {
	Config
	*report.Scenario
	ctx context.Context
	bed *testbed.Bed
	// outer is the scope around this one, or nil.
	outer *run
}

// failure is the panic that ends a scenario. Lab.Run turns it back into an error.
type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

// scoped calls f, then ends all that it started and flushes the disk, so that the next system starts clean.
func (r *run) scoped(f func(*run)) {
	ctx, cancel := context.WithCancel(r.ctx)
	inner := &run{Config: r.Config, Scenario: r.Scenario, ctx: ctx, bed: must(testbed.New(r.bed.Dir)), outer: r}
	inner.bed.Profiled = r.ProfileDir != ""
	defer func() {
		p := recover()
		if failed, ok := p.(failure); ok {
			p = failure{fmt.Errorf("%w%s", failed.error, inner.bed.Logs())}
		}
		cancel()
		err := inner.bed.Close()
		if p != nil {
			panic(p)
		}
		check(err)
		if !r.Quick {
			syscall.Sync()
		}
	}()
	f(inner)
}

// size returns n, or a hundredth of it in a quick run.
func (r *run) size(n int) int {
	if r.Quick {
		return n / 100
	}
	return n
}

// window is the length of one timed run.
func (r *run) window() time.Duration { return time.Duration(r.Config.Seconds * float64(time.Second)) }

func (r *run) sleep(d time.Duration) {
	select {
	case <-time.After(d):
	case <-r.ctx.Done():
		check(r.ctx.Err())
	}
}

// await repeats try until it returns nil, and returns its last error if that takes longer than limit.
func (r *run) await(limit time.Duration, try func() error) error {
	for deadline := time.Now().Add(limit); ; r.sleep(50 * time.Millisecond) {
		if err := try(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

// background starts f, and returns a function that waits for it and checks its error.
func background(f func() error) (wait func()) {
	done := make(chan error, 1)
	go func() { done <- f() }()
	return func() { check(<-done) }
}

// sample records and shows one sample, and returns its figure.
func (r *run) sample(label, unit string, value float64) *report.Figure {
	fmt.Fprintf(os.Stderr, "   %s: %.7g %s\n", label, float64(float32(value)), unit)
	return r.Add(label, unit, value)
}

// compare sets a target on one figure's median over the highest median of some others. There is no target if none of
// those was measured.
func (r *run) compare(target, label string, bound report.Bound, limit float64, others ...string) {
	best := 0.0
	for _, other := range others {
		if f := r.Figure(other); f != nil {
			best = max(best, f.Median())
		}
	}
	if best > 0 {
		r.Expect(target, r.Figure(label).Median()/best, bound, limit, "×")
	}
}

// worst sets a target on a figure's highest sample.
func (r *run) worst(label string, bound report.Bound, limit float64) {
	f := r.Figure(label)
	if len(f.Samples) > 1 {
		label += ", worst round"
	}
	r.Expect(label, f.Max(), bound, limit, f.Unit)
}

// watchMemory samples a process's anonymous memory until the returned function is called, which records the peak.
func (r *run) watchMemory(label string, pid int) (record func()) {
	stop := usage.Peak(r.ctx, 50*time.Millisecond, func() (int64, error) { return usage.AnonymousBytes(pid) })
	return func() { r.sample(label, "MB", float64(must(stop()))/megabyte) }
}

// rig is a system that is ready for load.
type rig struct {
	steps []load.Step
	// after, unless nil, is given the number of records that the steps moved, to check against the system's own.
	after func(records int64)
}

// contender is one row of a comparison. A label that does not start with "Brock" marks a peer.
type contender struct {
	label string
	setup func(*run) rig
}

func (r *run) skips(label string) bool { return r.BrockOnly && !strings.HasPrefix(label, "Brock") }

// contest times each contender in turn, round after round, so that a drift in the disk's speed falls on all alike.
func (r *run) contest(contenders ...contender) {
	for round := range r.Config.Rounds {
		for i := range contenders {
			// Each round starts one further on, so that no system always follows the same one.
			if c := contenders[(i+round)%len(contenders)]; !r.skips(c.label) {
				r.scoped(func(r *run) { r.rate(c.label, c.setup(r)) })
			}
		}
	}
}

// rate warms a rig up, then records its rate in a closed loop.
func (r *run) rate(label string, system rig) {
	warm := must(load.For(r.ctx, r.window()/6, system.steps))
	stopProfile, showCPU := r.profile(label), r.watchCPU()
	timed := must(load.For(r.ctx, r.window(), system.steps))
	showCPU(timed)
	stopProfile()
	if system.after != nil {
		system.after(warm.Records + timed.Records)
	}
	r.sample(label, report.RecordsPerSecond, timed.Rate())
}

// workers returns one of something for each of n workers.
func workers[T any](n int, build func(worker int) T) []T {
	list := make([]T, n)
	for i := range list {
		list[i] = build(i)
	}
	return list
}

func sameCount(what string, got, want int64) error {
	if got != want {
		return fmt.Errorf("%s: %d records, where there should be %d", what, got, want)
	}
	return nil
}
