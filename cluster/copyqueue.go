package cluster

import (
	"sync"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/replica"
)

const copyRetry = 500 * time.Millisecond

// copyQueue holds the replicas that this node must fetch whole, one for each log. It is safe for concurrent use.
type copyQueue struct {
	wake replica.Signal
	mu   sync.Mutex
	jobs map[meta.LogName]*copyJob
}

type copyJob struct {
	id        meta.ReplicaID
	notBefore time.Time
	taken     bool
}

func (q *copyQueue) add(log meta.LogName, id meta.ReplicaID) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if job := q.jobs[log]; job != nil {
		job.id = max(job.id, id)
		return
	}
	q.jobs[log] = &copyJob{id: id}
	q.wake.Raise()
}

func (q *copyQueue) has(log meta.LogName) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.jobs[log] != nil
}

// take returns the lowest log that is due, so internal logs go first, or 0. waiting says that some are not yet due.
func (q *copyQueue) take() (log meta.LogName, id meta.ReplicaID, waiting bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	now := time.Now()
	for name, job := range q.jobs {
		switch {
		case job.taken:
		case !now.After(job.notBefore):
			waiting = true
		case log == 0 || name < log:
			log, id = name, job.id
		}
	}
	if log != 0 {
		q.jobs[log].taken = true
		q.wake.Raise() // another worker may find more
	}
	return log, id, waiting
}

// finish keeps the job if the copy failed, or if a newer replica has been asked for meanwhile.
func (q *copyQueue) finish(log meta.LogName, id meta.ReplicaID, done bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	job := q.jobs[log]
	if done && job.id == id {
		delete(q.jobs, log)
		return
	}
	job.taken = false
	job.notBefore = time.Now().Add(copyRetry)
}

// copyBytesPerSecond paces all of a node's copies together, so that they leave the disk to producers.
const copyBytesPerSecond = 100 << 20

// copyPace is safe for concurrent use.
type copyPace struct {
	mu sync.Mutex
	// busyUntil is when the bytes copied so far are due at the paced rate.
	busyUntil time.Time
}

// reserve returns how long to wait before storing that many bytes.
func (p *copyPace) reserve(bytes int) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if p.busyUntil.Before(now) {
		p.busyUntil = now
	}
	wait := p.busyUntil.Sub(now)
	p.busyUntil = p.busyUntil.Add(time.Duration(bytes) * time.Second / copyBytesPerSecond)
	return wait
}
