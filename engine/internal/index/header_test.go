package index

import "testing"

func FuzzHeader(f *testing.F) {
	seed := layout{sectionBytes: [sectionCount]int{3 * RowBytes, filterBlockBytes, 3 * keyRowBytes, filterBlockBytes, ReceiptRowBytes}}
	header := encodeHeader(&seed, []Summary{{Log: 1, Entries: 1, Keys: 3}, {Log: 2, Entries: 2, Receipts: 1}})[frameBytes:]
	if _, summaries, err := parseHeader(header); err != nil || len(summaries) != 2 {
		f.Fatalf("the seed gives %v, %v", summaries, err)
	}
	f.Add(header)
	f.Fuzz(func(t *testing.T, header []byte) {
		l, summaries, err := parseHeader(header)
		if err != nil {
			return
		}
		rows := 0
		for _, s := range summaries {
			if rows += s.Entries; s.Entries < 0 || rows*RowBytes > l.sectionBytes[sectionRows] {
				t.Fatalf("extent %+v lies outside the %d bytes of rows", s, l.sectionBytes[sectionRows])
			}
		}
	})
}
