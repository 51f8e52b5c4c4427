package skew

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/brocklog/brock/cluster/meta"
)

// Cause names why a topic is uneven.
type Cause string

// The causes. They are part of the API.
const (
	CauseNone              Cause = "none"
	CauseHotKey            Cause = "hot_key"
	CauseFewKeys           Cause = "few_keys"
	CauseExplicitPartition Cause = "explicit_partition"
	CauseAddedPartitions   Cause = "added_partitions"
)

const maxHotKeys = 10

// Report says which partition is hot, which keys make it so, and what to do.
// Skew describes all that the topic holds; the rest describes its newest records,
// so a cause is found before the depths show it.
type Report struct {
	Skew
	Partitions   []PartitionLoad
	HotKeys      []HotKey
	DistinctKeys int64
	KeylessShare float64
	Cause        Cause
	Advice       string
}

// PartitionLoad is one partition's depth, and its rate from the start of the sample until now.
type PartitionLoad struct {
	Partition        int
	Depth            int64
	RecordsPerSecond float64
}

// HotKey is a key's share of the topic's newest records, and where most of them went.
type HotKey struct {
	Key       []byte
	KeyBinary bool
	Partition int
	Share     float64
}

// topicSample is all that the analysis knows. Its slices have an entry for each partition.
type topicSample struct {
	topic  *meta.Topic
	depths []int64
	// recent counts the records stored in the last windowMs. tallies describe some of them.
	recent   []int64
	windowMs int64
	tallies  []keyTally
	// predatesGrowth says that the records were placed among fewer partitions than there are now.
	predatesGrowth bool
}

// keyTally counts the records read from one partition.
type keyTally struct {
	records, keyless int64
	keys             map[string]*keyCount
}

type keyCount struct {
	records int64
	binary  bool
}

// traffic is a sample as shares of the topic's recent records.
type traffic struct {
	sampled int64
	// shares is each partition's whole share. keyless and misplaced are the parts
	// of it with no key, and with a key that hashes to another partition.
	shares, keyless, misplaced []float64
	keylessShare               float64
	// keys is sorted by falling share.
	keys            []HotKey
	seenOnce, twice int64
}

func (s *topicSample) report() Report {
	t := s.traffic()
	r := Report{
		Skew:         Of(s.depths),
		Partitions:   make([]PartitionLoad, len(s.depths)),
		HotKeys:      make([]HotKey, min(len(t.keys), maxHotKeys)),
		DistinctKeys: t.distinctKeys(sumCounts(s.depths)),
		KeylessShare: roundTo(t.keylessShare, 4),
	}
	for p, depth := range s.depths {
		rate := float64(s.recent[p]) * 1000 / float64(max(s.windowMs, 1))
		r.Partitions[p] = PartitionLoad{p, depth, roundTo(rate, 2)}
	}
	for i := range r.HotKeys {
		r.HotKeys[i] = t.keys[i]
		r.HotKeys[i].Share = roundTo(t.keys[i].Share, 4)
	}
	if hot, ok := t.hotPartition(); ok && !s.predatesGrowth {
		r.Cause, r.Advice = t.explain(hot)
		r.HotPartition = cmp.Or(r.HotPartition, &hot)
	} else {
		r.Cause, r.Advice = s.explainDepths(r.Skew, t.sampled)
	}
	return r
}

func (s *topicSample) traffic() traffic {
	n := len(s.depths)
	t := traffic{shares: make([]float64, n), keyless: make([]float64, n), misplaced: make([]float64, n)}
	type total struct {
		HotKey
		records int64
		largest float64
	}
	totals := map[string]*total{}
	recent := float64(sumCounts(s.recent))
	for p, tally := range s.tallies {
		if tally.records == 0 {
			continue
		}
		t.sampled += tally.records
		t.shares[p] = float64(s.recent[p]) / recent
		weight := t.shares[p] / float64(tally.records)
		t.keyless[p] = weight * float64(tally.keyless)
		t.keylessShare += t.keyless[p]
		for key, count := range tally.keys {
			k := totals[key]
			if k == nil {
				k = &total{HotKey: HotKey{Key: []byte(key), KeyBinary: count.binary}}
				totals[key] = k
			}
			share := weight * float64(count.records)
			k.Share += share
			k.records += count.records
			if share > k.largest {
				k.largest, k.Partition = share, p
			}
			if s.topic.Partitioner.Partition(k.Key, n) != p {
				t.misplaced[p] += share
			}
		}
	}
	for _, k := range totals {
		t.keys = append(t.keys, k.HotKey)
		switch k.records {
		case 1:
			t.seenOnce++
		case 2:
			t.twice++
		}
	}
	slices.SortFunc(t.keys, func(a, b HotKey) int {
		return cmp.Or(cmp.Compare(b.Share, a.Share), bytes.Compare(a.Key, b.Key))
	})
	return t
}

// distinctKeys is the bias-corrected Chao1 estimate, which infers unseen keys
// from rare ones. It is exact when the sample is the whole topic.
func (t *traffic) distinctKeys(depth int64) int64 {
	unseen := t.seenOnce * (t.seenOnce - 1) / (2 * (t.twice + 1))
	unread := float64(depth-t.sampled) * (1 - t.keylessShare)
	return int64(len(t.keys)) + max(0, min(unseen, int64(unread)))
}

// hotPartition finds a partition whose share is both large and beyond chance.
func (t *traffic) hotPartition() (int, bool) {
	share := slices.Max(t.shares)
	fair := 1 / float64(len(t.shares))
	// Of two partitions neither can pass twice the average, so three quarters is hot too.
	large := share > min(hotRatio*fair, 0.75)
	records := float64(t.sampled)
	chance := records*fair + 5*math.Sqrt(records*fair*(1-fair)) + 3
	return slices.Index(t.shares, share), large && t.sampled >= minRecords && share*records > chance
}

// explain blames whatever accounts for at least half of what the hot partition takes beyond its fair share.
func (t *traffic) explain(hot int) (Cause, string) {
	n := len(t.shares)
	half := (t.shares[hot] - 1/float64(n)) / 2
	takes := fmt.Sprintf("Partition %d takes %.0f%% of new records", hot, 100*t.shares[hot])

	keyless := max(0, t.keyless[hot]-t.keylessShare/float64(n))
	first := slices.IndexFunc(t.keys, func(k HotKey) bool { return k.Partition == hot })
	if t.misplaced[hot]+keyless >= half || first < 0 {
		return CauseExplicitPartition, takes + " because a producer names that partition; " +
			"leave the partition out, so that records are placed by key or spread evenly."
	}
	if top := t.keys[first]; top.Share >= half && t.dominates(top) {
		return CauseHotKey, fmt.Sprintf("%s because the key %.80q alone has %.0f%%, which more partitions cannot split; "+
			"use a finer key, such as this one joined with a customer or order id, or no key if order does not matter.",
			takes, top.Key, 100*top.Share)
	}
	carrying, carried := 0, 0.0
	for ; carrying < len(t.keys) && carried < 0.95*(1-t.keylessShare); carrying++ {
		carried += t.keys[carrying].Share
	}
	return CauseFewKeys, fmt.Sprintf("%s because only %d keys carry nearly all keyed records, too few to spread over %d partitions; "+
		"use a key with many more values, such as a customer or order id, or no key if order does not matter.", takes, carrying, n)
}

// dominates tells one key that dwarfs the others from the largest of a handful.
func (t *traffic) dominates(k HotKey) bool {
	share := k.Share / (1 - t.keylessShare)
	distinct := len(t.keys)
	return share*float64(distinct) > 2.5 || share >= 0.9 || share > 0.6 && distinct >= len(t.shares)
}

// explainDepths speaks of a topic whose new records show no hot partition.
func (s *topicSample) explainDepths(skew Skew, sampled int64) (Cause, string) {
	n := len(s.depths)
	if n == 1 {
		return CauseNone, "The topic has one partition, so it cannot be uneven."
	}
	for _, g := range slices.Backward(s.topic.Growths) {
		older, added := sumCounts(s.depths[:g.From]), sumCounts(s.depths[g.From:])
		if older >= minRecords && 2*added*int64(g.From) < older*int64(n-g.From) {
			return CauseAddedPartitions, fmt.Sprintf("The topic grew from %d to %d partitions and older records stay where they were; "+
				"do nothing, as the depths even out while new records arrive and old ones expire.", g.From, n)
		}
	}
	switch {
	case sampled < minRecords || s.predatesGrowth:
		return CauseNone, fmt.Sprintf("There are too few new records to judge by; at least %d are needed.", minRecords)
	case skew.Skewed && sampled < sumCounts(s.depths):
		return CauseNone, fmt.Sprintf("Partition %d is deep from older records, but new ones spread evenly; "+
			"wait for retention to even it out, or raise the sample to look further back.", *skew.HotPartition)
	case skew.Skewed:
		return CauseNone, fmt.Sprintf("With so few records for each partition, the depth of partition %d may be chance; "+
			"look again when there are more.", *skew.HotPartition)
	}
	return CauseNone, "No partition takes much more than its share; there is nothing to do."
}
