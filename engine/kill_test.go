package engine

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/brocklog/brock/internal/record"
)

const childDirVariable = "BROCK_ENGINE_TEST_CHILD"

// childTest lets the child use a rig. A failure ends it, which the parent notices.
type childTest struct{ testing.TB }

func (childTest) Helper()           {}
func (childTest) Cleanup(func())    {}
func (childTest) Fatal(args ...any) { panic(fmt.Sprint(args...)) }

// runChild writes to a log that is kept and one that is trimmed, beside the
// compactor, and prints each end once it is committed. It stops by itself if nobody kills it.
func runChild(dir string) {
	fmt.Println("starting")
	r := openRig(childTest{}, testOptions(dir))
	r.catchUp()
	for name := range uint64(2) {
		if r.log(name) == nil {
			r.create(name, Plain)
		}
	}
	kept, trimmed := r.log(0), r.log(1)
	go func() {
		for c := r.cleaning(); ; time.Sleep(5 * time.Millisecond) {
			check(r.t, r.Clean(context.Background(), c))
		}
	}()
	for began := time.Now(); time.Since(began) < 20*time.Second; {
		r.fill(kept, 1, 2, 10+rand.IntN(800))
		r.fill(trimmed, 1, 5, 10_000)
		fmt.Println(kept.State().End, trimmed.State().End)
		r.propose(trimmed, EncodeTrim(max(0, trimmed.State().End-52)))
	}
	os.Exit(1)
}

// killChild kills a child that long after it has printed its nth line, and returns the ends that it printed last.
func killChild(t *testing.T, dir string, lines int, delay time.Duration) (ends [2]record.Offset) {
	child := exec.Command(os.Args[0])
	child.Env = append(os.Environ(), childDirVariable+"="+dir)
	var stderr bytes.Buffer
	child.Stderr = &stderr
	out := bufio.NewScanner(must(child.StdoutPipe()))
	check(t, child.Start())
	for n := 1; out.Scan(); n++ {
		if n == lines {
			time.AfterFunc(delay, func() { _ = child.Process.Kill() })
		}
		_, _ = fmt.Sscan(out.Text(), &ends[0], &ends[1]) // the first line has none
	}
	if _ = child.Wait(); child.ProcessState.Exited() {
		t.Fatalf("the child ended by itself: %s", &stderr)
	}
	return ends
}

func TestKillAtRandomMoments(t *testing.T) {
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			rng, dir := rand.New(rand.NewPCG(seed, 1)), t.TempDir()
			var committed [2]record.Offset
			for range 4 {
				// The first kill falls in the start, the second in the writing, the third in the recovery from that.
				for _, lines := range []int{1, 2 + rng.IntN(60), 1} {
					ends := killChild(t, dir, lines, time.Duration(rng.IntN(20_000))*time.Microsecond)
					committed = [2]record.Offset{max(committed[0], ends[0]), max(committed[1], ends[1])}
				}
				r := openRig(t, testOptions(dir))
				r.catchUp()
				for name, least := range committed {
					start, end := r.log(uint64(name)).Bounds()
					if end < least || start > max(0, end-52) || name == 0 && start > 0 {
						t.Fatalf("log %d spans [%d, %d), but %d was committed", name, start, end, least)
					}
					wantNumbered(t, r.log(uint64(name)), start, end)
				}
				r.wantSound()
				r.close()
			}
		})
	}
}
