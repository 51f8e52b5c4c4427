package engine

// txn gathers keys for one atomic, synced write. Its buffer is reused from one write to the next.
type txn struct {
	pairs []pair
	buf   []byte
	cost  int
	// bytes is about what the keys will take on disk.
	bytes int64
}

type pair struct {
	key        []byte
	start, end int
}

// maxKeptBuffer bounds the buffer that a txn keeps after a large write.
const maxKeptBuffer = 4 << 20

func (t *txn) add(key []byte, start int) {
	size := len(stamp(key, t.buf[start:]))
	t.pairs = append(t.pairs, pair{key, start, len(t.buf)})
	t.bytes += int64(size + storedOverhead)
	t.cost += keyCost
	if size < inlineBytes {
		t.cost += size
	}
}

func (t *txn) putEntry(log LogID, e Entry) {
	start := len(t.buf)
	t.buf = appendEntry(t.buf, e)
	t.add(entryKey(log, e.Index), start)
}

// putState writes a state record, or with nil the mark of a dropped log.
func (t *txn) putState(log LogID, s *State) {
	start := len(t.buf)
	t.buf = append(t.buf, 0, 0, 0, 0)
	if s != nil {
		t.buf = s.append(t.buf)
	}
	t.add(stateKey(log), start)
}

func (t *txn) put(key, body []byte) {
	start := len(t.buf)
	t.buf = append(append(t.buf, 0, 0, 0, 0), body...)
	t.add(key, start)
}

// full reports that the txn must be written before it takes more than an entry and a state.
func (t *txn) full() bool { return t.cost >= txnBudget || t.bytes >= maxTxnBytes }

// fits reports whether the entry may join the txn. Any entry fits an empty one.
func (t *txn) fits(e Entry) bool {
	return len(t.pairs) == 0 || (!t.full() && t.bytes+e.storedBytes() <= maxTxnBytes)
}
