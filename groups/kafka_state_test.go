package groups

import (
	"bytes"
	"errors"
	"testing"
	"time"

	"github.com/brocklog/brock/groups/classic"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

var kafkaOrders = topicRef{"T1", "orders", 3}

func generationOf(number int32, members ...string) classic.Generation {
	g := classic.Generation{Number: number, ProtocolType: "consumer", Protocol: "range"}
	for _, id := range members {
		g.Leader = id
		g.Members = append(g.Members, classic.Member{
			ID: id, InstanceID: "i-" + id, ClientID: "app", ClientHost: "/10.0.0.1", SessionTimeout: time.Minute, RebalanceTimeout: time.Hour,
			Protocols: []classic.Protocol{{Name: "range", Metadata: []byte{0, 1}}}, Assignment: []byte{2, 3},
		})
	}
	return g
}

// kafkaSampleLog goes on from sampleLog with every kind of entry of format 2.
func kafkaSampleLog() [][]byte {
	entries := sampleLog()
	for _, cmd := range []command{
		&saveGeneration{"a b/c", generationOf(4, "m1", "m2")},
		&kafkaCommit{"a b/c", 4, []position{{kafkaOrders, 0, 7, "note"}, {kafkaOrders, 1, 8, ""}, {kafkaOrders, 2, 9, ""}}, nil},
		&kafkaCommit{"a b/c", 4, []position{{kafkaOrders, 0, 5, "back"}}, []partitionID{{"T1", 1}}},
		&removeCommits{"a b/c", []partitionID{{"T1", 2}}},
		&kafkaCommit{"old", -1, []position{{kafkaOrders, 0, 1, ""}}, nil},
		&expireGroup{"old", 50_000},
		&noteOffsets{[]offsetNote{{15, partitionID{"T2", 0}, 41}}},
	} {
		entries = append(entries, encodeEntry(cmd, 50_000))
	}
	return withTransactions(entries)
}

func TestKafkaFormatStaysReadable(t *testing.T) {
	s := readFormatSample(t, kafkaFormat, kafkaSampleLog())
	g := s.groups["a b/c"]
	if p := g.partition("T1", 0); p.offset != 5 || p.metadata != "back" || g.partition("T1", 1).committed || s.groups["old"] != nil {
		t.Errorf("orders/0 is %+v", p)
	}
	if m := g.generation().Members[1]; m.InstanceID != "i-m2" || !bytes.Equal(m.Assignment, []byte{2, 3}) {
		t.Errorf("the second member is %+v", m)
	}
	if replayed := replay(t, kafkaSampleLog()); replayed.bytes != s.bytes {
		t.Errorf("%d bytes after replay, %d after restore", replayed.bytes, s.bytes)
	}
}

func TestLogWithNoKafkaGroupKeepsTheFirstFormat(t *testing.T) {
	for _, b := range append(sampleLog(), replay(t, sampleLog()).snapshot()) {
		if b[0] != firstFormat {
			t.Fatalf("%x has format %d", b, b[0])
		}
	}
}

// The leader checks these too, but another entry can come between its check and its own.
func TestEntriesThatLostARaceAreRefused(t *testing.T) {
	poll := &updateMember{group: "g", member: "w", topics: []subscribedTopic{{kafkaOrders, make([]record.Offset, 3)}}}
	at := []position{{kafkaOrders, 0, 1, ""}}
	round := &saveGeneration{"g", generationOf(2, "m")}
	for name, c := range map[string]struct {
		first, second command
		want          error
	}{
		"a poll after a round":              {round, poll, nil},
		"a reset after a round":             {round, &reset{"g", at}, nil},
		"a deletion after a round":          {round, &deleteGroup{"g"}, nil},
		"a round after a poll":              {poll, round, classic.InconsistentProtocol},
		"an older round":                    {round, &saveGeneration{"g", generationOf(1)}, classic.IllegalGeneration},
		"a commit of the round before":      {round, &kafkaCommit{"g", 1, at, nil}, classic.IllegalGeneration},
		"an outsider's commit":              {round, &kafkaCommit{"g", -1, at, nil}, classic.UnknownMember},
		"a removal in a topic that is read": {poll, &removeCommits{"g", []partitionID{{"T1", 0}}}, classic.SubscribedToTopic},
	} {
		s := replay(t, [][]byte{encodeEntry(c.first, 0)})
		before := s.snapshot()
		err := s.apply(1, 0, c.second).err
		refused := problem.Is(err, problem.GroupActive)
		if c.want != nil {
			refused = errors.Is(err, c.want)
		}
		if !refused || !bytes.Equal(before, s.snapshot()) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestOnlyKafkaGroupsExpire(t *testing.T) {
	at := []position{{kafkaOrders, 0, 1, ""}}
	round, emptied := &saveGeneration{"g", generationOf(1, "m")}, &saveGeneration{"g", generationOf(2)}
	committed := &kafkaCommit{"g", -1, at, nil}
	const never = 100 * 365 * 24 * time.Hour
	for name, c := range map[string]struct {
		log  []command
		want time.Duration
	}{
		"with members":       {[]command{round}, never},
		"with no commit":     {[]command{round, emptied}, time.Minute},
		"with a commit":      {[]command{round, emptied, committed}, 7 * 24 * time.Hour},
		"used by HTTP first": {[]command{&reset{"g", at}, round, emptied}, never},
		"used by HTTP later": {[]command{committed, &reset{"g", at}, committed}, never},
	} {
		var entries [][]byte
		for _, cmd := range c.log {
			entries = append(entries, encodeEntry(cmd, 0))
		}
		s, start := replay(t, entries), time.UnixMilli(0)
		early, next := new(leader).expiryDue(s.groups["g"], start, start.Add(never))
		if early != nil || next.Sub(start) != c.want {
			t.Errorf("%s: it goes after %v", name, next.Sub(start))
		}
		due, _ := new(leader).expiryDue(s.groups["g"], next, next)
		if due == nil {
			continue
		}
		used := replay(t, append(entries, encodeEntry(committed, 1), encodeEntry(due, 2)))
		s.apply(9, next.UnixMilli(), due)
		if c.want == never || len(s.groups) != 0 || s.bytes != 0 || len(used.groups) != 1 {
			t.Errorf("%s: %d groups and %d bytes are left, and %d if it was used meanwhile", name, len(s.groups), s.bytes, len(used.groups))
		}
	}
}

func TestSweeperDropsAnUnusedKafkaGroup(t *testing.T) {
	l := leaderOf(t, startNodes(t, 1), slotOf("g"))
	for _, generation := range []classic.Generation{generationOf(1, "m"), generationOf(2)} {
		entry := encodeEntry(&saveGeneration{"g", generation}, time.Now().Add(-kafkaGroupLifetimeUnused).UnixMilli())
		if _, err := l.log.Propose(t.Context(), entry); err != nil {
			t.Fatal(err)
		}
	}
	l.wakeSweeper()
	until(t, "the group is dropped", func() error {
		if l.groups.Load() > 0 {
			return errors.New("it is there")
		}
		return nil
	})
}
