package scenario

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/brocklog/brock/internal/noise"
	"github.com/brocklog/brock/loadtest/internal/brockproc"
	"github.com/brocklog/brock/loadtest/internal/load"
	"github.com/brocklog/brock/loadtest/internal/report"
	"github.com/brocklog/brock/loadtest/internal/usage"
)

// The values here are incompressible, so that few records make many segments.

// layout is how a store's records are spread.
type layout struct {
	name                   string
	partitions, segmentMiB int
}

// The figures that spread takes of each layout, after its name.
const (
	spreadReplay  = ", replay"
	spreadBackup  = ", backup"
	spreadRestore = ", restore"
)

// spread stores the same records in three layouts, and compares the CPU time that it takes to get them out.
func spread(r *run) {
	usual := layout{"100 partitions, segments of 16 MiB", 100, 16}
	// A segment ends with a whole commit, so one of 1 MiB comes to about a tenth of that.
	others := []layout{{"Ten times the segments", 100, 1}, {"Ten times the partitions", 1000, 16}}
	for _, l := range append([]layout{usual}, others...) {
		r.scoped(l.measure)
	}
	for _, l := range others {
		for _, work := range []string{spreadReplay, spreadBackup, spreadRestore} {
			r.compare(l.name+work, l.name+work, report.AtMost, 1.5, usual.name+work)
		}
	}
}

func (l layout) measure(r *run) {
	partitions, records := r.size(l.partitions), r.size(2_000_000)
	n := r.brock(fmt.Sprintf("BROCK_SEGMENT_BYTES=%dMiB", l.segmentMiB))
	n.fillInTurn("orders", partitions, records)
	r.sample(l.name+", sealed and active", "segments", float64(n.segments()))
	// A restart leaves no sealing to be charged to what follows, and no store open.
	check(n.Stop(time.Minute))
	check(n.Start(r.ctx))
	check(n.Ready(r.ctx))

	record := func(work string, cpu time.Duration) {
		r.sample(l.name+work, "CPU s/GB", cpu.Seconds()/(float64(records)/recordsInGB))
	}
	archive := filepath.Join(r.bed.Dir, "backup")
	record(spreadReplay, n.cpuOf(func() { n.replayEach("orders", partitions, records/partitions) }))
	record(spreadBackup, n.cpuOf(func() { n.backUp(archive) }))
	record(spreadRestore, r.restore(archive))
}

// fillInTurn stores the same number of records in each partition of a new topic, a batch to each in turn.
func (n node) fillInTurn(topic string, partitions, records int) {
	n.create(topic, partitions)
	turn := sequence()
	steps := workers(batchProducers/2, func(int) load.Step {
		conn, body := n.dial(), bodyOf(batchRecords, keyless, load.RandomValue)
		return func() (int, error) {
			_, err := conn.Do(load.Request("POST", partitionPath(topic, int(turn())%partitions), body))
			return batchRecords, err
		}
	})
	must(load.Times(n.r.ctx, int64(records/batchRecords), steps))
	n.verify(topic, int64(records))
}

func (n node) segments() int { return len(must(os.ReadDir(filepath.Join(n.Dir, "segments")))) }

// cpuOf returns the server's CPU time while work runs.
func (n node) cpuOf(work func()) time.Duration {
	before := must(usage.CPU(n.PID()))
	work()
	return must(usage.CPU(n.PID())) - before
}

// replayEach reads one partition after another.
func (n node) replayEach(topic string, partitions, recordsInEach int) {
	conn := n.dial()
	for p := range partitions {
		for read := 0; read < recordsInEach; {
			target := fmt.Sprintf("%s?offset=%d&limit=%d", partitionPath(topic, p), read, pageRecords)
			read += must(pageAt(must(conn.Do(load.Request("GET", target, nil))), read))
		}
	}
}

func (n node) backUp(path string) {
	archive := must(n.dial().Stream(load.Request("GET", "/v1/backup", nil)))
	file := must(os.Create(path))
	_, err := io.Copy(file, archive)
	check(errors.Join(err, file.Close()))
}

// restore returns the CPU time of `brock restore`, which refuses an archive that is not whole.
func (r *run) restore(archive string) time.Duration {
	cmd := brockproc.Command([]string{r.Brock, "restore", archive, "--data-dir", filepath.Join(r.bed.Dir, "restored")})
	if said, err := cmd.CombinedOutput(); err != nil {
		check(fmt.Errorf("restore: %w: %s", err, said))
	}
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}

// segments puts every partition into every segment, which is the most that a node can have to keep track of.
func segments(r *run) {
	const memory, cpu = "Anonymous memory", "CPU when idle"
	// With its overhead, a record for each of 1,000 partitions just fills a segment.
	const valueBytes = 900
	partitions, goal := r.size(1000), r.size(4000)
	n := r.brock("BROCK_SEGMENT_BYTES=1MiB")
	n.create("orders", partitions)
	value := `"` + noise.Text(valueBytes*1000/partitions) + `"`
	inEach := func(p int) string { return fmt.Sprintf(`"partition":%d,`, p) }
	request := load.Request("POST", recordsPath("orders"), bodyOf(partitions, inEach, func(int) string { return value }))
	produce := []load.Step{n.producer(request, partitions, nil)}
	for missing := goal; missing > 0; missing = goal - n.segments() {
		must(load.Times(r.ctx, int64(missing), produce))
	}
	r.sample("Sealed and active", "segments", float64(n.segments()))

	// Twenty seconds take in two passes of the cleanup, after one that finds the segments new.
	window := time.Duration(r.size(20_000)) * time.Millisecond
	r.sleep(window / 2)
	defer r.profile("idle")()
	r.sample(cpu, "% of a core", 100*n.cpuOf(func() { r.sleep(window) }).Seconds()/window.Seconds())
	r.sample(memory, "MB", float64(must(usage.AnonymousBytes(n.PID())))/megabyte)
	r.worst(memory, report.Under, (256<<20)/megabyte)
	r.worst(cpu, report.Under, 3)
}
