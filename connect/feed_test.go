package connect_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	brock "github.com/brocklog/brock/clients/go"
	"github.com/brocklog/brock/connect"
	"github.com/brocklog/brock/connect/internal/feed"
)

func TestAFeedMergesPartitionsWhileTheyAreWritten(t *testing.T) {
	const partitions, backlog, total = 4, 12_000, 12_300
	l := newLab(t)
	l.createTopic("t", brock.TopicSettings{Partitions: new(partitions)})
	random := rand.New(rand.NewPCG(4, 4))
	records := make([]brock.RecordInput, total)
	for i := range records {
		// Partition 0 has more than one fetch takes, and the others less.
		records[i] = brock.RecordInput{Value: fmt.Appendf(nil, `"%05d"`, i), Partition: new(max(0, random.IntN(2*partitions)-partitions))}
	}
	_, err := l.client.Produce(t.Context(), "t", records[:backlog]...)
	check(t, err)

	open := func(from feed.Place) *feed.Feed {
		f, err := feed.Open(t.Context(), &connect.Job{Client: l.client}, "t", from, feed.Options{Order: func(r *brock.Record) string { return string(r.Value) }})
		check(t, err)
		return f
	}
	f := open(feed.Place{})
	produced := make(chan error, 1)
	for next, writing := 0, false; next < total; {
		if next == backlog && !writing {
			writing = true
			go func() {
				var err error
				for i := backlog; i < total && err == nil; i++ {
					_, err = l.client.Produce(t.Context(), "t", records[i])
				}
				produced <- err
			}()
		}
		read, err := f.Read(t.Context(), time.Second)
		check(t, err)
		// Sometimes only half is handled, and a new feed goes on from there.
		if random.IntN(4) == 0 {
			f = open(f.PlaceBefore(read[len(read)/2:]))
			read = read[:len(read)/2]
		}
		for _, record := range read {
			equal(t, string(record.Value), string(records[next].Value))
			next++
		}
	}
	check(t, <-produced)
}
