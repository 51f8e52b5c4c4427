package skew

import (
	"math"
	"slices"
)

const (
	// hotRatio is the multiple of the average above which a partition is hot.
	hotRatio = 2
	// minRecords is the fewest records from which anything is concluded.
	minRecords = 100
)

// Skew says how unevenly a topic's records lie over its partitions.
type Skew struct {
	MaxDepth int64
	// AvgDepth and Ratio are rounded to two decimals. An empty topic's Ratio is 0.
	AvgDepth, Ratio float64
	Skewed          bool
	// HotPartition is nil unless one partition stands out.
	HotPartition *int
}

// Of summarises the depths of a topic's partitions, given in partition order.
func Of(depths []int64) Skew {
	total := sumCounts(depths)
	if total == 0 {
		return Skew{}
	}
	deepest := slices.Max(depths)
	avg := float64(total) / float64(len(depths))
	ratio := float64(deepest) / avg
	s := Skew{MaxDepth: deepest, AvgDepth: roundTo(avg, 2), Ratio: roundTo(ratio, 2)}
	if s.Skewed = ratio > hotRatio && total >= minRecords; s.Skewed {
		s.HotPartition = new(slices.Index(depths, deepest))
	}
	return s
}

func sumCounts(counts []int64) (total int64) {
	for _, n := range counts {
		total += n
	}
	return total
}

func roundTo(x float64, decimals int) float64 {
	scale := math.Pow10(decimals)
	return math.Round(x*scale) / scale
}
