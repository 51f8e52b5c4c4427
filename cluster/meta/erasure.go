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

// RaiseErasureMarks returns the change that raises the marks of the topic's first partitions, or nil if they are that high.
func (t *Topic) RaiseErasureMarks(marks []uint64) *Change {
	raised := t.clone()
	raised.ErasureMarks = make([]uint64, t.Partitions)
	copy(raised.ErasureMarks, t.ErasureMarks)
	changed := false
	for i, mark := range marks {
		if mark > raised.ErasureMarks[i] {
			raised.ErasureMarks[i] = mark
			changed = true
		}
	}
	if !changed {
		return nil
	}
	return &Change{Topic: raised}
}
