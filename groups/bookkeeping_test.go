package groups

import "testing"

func TestOnlyEntriesWithoutRecordsAreBookkeeping(t *testing.T) {
	if !Bookkeeping(encodeEntry(&commit{group: "billing"}, 1_800_000_000_000)) {
		t.Error("a commit is not bookkeeping")
	}
	for _, entry := range [][]byte{nil, {firstFormat}, {firstFormat, 0, byte(kindTransact)}, {firstFormat, 0, 100}, {100, 0, byte(kindCommit)}} {
		if Bookkeeping(entry) {
			t.Errorf("%v passes for bookkeeping", entry)
		}
	}
}
