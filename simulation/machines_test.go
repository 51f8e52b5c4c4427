package simulation

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing/synctest"
	"time"

	"github.com/brocklog/brock/simulation/workload"
)

// machine has an address and a data directory, and at times a process.
type machine struct {
	host    host
	dataDir string
	*process
}

func (m *machine) String() string       { return string(m.host) }
func (m *machine) httpAddress() string  { return string(m.host) + ":7092" }
func (m *machine) peerAddress() string  { return string(m.host) + ":7093" }
func (m *machine) kafkaAddress() string { return string(m.host) + ":" + workload.KafkaPort }
func (m *machine) url() string          { return "http://" + m.httpAddress() }

// others lists the machines but those given.
func (w *world) others(except ...*machine) []*machine {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.machines), func(m *machine) bool { return slices.Contains(except, m) })
}

func (w *world) api(except ...*machine) (urls workload.Nodes) {
	for _, m := range w.others(except...) {
		urls = append(urls, m.url())
	}
	return urls
}

func hosts(machines ...*machine) (all []host) {
	for _, m := range machines {
		all = append(all, m.host)
	}
	return all
}

func (w *world) newDataDir() string {
	w.lastDir++
	return filepath.Join(w.dir, fmt.Sprint(w.lastDir))
}

// add makes a machine with an empty disk, and does not start it.
func (w *world) add() *machine {
	w.lastHost++
	m := &machine{host: host(fmt.Sprint("10.0.0.", w.lastHost)), dataDir: w.newDataDir()}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.machines = append(w.machines, m)
	return m
}

// remove takes a node, alive or not, out of the cluster, and discards its machine.
func (w *world) remove(m *machine) {
	w.note("remove %s", m)
	w.within(recoveryLimit, "a removal", func(ctx context.Context) error { return w.api(m).Remove(ctx, m.url(), recoveryLimit) })
	w.wipe(m)
	remaining := w.others(m)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.machines = remaining
}

// start gives the node those peers, and itself.
func (w *world) start(m *machine, peers ...*machine) {
	w.note("start %s", m)
	addresses := []string{m.peerAddress()}
	for _, peer := range peers {
		addresses = append(addresses, peer.peerAddress())
	}
	var err error
	m.process, err = startProcess(m, w.network, addresses, w.journal.logger(m.host))
	w.must(err)
}

func (w *world) startAll() {
	for _, m := range w.machines {
		if m.process == nil {
			w.start(m, w.others(m)...)
		}
	}
}

// stop is SIGTERM.
func (w *world) stop(m *machine) {
	w.note("stop %s", m)
	m.handOver()
	w.bury(m, 2*time.Second)
}

// crash is kill -9, of all the machines' processes at one instant.
func (w *world) crash(machines ...*machine) {
	w.note("crash %v", machines)
	images := make([]string, len(machines))
	for i, m := range machines {
		images[i] = w.image(m)
	}
	w.kill(machines...)
	for i, m := range machines {
		w.swapDir(m, images[i])
	}
}

// image returns a copy of the machine's directory at this instant.
func (w *world) image(m *machine) string {
	synctest.Wait() // nothing else runs until this goroutine waits, so the directory holds still
	dir := w.newDataDir()
	w.must(copyData(m.dataDir, dir))
	return dir
}

func (w *world) swapDir(m *machine, dir string) {
	w.must(os.RemoveAll(m.dataDir))
	m.dataDir = dir
}

// wipe kills the node and empties its disk.
func (w *world) wipe(m *machine) {
	w.note("wipe %s", m)
	w.kill(m)
	w.must(os.RemoveAll(m.dataDir))
}

// kill takes processes off the network before it closes them. What they write from then on is not to be kept.
func (w *world) kill(machines ...*machine) {
	running := slices.DeleteFunc(slices.Clone(machines), func(m *machine) bool { return m.process == nil })
	for _, m := range running {
		m.endpoint.kill()
	}
	for _, m := range running {
		w.bury(m, 0)
	}
}

func (w *world) bury(m *machine, drain time.Duration) {
	if err := m.close(drain); err != nil && w.load != nil {
		w.load.History.Report("crash", "%s: %v", m, err)
	}
	m.endpoint.kill()
	m.process = nil
}
