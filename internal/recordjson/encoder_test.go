package recordjson

import (
	"fmt"
	"strings"
	"testing"

	"github.com/brocklog/brock/internal/record"
)

func TestNeighboursKeepTheirOwnOffsetsAndTimes(t *testing.T) {
	var e Encoder
	for partition := range 2 {
		e.From("t", partition)
		for i, offset := range []record.Offset{0, 1, 8, 9, 10, 11, 19, 20, 99, 100, 101, 102, 1999, 2000, 2001} {
			got := string(e.Append(nil, &record.Record{Offset: offset, TimestampMs: int64(i / 11), Kind: record.CheckedJSON, Value: []byte("1")}))
			if want := fmt.Sprintf(`"partition":%d,"offset":%d,"timestamp":"1970-01-01T00:00:00.00%dZ",`, partition, offset, i/11); !strings.Contains(got, want) {
				t.Fatalf("got %s, want %s", got, want)
			}
		}
	}
}
