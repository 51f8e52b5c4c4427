package cli

import (
	"fmt"

	"github.com/dustin/go-humanize"

	brock "github.com/brocklog/brock/clients/go"
)

func (p *page) topics(topics []brock.Topic) {
	if len(topics) == 0 {
		p.line("No topics. Make one with: brock topic create NAME")
		return
	}
	p.table("TOPIC,PARTITIONS,REPLICAS,RECORDS,SIZE,RETENTION,SKEW", each(topics, func(t brock.Topic) row {
		skew := "-"
		if t.Skew.Skewed {
			skew = fmt.Sprintf("%.2f, partition %v is hot", t.Skew.Ratio, orDash(t.Skew.HotPartition))
		}
		return row{t.Name, t.Partitions, t.ReplicationFactor, humanize.Comma(t.MessageCount), size(t.SizeBytes), retention(&t), skew}
	}))
}

func retention(t *brock.Topic) string {
	text := t.RetentionTime
	if t.RetentionBytes >= 0 {
		text += ", up to " + size(t.RetentionBytes) + " a partition"
	}
	if t.Compact {
		text += ", compacted"
	}
	return text
}

func (p *page) topicSettings(t *brock.Topic) {
	rows := []row{
		{"Topic", t.Name},
		{"Records", humanize.Comma(t.MessageCount) + " (" + size(t.SizeBytes) + ")"},
		{"Partitions", fmt.Sprintf("%d (%s)", t.Partitions, t.Partitioner)},
		{"Replicas", t.ReplicationFactor},
		{"Retention", retention(t)},
		{"Dedupe window", t.DedupeWindow},
		{"Largest record", size(t.MaxRecordBytes)},
	}
	if t.Compact {
		rows = append(rows, row{"Tombstones kept", t.TombstoneRetention})
	}
	if t.IndexKeys {
		rows = append(rows, row{"Keys", "indexed"})
	}
	if t.Schema != nil {
		rows = append(rows, row{"Schema", size(int64(len(*t.Schema))) + "; --json shows it"})
	}
	p.table("", rows)
}

func (p *page) partitions(t *brock.Topic) {
	p.table("PARTITION,LEADER,IN SYNC,START,END,SIZE,DEPTH,", each(t.PartitionStates, func(s brock.PartitionState) row {
		bar := depthBar(s.MessageCount, t.Skew.MaxDepth)
		if hot := t.Skew.HotPartition; t.Skew.Skewed && hot != nil && *hot == s.Partition {
			bar += " hot"
		}
		inSync := numbers(s.InSync)
		if len(s.InSync) < len(s.Replicas) {
			inSync += " of " + numbers(s.Replicas)
		}
		return row{s.Partition, orDash(s.Leader), inSync, s.LogStartOffset, s.LogEndOffset, size(s.SizeBytes), humanize.Comma(s.MessageCount), bar}
	}))
}
