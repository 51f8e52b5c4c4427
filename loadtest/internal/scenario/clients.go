package scenario

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	brock "github.com/brocklog/brock/clients/go"
	"github.com/brocklog/brock/loadtest/internal/brockproc"
	"github.com/brocklog/brock/loadtest/internal/load"
	"github.com/brocklog/brock/loadtest/internal/report"
	"github.com/brocklog/brock/loadtest/internal/usage"
)

func sdk(r *run) {
	const (
		raw        = "Brock, 16 raw producers of 100 records"
		ordered    = "Brock, one Go producer with default options"
		concurrent = "Brock, one Go producer with `Concurrency: 16`"
	)
	r.contest(
		brockProducers(raw, batchProducers, batchRecords),
		contender{ordered, func(r *run) rig { return sdkRig(r, brock.ProducerOptions{}) }},
		contender{concurrent, func(r *run) rig { return sdkRig(r, brock.ProducerOptions{Concurrency: batchProducers}) }},
	)
	r.compare("One request at a time, against raw batches", ordered, report.AtLeast, 0.8, raw)
	r.compare("16 requests at a time, against raw batches", concurrent, report.AtLeast, 0.8, raw)
}

// sdkRig sends records one by one. A step ends with a flush, so only durable records are counted.
func sdkRig(r *run, options brock.ProducerOptions) rig {
	n := r.brock()
	n.create("orders", 1)
	producer := must(brock.New(brock.Config{URLs: []string{n.URL()}})).Producer("orders", options)
	values := workers(batchProducers*batchRecords, func(i int) []byte { return []byte(load.Value(i)) })
	size := r.size(100_000)
	step := func() (int, error) {
		for i := range size {
			if err := producer.Send(r.ctx, brock.RecordInput{Value: values[i%len(values)]}); err != nil {
				return 0, err
			}
		}
		return size, producer.Flush(r.ctx)
	}
	// The producer fills one batch while it sends another, so it gets the threads that it has in a real program.
	threads := runtime.GOMAXPROCS(runtime.NumCPU())
	return rig{[]load.Step{step}, func(records int64) {
		runtime.GOMAXPROCS(threads)
		check(producer.Close(r.ctx))
		n.verify("orders", records)
	}}
}

func csv(r *run) {
	const memory = "Peak resident memory of `brock produce`"
	path, log := filepath.Join(r.bed.Dir, "orders.csv"), filepath.Join(r.bed.Dir, "produce.log")
	rows := must(writeCSV(path, r.size(gigabyte)))
	n := r.brock()
	n.create("orders", 6)

	defer r.profile("load")()
	began := time.Now()
	client := must(brockproc.Start(log, []string{r.Brock, "produce", "orders", path, "--key-field", "customer_id", "--url", n.URL()}))
	defer client.Kill()
	peak := usage.Peak(r.ctx, 20*time.Millisecond, func() (int64, error) { return usage.ResidentBytes(client.PID()) })
	select {
	case <-client.Done():
	case <-r.ctx.Done():
		check(r.ctx.Err())
	}
	took := time.Since(began)
	if err := client.Wait(); err != nil {
		check(fmt.Errorf("brock produce: %w\n%s", err, must(os.ReadFile(log))))
	}
	n.verify("orders", rows)
	rate := r.sample("`brock produce --key-field`, 200-byte rows of 8 columns, 6 partitions", "rows/s", float64(rows)/took.Seconds())
	r.Expect("Rate", rate.Median(), report.AtLeast, 150_000, "rows/s")
	r.sample(memory, "MB", float64(must(peak()))/megabyte)
	r.worst(memory, report.Under, 200)
}

// writeCSV writes and syncs a file of about size bytes.
func writeCSV(path string, size int) (rows int64, err error) {
	file, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	out, random := bufio.NewWriterSize(file, 1<<20), rand.New(rand.NewPCG(1, 1))
	note := `"Ring twice, then ` + strings.Repeat("wait ", 20) + `"`
	written, err := fmt.Fprintln(out, "order_id,customer_id,placed_at,total,currency,sku,quantity,note")
	for ; written < size && err == nil; rows++ {
		var n int
		n, err = fmt.Fprintf(out, "%016x,c-%06d,2026-03-04T10:00:00.000Z,%d.90,EUR,sku-%016x,%d,%s\n",
			random.Uint64(), random.IntN(1e6), 10+random.IntN(90), random.Uint64(), 1+random.IntN(9), note)
		written += n
	}
	if err := out.Flush(); err != nil {
		return 0, err
	}
	return rows, file.Sync()
}
