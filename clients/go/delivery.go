package brock

import (
	"context"
	"slices"
	"sync"
	"time"
)

// maxCheckInInterval is the longest time between two check-ins of a member that is working.
const maxCheckInInterval = 2 * time.Second

// delivery is one poll's records on their way through the program. While the program works, a
// goroutine checks in with the group: it commits what is handled, and sends a heartbeat.
//
// Counted from the first record, committed <= handled <= given <= len(Records).
type delivery struct {
	*PollResult
	client     *Client
	group      string
	opts       *ConsumerOptions
	receivedAt time.Time

	// Only the consumer's goroutine uses these two.
	given        int
	stopCheckIns context.CancelFunc

	mu                 sync.Mutex
	handled, committed int
	// progressAt is when a record was last handled.
	progressAt time.Time
	// confirmedAt is when the group last took a heartbeat. It is zero if a check-in is due at once.
	confirmedAt time.Time
	// ownedAt is when the member was last assigned the partitions of all unhandled records.
	ownedAt time.Time
	// lastMoving is the index of the last record whose partition is moving to another member, or -1.
	lastMoving int
	// declined says that the unhandled records are to be polled again.
	declined bool
	// lost is the refusal that voided the poll's cursor.
	lost error
}

func (c *Consumer) deliver(poll *PollResult) *delivery {
	now := time.Now()
	d := &delivery{
		PollResult: poll, client: c.client, group: c.group, opts: &c.opts, stopCheckIns: func() {},
		receivedAt: now, progressAt: now, confirmedAt: now, ownedAt: now, lastMoving: -1,
	}
	d.startCheckIns()
	return d
}

// step is what a consumer must do before it gives the program more.
type step int

const (
	stepGive    step = iota // give the next record
	stepPoll                // all are handled
	stepCheckIn             // commit and ask the group first
	stepRewind              // drop the unhandled records; all others are committed
	stepLose                // drop the poll, and report the loss
)

// nextStep also returns the cause of a loss.
func (d *delivery) nextStep() (step, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	moving := d.handled <= d.lastMoving
	switch {
	case d.lost != nil:
		return stepLose, d.lost
	case d.handled == len(d.Records):
		return stepPoll, nil
	case time.Since(d.confirmedAt) > 2*d.interval():
		// The group may have dropped this member unnoticed, and given its records to another.
		return stepCheckIn, nil
	case d.declined:
		return stepRewind, nil
	case !moving:
		return stepGive, nil
	case d.opts.ManualCommit && time.Since(d.ownedAt) < d.opts.ProcessingTimeout:
		// The group waits that long for the program to finish and commit.
		return stepGive, nil
	case d.opts.ManualCommit:
		return stepLose, clientError(ErrFenced, nil, "a partition has moved to another member, since it was not committed within ProcessingTimeout")
	case d.committed < d.handled:
		return stepCheckIn, nil
	default:
		return stepRewind, nil
	}
}

func (d *delivery) interval() time.Duration {
	return min(d.opts.SessionTimeout/3, maxCheckInInterval)
}

// startCheckIns checks in in the background, until stopCheckIns is called, the cursor is void, or the program is stuck.
func (d *delivery) startCheckIns() {
	d.stopCheckIns()
	ctx, cancel := context.WithCancel(context.Background())
	d.stopCheckIns = cancel
	go func() {
		for {
			sleep(ctx, d.interval())
			if ctx.Err() != nil || !d.worthKeeping() {
				return
			}
			// A failure that lasts makes the next check-in overdue, and the consumer then meets it itself.
			_ = d.checkIn(ctx)
		}
	}()
}

// worthKeeping reports whether heartbeats should go on. If not, the consumer has to check in before the next record.
func (d *delivery) worthKeeping() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.lost == nil && time.Since(d.progressAt) < d.opts.ProcessingTimeout {
		return true
	}
	d.confirmedAt = time.Time{}
	return false
}

// checkIn commits the handled records and sends a heartbeat. A loss is no error here: nextStep reports it.
func (d *delivery) checkIn(ctx context.Context) error {
	var assignment []TopicPartition
	var err error
	if !d.opts.ManualCommit {
		err = d.commitPart(ctx)
	}
	if err == nil {
		assignment, err = d.client.Heartbeat(ctx, d.group, d.opts.Member, d.Cursor)
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	if voidsCursor(err) {
		d.lost = err
		return nil
	}
	if err != nil {
		return err
	}
	d.confirmedAt = time.Now()
	d.lastMoving = lastOutside(d.Records, assignment)
	if d.lastMoving < d.handled {
		d.ownedAt = d.confirmedAt
	}
	return nil
}

// commitPart commits the handled records by their offsets.
func (d *delivery) commitPart(ctx context.Context) error {
	handled, committed := d.counts()
	if handled == committed {
		return nil
	}
	request := CommitRequest{Cursor: &d.Cursor, Offsets: offsetsAfter(d.Records[committed:handled])}
	if _, err := d.client.Commit(ctx, d.group, request); err != nil {
		return err
	}
	d.markCommitted(handled)
	return nil
}

func (d *delivery) counts() (handled, committed int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.handled, d.committed
}

// markHandled counts every record given so far as handled.
func (d *delivery) markHandled() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.handled = d.given
	d.progressAt = time.Now()
}

func (d *delivery) markCommitted(count int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.handled = max(d.handled, count)
	d.committed = max(d.committed, count)
}

// decline has the records polled again. A check-in comes first, because a poll
// without a cursor would take the member's name back from a process that has replaced it.
func (d *delivery) decline() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.declined = true
	d.confirmedAt = time.Time{}
}

// lastOutside returns the index of the last record that is in none of the partitions, or -1.
func lastOutside(records []Record, partitions []TopicPartition) int {
	inside := make(map[TopicPartition]bool, len(partitions))
	for _, p := range partitions {
		inside[p] = true
	}
	for i, r := range slices.Backward(records) {
		if !inside[TopicPartition{Topic: r.Topic, Partition: r.Partition}] {
			return i
		}
	}
	return -1
}

func offsetsAfter(records []Record) []CommittedOffset {
	var offsets []CommittedOffset
	seen := map[TopicPartition]bool{}
	for _, r := range slices.Backward(records) {
		p := TopicPartition{Topic: r.Topic, Partition: r.Partition}
		if !seen[p] {
			seen[p] = true
			offsets = append(offsets, CommittedOffset{Topic: r.Topic, Partition: r.Partition, Offset: r.Offset + 1})
		}
	}
	return offsets
}
