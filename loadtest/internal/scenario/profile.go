package scenario

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brocklog/brock/loadtest/internal/load"
	"github.com/brocklog/brock/loadtest/internal/testbed"
	"github.com/brocklog/brock/loadtest/internal/usage"
)

// servers returns those that run in this scope and the ones around it.
func (r *run) servers() (servers []*testbed.Server) {
	for ; r != nil; r = r.outer {
		servers = append(servers, r.bed.Running()...)
	}
	return servers
}

// watchCPU returns a function that shows where the cores went meanwhile. It tells a server that waits for its disk
// from one that is short of CPU, and shows what the generator took from it.
func (r *run) watchCPU() (show func(load.Outcome)) {
	servers := r.servers()
	read := func() (generator, served time.Duration) {
		for _, s := range servers {
			served += must(usage.CPU(s.PID()))
		}
		return usage.OwnCPU(), served
	}
	generatorBefore, servedBefore := read()
	return func(o load.Outcome) {
		generator, served := read()
		share := func(cpu time.Duration) string {
			return fmt.Sprintf("%.2f cores, %.2f µs a record", cpu.Seconds()/o.Elapsed.Seconds(), cpu.Seconds()*1e6/float64(o.Records))
		}
		fmt.Fprintf(os.Stderr, "      (servers %s; generator %s)\n", share(served-servedBefore), share(generator-generatorBefore))
	}
}

// profile takes CPU profiles of the running Brock servers until stop is called, and then a heap profile, if profiles
// were asked for. The server must be told a profile's length ahead, so each covers a second; pprof adds them up.
func (r *run) profile(label string) (stop func()) {
	if r.ProfileDir == "" {
		return func() {}
	}
	words := regexp.MustCompile(`[a-z0-9]+`).FindAllString(strings.ToLower(label), -1)
	dir := filepath.Join(r.ProfileDir, strings.Join(words, "-"))
	check(os.MkdirAll(dir, 0o755))
	var (
		over  atomic.Bool
		group errgroup.Group
	)
	for _, s := range r.servers() {
		group.Go(func() error {
			for more := true; more; more = !over.Load() {
				if err := saveProfile(r.ctx, s, "profile?seconds=1", dir, "cpu"); err != nil {
					return err
				}
			}
			return saveProfile(r.ctx, s, "heap", dir, "heap")
		})
	}
	return func() {
		over.Store(true)
		check(group.Wait())
		fmt.Fprintf(os.Stderr, "      go tool pprof -top %s/cpu-*\n", must(filepath.Abs(dir)))
	}
}

func saveProfile(ctx context.Context, s *testbed.Server, route, dir, kind string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+s.ProfileAddr+"/debug/pprof/"+route, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("take a profile: %s: %s", response.Status, body)
	}
	return os.WriteFile(filepath.Join(dir, fmt.Sprintf("%s-%d-%d.pprof", kind, s.PID(), time.Now().UnixMilli())), body, 0o644)
}

// removeProfiles removes a scenario's earlier profiles, which would otherwise be added to the new ones.
func removeProfiles(dir string) error {
	old, err := filepath.Glob(filepath.Join(dir, "*", "*-*-*.pprof"))
	for _, path := range old {
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	return err
}
