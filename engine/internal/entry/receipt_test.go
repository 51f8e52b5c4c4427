package entry

import (
	"bytes"
	"slices"
	"testing"

	"github.com/brocklog/brock/internal/wire"
)

func TestTransactionsReceiptKeepsItsStoredForm(t *testing.T) {
	r := Receipt{Transaction: TransactionMark{Source: 3, Index: 0x0102}, First: 9}
	key, request := Hash{3}, Hash{2, 1}
	want := slices.Concat(key[:], request[:], []byte{9, 0, 0, 3, 0x82, 0x02})
	var w wire.Writer
	if r.Write(&w); !bytes.Equal(w.B, want) {
		t.Fatalf("it is stored as %x, want %x", w.B, want)
	}
	if got := ReadReceipt(&wire.Reader{B: want}); got != r {
		t.Errorf("it reads back as %+v", got)
	}
	if got := (&Receipt{Key: key, Request: request, First: 9}).AsTransaction(3); got != r {
		t.Errorf("its row in an index reads back as %+v", got)
	}
}
