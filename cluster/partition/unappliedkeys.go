package partition

import (
	"hash/maphash"
	"slices"

	"github.com/brocklog/brock/engine"
	"github.com/brocklog/brock/internal/record"
)

// unappliedKeys knows the keys of the records between the stored end and the leader's next offset.
// It reads a share only once a condition asks, so a partition that gets no conditions hashes no keys here.
type unappliedKeys struct {
	// tracked says that the log is of a kind that takes conditions.
	tracked bool
	// sightingsFrom is the entry before which a sighting is out of date, whatever its key.
	sightingsFrom engine.Index
	// shares are in the order of their offsets. The first hashed of them are counted in holders.
	shares []unappliedShare
	hashed int
	// holders counts the records under each hash of a key.
	holders map[uint64]int
	// erased has the newest erasures, applied or not. forgottenErasure is the number of the last before them.
	erased           []erasedKey
	forgottenErasure uint64
}

// maxRememberedErasures is more than a partition takes between a sighting and its judging.
const maxRememberedErasures = 64

type erasedKey struct {
	number uint64
	key    engine.Hash
}

type unappliedShare struct {
	run    record.Run
	end    record.Offset
	hashes []uint64
}

var keySeed = maphash.MakeSeed()

func newUnappliedKeys(state *engine.State) unappliedKeys {
	// An earlier sighting may have been made while another replica led.
	return unappliedKeys{tracked: state.Kind.Compacts() || state.Kind.IndexesKeys(), sightingsFrom: state.Applied}
}

func (u *unappliedKeys) add(run record.Run, end record.Offset) {
	if u.tracked {
		u.shares = append(u.shares, unappliedShare{run: run, end: end})
	}
}

func (u *unappliedKeys) addErasure(number uint64, key engine.Hash) {
	if !u.tracked {
		return
	}
	if len(u.erased) == maxRememberedErasures {
		u.forgottenErasure = u.erased[0].number
		u.erased = u.erased[1:]
	}
	u.erased = append(u.erased, erasedKey{number, key})
}

// mayBeErasedAfter reports whether an erasure with a higher number may be the key's.
func (u *unappliedKeys) mayBeErasedAfter(number uint64, key []byte) bool {
	if len(u.erased) == 0 || u.erased[len(u.erased)-1].number <= number {
		return false
	}
	hash := engine.HashOf(key)
	erasesKey := func(e erasedKey) bool { return e.number > number && e.key == hash }
	return number < u.forgottenErasure || slices.ContainsFunc(u.erased, erasesKey)
}

func (u *unappliedKeys) mayHold(key []byte) bool {
	if u.holders == nil {
		u.holders = map[uint64]int{}
	}
	for ; u.hashed < len(u.shares); u.hashed++ {
		share := &u.shares[u.hashed]
		scan := share.run.Scanner()
		for scan.Scan() {
			hash := maphash.Bytes(keySeed, scan.Record.Key)
			share.hashes = append(share.hashes, hash)
			u.holders[hash]++
		}
	}
	return u.holders[maphash.Bytes(keySeed, key)] > 0
}

func (u *unappliedKeys) dropBefore(end record.Offset) {
	for len(u.shares) > 0 && u.shares[0].end <= end {
		for _, hash := range u.shares[0].hashes {
			u.holders[hash]--
			if u.holders[hash] == 0 {
				delete(u.holders, hash)
			}
		}
		u.shares[0] = unappliedShare{} // so that its records can be collected
		u.shares = u.shares[1:]
		u.hashed = max(u.hashed-1, 0)
	}
	if len(u.shares) == 0 {
		u.holders = nil // a map never shrinks
	}
}
