package engine

import "testing"

func TestOpenStoresStayWithinTheirLimit(t *testing.T) {
	opts := testOptions(t.TempDir())
	opts.MaxOpenStores = 2
	r := openRig(t, opts)
	l := r.create(1, Plain)
	for range 5 {
		r.fill(l, 1, 10, 200)
		r.seal()
	}
	wantNumbered(t, l, 0, 50)
	for i, s := range r.segments[:5] {
		if open := s.StoreOpen(); open != (i >= 3) {
			t.Errorf("segment %d of 5: open is %v, and only the last two read should be", i+1, open)
		}
	}
}

func TestSealedStoresStayOpenWithoutDescriptors(t *testing.T) {
	const segments = 40
	r := newRig(t)
	l := r.create(1, Plain)
	for range segments {
		r.fill(l, 1, 10, 200)
		r.seal()
	}
	exhaustDescriptors(t, 60)
	wantNumbered(t, l, 0, 10*segments)
	for i, s := range r.segments[:segments] {
		if !s.StoreOpen() {
			t.Errorf("segment %d was closed, and the next replay must open it again", i+1)
		}
	}
}
