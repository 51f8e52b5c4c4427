package engine

import (
	"testing"

	"github.com/brocklog/brock/internal/record"
)

func TestRepairOfAMarkerKeepsItsTransactionsOutcome(t *testing.T) {
	for ending, want := range map[outcome][]record.Offset{committed: {0, 1, 2}, aborted: {0}} {
		p := newProducers(t, Compacted)
		p.write(share{0, []record.Record{ofKey("a", "plain")}}, share{7, []record.Record{ofKey("b", "paid"), ofKey("c", "paid")}})
		p.seal()
		p.end(7, ending)
		last := p.log(1).State().Last
		marker := must(p.log(1).Entries(last, last+1, 1))[0]
		p.close()
		flipAt(t, p.opts.Dir, "*.sst", string(marker.Data))
		p.rig.open()
		p.repair()
		wantOffsets(t, p.log(1), want...)
		p.pass(MaxDeadAge)
		wantOffsets(t, p.log(1), want...)
	}
}
