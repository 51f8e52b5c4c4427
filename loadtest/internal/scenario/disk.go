package scenario

import (
	"errors"
	"os/exec"
	"time"

	"github.com/brocklog/brock/loadtest/internal/load"
	"github.com/brocklog/brock/loadtest/internal/report"
	"github.com/brocklog/brock/loadtest/internal/usage"
)

// segmentMB is the default of --segment-bytes.
const segmentMB = (128 << 20) / megabyte

// eagerCleanup is for scenarios that measure what cleanup does, and not how soon it starts.
const eagerCleanup = "BROCK_CLEANUP_INTERVAL=1s"

func (n node) diskMB() float64 { return float64(must(usage.AllocatedBytes(n.Dir))) / megabyte }

// amplification reads the device's counter, which includes the file system's journal and any other writer.
func amplification(r *run) {
	const device, held = "Bytes written to the device, for each byte of values", "Disk held, for each byte of values"
	const sealed = "Disk held once sealed, for each byte of values"
	records := r.size(recordsInGB / 2)
	n := r.brock()
	deviceBefore, processBefore := must(usage.DeviceWrittenBytes(n.Dir)), must(usage.WrittenBytes(n.PID()))
	n.fill("orders", records)
	produced := float64(records * load.ValueBytes)
	r.sample(device, "×", float64(must(usage.DeviceWrittenBytes(n.Dir))-deviceBefore)/produced)
	r.sample("The same, as charged to the process", "×", float64(must(usage.WrittenBytes(n.PID()))-processBefore)/produced)
	r.sample(held, "×", n.diskMB()*megabyte/produced)
	// A stop seals the active segment, which until then is in the journal too.
	check(n.Stop(time.Minute))
	r.sample(sealed, "×", n.diskMB()*megabyte/produced)
	r.worst(sealed, report.AtMost, 0.55)
	r.worst(device, report.AtMost, 2.5)
}

func reclaim(r *run) {
	const emptyMB, patience = 32, 40 * time.Second
	cases := []struct {
		label, method, body string
		node
		took time.Duration
	}{
		{label: "Topic deleted", method: "DELETE"},
		{label: "Topic expired", method: "PATCH", body: `{"retention_time":"1s"}`},
	}
	for i := range cases {
		c := &cases[i]
		c.node = r.brock()
		c.fill("orders", max(r.size(recordsInGB), 5*emptyMB*megabyte/load.ValueBytes))
		r.sample(c.label+", disk before", "MB", c.diskMB())
	}
	began := time.Now()
	for _, c := range cases {
		c.call(c.method, "/v1/topics/orders", c.body, nil)
	}
	// A directory that never shrinks is a missed target, and the figures then show the size that it kept.
	_ = r.await(patience, func() (err error) {
		for i := range cases {
			if c := &cases[i]; c.took == 0 && c.diskMB() < emptyMB {
				c.took = time.Since(began)
			} else if c.took == 0 {
				err = errors.New("not yet")
			}
		}
		return err
	})
	for _, c := range cases {
		if c.took == 0 {
			c.took = patience
		}
		after, took := c.label+", disk afterwards", c.label+", time until then"
		r.sample(after, "MB", c.diskMB())
		r.sample(took, "s", c.took.Seconds())
		r.worst(after, report.Under, emptyMB)
		r.worst(took, report.AtMost, 30)
	}
}

// erase deletes records that share their segment with live ones, and searches the files until they are gone. A small
// segment is rewritten at once; the wait for a full one is too long to time here.
func erase(r *run) {
	const secret, took = "to-be-forgotten", "Time until no file holds them"
	n := r.brock()
	n.create("people", 1)
	n.call("POST", recordsPath("people"), `{"value":"`+secret+`"}`, nil)
	n.call("POST", recordsPath("people"), `{"value":"kept"}`, nil)
	if !n.filesHold(secret) {
		check(errors.New("the search cannot see a record that is stored"))
	}
	n.call("DELETE", partitionPath("people", 0)+"?before=1", "", nil)
	began := time.Now()
	check(r.await(time.Minute, func() error {
		if r.sleep(250 * time.Millisecond); n.filesHold(secret) {
			return errors.New("a deleted record is still on disk")
		}
		return nil
	}))
	r.sample(took, "s", time.Since(began).Seconds())
	r.Expect("Within three passes of the cleanup", r.Figure(took).Max(), report.AtMost, 30, "s")
	n.call("GET", partitionPath("people", 0)+"/1", "", nil)
}

// filesHold errs towards yes: grep's status is 1 only if it read every file and found nothing.
func (n node) filesHold(text string) bool {
	var exit *exec.ExitError
	err := exec.CommandContext(n.r.ctx, "grep", "-rqF", "--exclude=ballast", text, n.Dir).Run()
	return !errors.As(err, &exit) || exit.ExitCode() != 1
}

func expired(r *run) {
	const fresh, aged, live = "Brock, fresh store", "Brock, after expiry", 10_000
	gone := r.size(1_000_000)
	old, young := r.brock(eagerCleanup), r.brock(eagerCleanup)
	old.fill("orders", gone)
	old.call("PATCH", "/v1/topics/orders", `{"retention_time":"1s"}`, nil)
	check(r.await(30*time.Second, func() error {
		return sameCount("expired", old.describe("orders").Partitions[0].Start, int64(gone))
	}))
	old.call("PATCH", "/v1/topics/orders", `{"retention_time":"7d"}`, nil)
	must(load.Times(r.ctx, live/batchRecords, old.producers("orders", batchProducers, batchRecords)))
	young.fill("orders", live)

	fromEarliest := func(n node, start int) func(*run) rig {
		conn, request := n.dial(), load.Request("GET", partitionPath("orders", 0)+"?from=earliest&limit=10", nil)
		step := func() (int, error) {
			answer, err := conn.Do(request)
			if err != nil {
				return 0, err
			}
			return pageAt(answer, start)
		}
		return func(*run) rig { return rig{steps: []load.Step{step}} }
	}
	r.contest(contender{fresh, fromEarliest(young, 0)}, contender{aged, fromEarliest(old, gone)})
	r.compare("After expiry against a fresh store", aged, report.AtLeast, 0.9, fresh)
}
