package engine

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brocklog/brock/internal/record"
)

// Each benchmark is one long run: go test ./engine -run '^$' -bench . -benchtime 1x

const benchValueBytes = 200

func benchRig(b *testing.B) *rig {
	opts := testOptions(b.TempDir())
	opts.SegmentBytes = DefaultSegmentBytes
	return openRig(b, opts)
}

// pour commits batches of 100 records, 16 at a time as 16 producers would. It returns how long each commit took.
func (r *rig) pour(l *Log, records int, key func(record.Offset) int, each func()) (took []time.Duration) {
	batch := numbered(0, 100, benchValueBytes)
	for ; records > 0; records -= 1600 {
		s, u := l.State(), Update{Log: l}
		for i := range 16 {
			base := s.End + record.Offset(100*i)
			for j := range batch {
				batch[j].Key = fmt.Appendf(batch[j].Key[:0], "%08d", key(base+record.Offset(j)))
			}
			u.Entries = append(u.Entries, Entry{Index: s.Last + 1 + Index(i), Term: 1, Data: encodeBatch(base, r.now.UnixMilli(), batch)})
		}
		began := time.Now()
		r.commit(u)
		check(r.t, l.Apply(s.Last+16, nil))
		took = append(took, time.Since(began))
		if each != nil {
			each()
		}
	}
	return took
}

func distinct(at record.Offset) int { return int(at) }

// inBackground runs work again and again until stop is called.
func inBackground(pause time.Duration, work func()) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var done sync.WaitGroup
	done.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(pause) {
			work()
		}
	})
	return func() { cancel(); done.Wait() }
}

// compactor runs as in a server: every 10 s, and whenever a segment fills. before comes first in each pass.
func (r *rig) compactor(before func()) (stop func()) {
	last := time.Now()
	return inBackground(10*time.Millisecond, func() {
		select {
		case <-r.Rolled():
		default:
			if time.Since(last) < 10*time.Second {
				return
			}
		}
		before()
		c := r.cleaning()
		c.Now, c.Grace, last = time.Now(), 10*time.Second, time.Now()
		must(0, r.Clean(context.Background(), c))
	})
}

// procNumber returns a number from one of Linux's files about this process, or 0.
func procNumber(file, name string) (n float64) {
	text, _ := os.ReadFile("/proc/self/" + file)
	_, rest, _ := strings.Cut(string(text), "\n"+name+":")
	_, _ = fmt.Sscan(rest, &n)
	return n
}

func megabytes(bytes int64) float64 { return float64(bytes) / 1e6 }

func BenchmarkExpireOneGigabyte(b *testing.B) {
	r := benchRig(b)
	l := r.create(1, Plain)
	writtenBefore := procNumber("io", "write_bytes")
	r.pour(l, 5_000_000, distinct, nil)
	b.ReportMetric((procNumber("io", "write_bytes")-writtenBefore)/float64(l.SizeBytes()), "written/produced")
	b.ReportMetric(megabytes(r.Usage().DiskBytes), "MB-before")

	r.awaitSeal()
	_ = r.fail(os.ErrClosed) // so that the start has to recover the active segment
	r.close()
	began := time.Now()
	r.reopen()
	b.ReportMetric(time.Since(began).Seconds(), "s-to-start")

	began = time.Now()
	r.propose(r.log(1), EncodeTrim(r.log(1).State().End))
	r.clean()
	b.ReportMetric(time.Since(began).Seconds(), "s-to-clean")
	b.ReportMetric(megabytes(r.Usage().DiskBytes), "MB-after")
}

// BenchmarkCap writes 2 GB at 100 MB/s beside a slow log and a reader, with and without a cap of 500 MB.
func BenchmarkCap(b *testing.B) {
	for _, capBytes := range []int64{0, 500e6} {
		b.Run(fmt.Sprint(capBytes/1e6, "MB"), func(b *testing.B) {
			r := benchRig(b)
			l, slow := r.create(1, Plain), r.create(2, Plain)
			var writer sync.Mutex
			if capBytes > 0 {
				defer r.compactor(func() {
					writer.Lock()
					defer writer.Unlock()
					r.propose(l, EncodeTrim(l.OverflowBefore(capBytes)))
				})()
			}
			var peak int64
			stop := inBackground(20*time.Millisecond, func() {
				start, end := l.Bounds()
				_, _ = l.Read(start+record.Offset(rand.Int64N(int64(end-start)+1)), end, 1000, 1<<20) // it may have expired
				peak = max(peak, r.Usage().DiskBytes)
			})
			pace, writtenBefore := time.NewTicker(3300*time.Microsecond), procNumber("io", "write_bytes")
			writer.Lock()
			took := r.pour(l, 10_000_000, distinct, func() {
				r.fill(slow, 1, 1, benchValueBytes)
				writer.Unlock()
				<-pace.C
				writer.Lock()
			})
			writer.Unlock()
			stop()
			slices.Sort(took)
			b.ReportMetric(took[len(took)*99/100].Seconds()*1000, "ms-p99")
			b.ReportMetric(megabytes(peak), "MB-peak")
			b.ReportMetric((procNumber("io", "write_bytes")-writtenBefore)/(10_000_000*(benchValueBytes+8)), "written/produced")
		})
	}
}

func BenchmarkCompact(b *testing.B) {
	for _, c := range [][2]int{{5_000_000, 100_000}, {10_000_000, 10_000_000}} {
		writes, keys := c[0], c[1]
		b.Run(fmt.Sprint(keys, "keys"), func(b *testing.B) {
			r := benchRig(b)
			l := r.create(1, Compacted)
			var peakKB float64
			stopSampling := inBackground(20*time.Millisecond, func() { peakKB = max(peakKB, procNumber("status", "RssAnon")) })
			stop := r.compactor(func() {})
			r.pour(l, writes, func(at record.Offset) int { return int(at) * 7919 % keys }, nil)
			stop()
			r.now = time.Now()
			r.clean()
			stopSampling()
			b.ReportMetric(megabytes(int64(keys)*(benchValueBytes+8)), "MB-live")
			b.ReportMetric(megabytes(r.Usage().DiskBytes), "MB-disk")
			b.ReportMetric(peakKB/1000, "MB-peak-memory")
		})
	}
}

func BenchmarkReadEarliest(b *testing.B) {
	for _, expired := range []int{0, 1_000_000} {
		b.Run(fmt.Sprint(expired, "expired"), func(b *testing.B) {
			r := benchRig(b)
			l := r.create(1, Plain)
			r.pour(l, expired+100_000, distinct, nil)
			r.propose(l, EncodeTrim(record.Offset(expired)))
			r.clean()
			const reads = 10_000
			start, end := l.Bounds()
			began := time.Now()
			for range reads {
				must(l.Read(start, end, 100, 1<<20))
			}
			b.ReportMetric(time.Since(began).Seconds()*1e6/reads, "µs/read")
		})
	}
}
