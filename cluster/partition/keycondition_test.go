package partition

import (
	"errors"
	"log/slog"
	"testing"

	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/record"
)

func shareOf(key string) Share {
	data := record.Append(nil, &record.Record{Key: []byte(key)}, 0)
	return Share{Run: record.Run{Count: 1, Data: data}, SizeBytes: int64(len(key))}
}

// A sighting of the key "k" goes out of date only by what happens to that key, even before it is applied.
func TestSightingGoesOutOfDate(t *testing.T) {
	e, err := engine.Open(engine.Options{Dir: t.TempDir(), MinFreeBytes: 1 << 60, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = e.Close() })
	stored := e.Create(engine.State{Kind: engine.Indexed, Applied: 2})
	write := func(key string) Command { return &Append{Share: shareOf(key), ExpectedOffset: NoOffset} }
	erase := func(key string) Command { return &Erase{Key: engine.HashOf([]byte(key))} }
	forgotten := []Command{erase("k")}
	for range maxRememberedErasures {
		forgotten = append(forgotten, erase("other"))
	}

	for name, c := range map[string]struct {
		seenAt  engine.Index
		between []Command
		want    error
	}{
		"other keys":            {2, []Command{write("other"), erase("other")}, nil},
		"a record":              {2, []Command{write("k"), write("other")}, ErrLookAgain},
		"an erasure":            {2, []Command{erase("k"), erase("other")}, ErrLookAgain},
		"a forgotten erasure":   {2, forgotten, ErrLookAgain},
		"an earlier leadership": {1, nil, ErrLookAgain},
	} {
		l := NewLeader(stored, func() string { return "t/0" })
		for _, command := range c.between {
			if _, err := l.Decide(command, &Result{}, 1); err != nil {
				t.Fatal(err)
			}
		}
		condition := &KeyCondition{Key: []byte("k"), Expected: 7, Seen: KeySighting{Offset: 7, Applied: c.seenAt}}
		_, err := l.Decide(&Append{Share: shareOf("k"), ExpectedOffset: NoOffset, Key: condition}, &Result{}, 1)
		if !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}
