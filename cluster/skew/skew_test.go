package skew

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/record"
)

func TestSkewOf(t *testing.T) {
	for _, c := range []struct {
		depths []int64
		ratio  float64
		hot    int
	}{
		{[]int64{440, 420, 480, 460, 1600, 410}, 2.52, 4},
		{[]int64{900, 700, 600, 600}, 1.29, -1},
		{[]int64{99, 0, 0}, 3, -1},
		{[]int64{100, 0, 0}, 3, 0},
		{[]int64{1000, 0}, 2, -1},
		{[]int64{0, 0}, 0, -1},
		{nil, 0, -1},
	} {
		s := Of(c.depths)
		if s.Ratio != c.ratio || s.Skewed != (c.hot >= 0) || (s.HotPartition != nil) != s.Skewed || s.Skewed && *s.HotPartition != c.hot {
			t.Errorf("Of(%v) = %+v, want ratio %v and hot partition %d", c.depths, s, c.ratio, c.hot)
		}
	}
}

// skewModel is a topic whose clock the test moves.
type skewModel struct {
	topic   *meta.Topic
	logs    [][]skewModelRecord
	nowMs   int64
	random  *rand.Rand
	turn    int
	lookups atomic.Int64
}

type skewModelRecord struct {
	key []byte
	ms  int64
}

func newSkewModel(partitions int) *skewModel {
	return &skewModel{
		topic: &meta.Topic{Name: "t", Settings: meta.Settings{Partitions: partitions, Partitioner: record.Murmur2}},
		logs:  make([][]skewModelRecord, partitions), nowMs: 1e12, random: rand.New(rand.NewPCG(1, 2)),
	}
}

func (m *skewModel) put(partition int, key []byte) {
	m.logs[partition] = append(m.logs[partition], skewModelRecord{key, m.nowMs})
}

// send stores records at 1,000 a second. key returns "" for none.
func (m *skewModel) send(records int, key func(*rand.Rand) string) {
	for range records {
		m.nowMs++
		if k := key(m.random); k != "" {
			m.put(m.topic.Partitioner.Partition([]byte(k), len(m.logs)), []byte(k))
		} else {
			m.turn++
			m.put(m.turn%len(m.logs), nil)
		}
	}
}

func (m *skewModel) grow(to int) {
	m.topic.Growths = append(m.topic.Growths, meta.Growth{From: len(m.logs), AtMs: m.nowMs})
	m.logs = append(m.logs, make([][]skewModelRecord, to-len(m.logs))...)
	m.topic.Partitions = to
}

func (m *skewModel) Bounds(context.Context, []meta.Partition) (all []cluster.Bounds) {
	for _, log := range m.logs {
		all = append(all, cluster.Bounds{End: record.Offset(len(log))})
	}
	return all
}

func (m *skewModel) StoredAt(_ context.Context, p meta.Partition, offset record.Offset) (int64, error) {
	m.lookups.Add(1)
	return m.logs[p.Index][offset].ms, nil
}

func (m *skewModel) Read(_ context.Context, p meta.Partition, from, end record.Offset, _ cluster.Budget) (cluster.Slice, error) {
	run := record.Run{Base: from}
	for _, r := range m.logs[p.Index][from:end] {
		run.Data = record.Append(run.Data, &record.Record{Key: r.key}, 0)
	}
	return cluster.Slice{Runs: []record.Run{run}, Next: end}, nil
}

func (m *skewModel) report(t *testing.T) Report {
	t.Helper()
	s, err := sampleTopic(t.Context(), m, m.topic, DefaultSample, m.nowMs)
	if err != nil {
		t.Fatal(err)
	}
	return s.report()
}

func userKeys(r *rand.Rand) string { return fmt.Sprint("user-", r.IntN(5000)) }

func keysAmong(keys string) func(*rand.Rand) string {
	all := strings.Split(keys, " ")
	return func(r *rand.Rand) string { return all[r.IntN(len(all))] }
}

var countryKeys = keysAmong("US US US US US US US US US US US US US US US US DE FR GB JP")

func TestSkewCauses(t *testing.T) {
	pin := func(key func(*rand.Rand) string) func(*skewModel) {
		return func(m *skewModel) {
			for range 2000 {
				m.send(1, userKeys)
				for range 2 {
					if k := key(m.random); k != "" {
						m.put(1, []byte(k))
					} else {
						m.put(1, nil)
					}
				}
			}
		}
	}
	sending := func(records int, key func(*rand.Rand) string) func(*skewModel) {
		return func(m *skewModel) { m.send(records, key) }
	}
	for _, c := range []struct {
		name       string
		partitions int
		load       func(*skewModel)
		cause      Cause
		advice     string
	}{
		{"empty", 6, func(*skewModel) {}, CauseNone, "too few"},
		{"one partition", 1, sending(500, countryKeys), CauseNone, "one partition"},
		{"many keys", 6, sending(50_000, userKeys), CauseNone, "nothing to do"},
		{"keyless", 6, sending(5000, keysAmong("")), CauseNone, "nothing to do"},
		{"thinly spread", 256, sending(300, userKeys), CauseNone, "chance"},
		{"country", 6, sending(5000, countryKeys), CauseHotKey, `"US"`},
		{"country on twelve", 12, sending(5000, countryKeys), CauseHotKey, `"US"`},
		{"country on two", 2, sending(5000, countryKeys), CauseHotKey, `"US"`},
		{"one key", 4, sending(200, keysAmong("only")), CauseHotKey, `"only"`},
		{"one key among keyless", 6, sending(5000, keysAmong("big ")), CauseHotKey, `"big"`},
		{"status", 12, sending(5000, keysAmong("new paid sent")), CauseFewKeys, "only 3 keys"},
		{"uneven status", 12, sending(5000, keysAmong("new paid paid sent sent sent sent sent sent sent")), CauseFewKeys, "only 3 keys"},
		{"pinned with keys", 6, pin(userKeys), CauseExplicitPartition, "names that partition; leave"},
		{"one pinned keyless request", 6, func(m *skewModel) {
			for range 3000 {
				m.put(0, nil)
			}
		}, CauseExplicitPartition, "leave the partition out"},
		{"pinned without keys", 6, pin(keysAmong("")), CauseExplicitPartition, "Partition 1 "},
		{"pinned on two", 2, pin(userKeys), CauseExplicitPartition, "Partition 1 "},
		{"just grown", 2, func(m *skewModel) { m.send(5000, userKeys); m.grow(12) }, CauseAddedPartitions, "from 2 to 12"},
		{"grown, with new records", 2, func(m *skewModel) { m.send(5000, userKeys); m.grow(12); m.send(1000, userKeys) }, CauseAddedPartitions, "from 2 to 12"},
		{"grown long ago", 2, func(m *skewModel) { m.send(500, userKeys); m.grow(6); m.send(50_000, userKeys) }, CauseNone, "nothing to do"},
		{"grown in vain", 2, func(m *skewModel) { m.send(5000, countryKeys); m.grow(12); m.send(1000, countryKeys) }, CauseHotKey, `"US"`},
		{"newly hot", 6, func(m *skewModel) { m.send(200_000, userKeys); m.send(25_000, countryKeys) }, CauseHotKey, `"US"`},
		{"cured", 6, func(m *skewModel) { m.send(100_000, countryKeys); m.send(35_000, userKeys) }, CauseNone, "older records"},
		{"one large request", 6, func(m *skewModel) {
			for p := range m.logs {
				m.nowMs += 30
				for range 30_000 {
					m.put(p, nil)
				}
			}
		}, CauseNone, "nothing to do"},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := newSkewModel(c.partitions)
			c.load(m)
			if r := m.report(t); r.Cause != c.cause || !strings.Contains(r.Advice, c.advice) {
				t.Errorf("got %s: %s\nwant %s, saying %q", r.Cause, r.Advice, c.cause, c.advice)
			}
		})
	}
}

func TestSkewFigures(t *testing.T) {
	m := newSkewModel(6)
	m.send(200_000, func(r *rand.Rand) string { return []string{"big", "big", "", userKeys(r)}[r.IntN(4)] })
	r := m.report(t)
	near := func(what string, got, want float64) {
		t.Helper()
		if math.Abs(got-want) > want/20 {
			t.Errorf("%s is %v, want about %v", what, got, want)
		}
	}
	home := record.Murmur2.Partition([]byte("big"), 6)
	if top := r.HotKeys[0]; string(top.Key) != "big" || top.Partition != home || *r.HotPartition != home {
		t.Errorf("top key is %+v and the hot partition %d, want big on %d", top, *r.HotPartition, home)
	}
	near("the top key's share", r.HotKeys[0].Share, 0.5)
	near("the keyless share", r.KeylessShare, 0.25)
	near("the number of keys", float64(r.DistinctKeys), 5001)
	near("the hot partition's rate", r.Partitions[home].RecordsPerSecond, 500+500.0/6)
	if lookups := m.lookups.Load(); lookups > 6*60 {
		t.Errorf("the report looked up %d times for 6 partitions", lookups)
	}
}
