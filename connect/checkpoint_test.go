package connect_test

import (
	"errors"
	"fmt"
	"testing"

	brock "github.com/brocklog/brock/clients/go"
	"github.com/brocklog/brock/connect/internal/checkpoint"
)

func (l *lab) claim() (log *checkpoint.Log, position int) {
	l.Helper()
	log, err := checkpoint.Open(l.Context(), l.client, "state")
	check(l.T, err)
	check(l.T, log.Claim(l.Context()))
	_, err = log.Read(l.Context(), "position", &position)
	check(l.T, err)
	return log, position
}

func (l *lab) step(log *checkpoint.Log, n int) error {
	output := []brock.TopicRecords{{Topic: "out", Records: []brock.RecordInput{{Value: fmt.Append(nil, n)}}}}
	return log.Write(l.Context(), output, checkpoint.Entry{Key: "position", Value: n})
}

func TestACheckpointedWriteIsStoredOnce(t *testing.T) {
	l := newLab(t)
	l.createTopic("out", brock.TopicSettings{})
	log, _ := l.claim()

	// The repeat has another idempotency key, which is all that the server sees once the dedupe window has passed.
	repeat := *log
	check(t, l.step(log, 1))
	check(t, l.step(log, 2))
	equal(t, errors.Is(l.step(&repeat, 1), brock.ErrAlreadyCommitted), true)

	successor, position := l.claim()
	equal(t, position, 2)
	equal(t, errors.Is(l.step(log, 3), brock.ErrMemberReplaced), true)
	check(t, l.step(successor, 3))

	// A reset group makes a write fail, and must not make it look stored.
	for n, to := range []string{"latest", "earliest"} {
		_, err := l.client.ResetGroup(t.Context(), "state", brock.ResetRequest{Topic: new("state"), To: &to})
		check(t, err)
		equal(t, l.step(successor, 4+n) == nil, false)
		successor, position = l.claim()
		equal(t, position, 3+n)
		check(t, l.step(successor, 4+n))
	}
	var values string
	for _, record := range l.records("out") {
		values += string(record.Value)
	}
	equal(t, values, "12345")
}

func TestAPositionIsNotKeptWhereItCouldExpire(t *testing.T) {
	l := newLab(t)
	l.createTopic("state", brock.TopicSettings{Compact: new(true), RetentionTime: new("7d")})
	_, err := checkpoint.Open(t.Context(), l.client, "state")
	contains(t, fmt.Sprint(err), "no limit on retention")
}
