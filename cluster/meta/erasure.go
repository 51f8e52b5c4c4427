package meta

// Every request makes sure of the metadata, so that is where a node learns that a partition has had an erasure.
// A replica that has not applied it must not serve a read, and records that were read before it must be read again.

// ErasureMark returns the number of the partition's last acknowledged erasure, or 0.
func (p Partition) ErasureMark() uint64 {
	if p.Index >= len(p.Topic.ErasureMarks) {
		return 0
	}
	return p.Topic.ErasureMarks[p.Index]
}

// ErasureCount returns a number that changes with each erasure in any topic.
func (m *Metadata) ErasureCount() (count uint64) {
	for _, t := range m.TopicList {
		count += Partition{Topic: t}.ErasureMark()
	}
	return count
}

// RaiseErasureMarks returns the change that raises the marks to those of some erasures, or nil if they are that high.
// Each erasure has a number for each of the topic's first partitions.
func (t *Topic) RaiseErasureMarks(erasures ...[]uint64) *Change {
	marks := make([]uint64, t.Partitions)
	copy(marks, t.ErasureMarks)
	changed := false
	for _, numbers := range erasures {
		for i, number := range numbers {
			changed = changed || number > marks[i]
			marks[i] = max(marks[i], number)
		}
	}
	if !changed {
		return nil
	}
	raised := t.clone()
	raised.ErasureMarks = marks
	return &Change{Topic: raised}
}
