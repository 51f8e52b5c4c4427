package simulation

import (
	"flag"
	"fmt"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/brocklog/brock/internal/overlay"
)

var buildMutants = flag.Bool("mutants", false, "build the mutants, and require the simulation to fail on each")

// mutant is a node without one of its safety checks, the test that must then fail, and the rules that it may name.
type mutant struct {
	name string
	// In the files, the text old becomes new. There, without holds the name of the mutant that is in force.
	files, old, new string
	test, rules     string
}

var mutants = []mutant{
	{
		// Acknowledgements and votes wait for the sync.
		name: "sync", files: "cluster/replica/ready.go",
		old:  `return fromLeader && m.GetTerm() == savedTerm`,
		new:  `return without == "sync" || fromLeader && m.GetTerm() == savedTerm`,
		test: "TestFollowersCrashBeforeTheirSync", rules: "lost|diverged",
	},
	{
		// An overwritten proposal is not acknowledged.
		name: "overwritten", files: "cluster/replica/apply.go",
		old:  `if p.is(e) {`,
		new:  `if without == "overwritten" || p.is(e) {`,
		test: "TestProposalIsOverwritten", rules: "lost|diverged",
	},
	{
		// A duplicate waits for its entry to commit.
		name: "duplicate", files: "cluster/replica/propose.go",
		old:  `case r.mayAnswerNow(step.Answer):`,
		new:  `case without == "duplicate" && w.Duplicate, r.mayAnswerNow(step.Answer):`,
		test: "TestRepeatOfAnUncommittedWrite", rules: "lost|diverged",
	},
	{
		// The metadata barrier heeds a change of voters.
		name: "voters", files: "cluster/barrier.go",
		old:  `return slices.Equal(r.Status().Voters, p.voters)`,
		new:  `return without == "voters" || slices.Equal(r.Status().Voters, p.voters)`,
		test: "TestRequestAcrossAChangeOfVoters", rules: "stale-metadata",
	},
	{
		// A deposed leader heeds a higher term.
		name: "term", files: "cluster/quorum.go",
		old:  `if term > p.maxTerm {`,
		new:  `if without != "term" && term > p.maxTerm {`,
		test: "TestReadFromADeposedLeader", rules: "stale-read",
	},
	{
		// A new leader knows each Kafka producer's last batches.
		name: "sequence", files: "cluster/partition/sequence.go",
		old:  `if !found {`,
		new:  `if without == "sequence" || !found {`,
		test: "TestKafkaThroughFailovers", rules: "sequence|duplicate",
	},
	{
		// A key's condition counts the records that are proposed and not yet applied.
		name: "unapplied-key", files: "cluster/partition/keycondition.go",
		old:  `case l.keys.mayHold(c.Key):`,
		new:  `case without != "unapplied-key" && l.keys.mayHold(c.Key):`,
		test: "TestKeyConditionsThroughFailovers", rules: "linearizable-keys",
	},
	{
		// A transaction's coordinator refuses a producer that has been succeeded.
		name: "epoch", files: "groups/txn/changes.go",
		old:  `case h.Producer.Epoch != p.Epoch, p.Epoch == lastEpoch:`,
		new:  `case without != "epoch" && h.Producer.Epoch != p.Epoch, p.Epoch == lastEpoch:`,
		test: "TestKafkaTransactionsThroughFailovers", rules: "exactly-once",
	},
	{
		// A copy of a partition leaves out the erased records.
		name: "erased-copy", files: "engine/export.go",
		old:  `x.erased.hidesAnyOf(b) {`,
		new:  `without != "erased-copy" && x.erased.hidesAnyOf(b) {`,
		test: "TestErasureThroughCrashesAndCopies", rules: "erased",
	},
	{
		// A queue's new leader honours the leases that are out.
		name: "lease", files: "queues/rules/schedule.go",
		old:  `if t.Phase == Leased {`,
		new:  `if without == "lease" && t.Phase == Leased { s.leases.hold(t.job(ref, 0), now) } else if t.Phase == Leased {`,
		test: "TestQueuesThroughCrashes", rules: "lease",
	},
	{
		// A queue's new leader knows which keys have a record out.
		name: "order", files: "queues/rules/schedule.go",
		old:  `if t.Key != NoKey {`,
		new:  `if without != "order" && t.Key != NoKey {`,
		test: "TestQueuesThroughCrashes", rules: "key-order",
	},
}

// mutantSources returns the files that differ in a build which holds every mutant.
func mutantSources(t *testing.T) map[string][]byte {
	var patches []overlay.Patch
	for _, m := range mutants {
		patches = append(patches, overlay.Patch{Files: m.files, Find: regexp.QuoteMeta(m.old), Replace: m.new})
	}
	patched, err := overlay.Apply("..", patches)
	if err != nil {
		t.Fatal(err)
	}
	sources := maps.Clone(patched)
	for path, source := range patched {
		file, err := parser.ParseFile(token.NewFileSet(), path, source, 0)
		if err != nil {
			t.Fatal(err)
		}
		sources[filepath.Join(filepath.Dir(path), "without.go")] = fmt.Appendf(nil,
			"package %s\nimport \"os\"\nvar without = os.Getenv(\"WITHOUT\")\n", file.Name)
	}
	return sources
}

// Without -mutants, this only tells that the source has not moved from under one.
func TestMutants(t *testing.T) {
	sources := mutantSources(t)
	if !*buildMutants {
		return
	}
	dir := t.TempDir()
	overlayPath, err := overlay.Write(dir, sources)
	if err != nil {
		t.Fatal(err)
	}
	binary := filepath.Join(dir, "simulation")
	if output, err := exec.Command("go", "test", "-c", "-vet=off", "-overlay", overlayPath, "-o", binary).CombinedOutput(); err != nil {
		t.Fatalf("build the mutants: %v\n%s", err, output)
	}
	run := func(test, without string) ([]byte, error) {
		cmd := exec.Command(binary, "-test.timeout=5m", "-test.run=^"+test+"$")
		cmd.Env = append(os.Environ(), "WITHOUT="+without)
		return cmd.CombinedOutput()
	}
	for _, m := range mutants {
		t.Run(m.name, func(t *testing.T) {
			if output, err := run(m.test, ""); err != nil {
				t.Fatalf("%s fails with every check in place: %v\n%s", m.test, err, output)
			}
			output, _ := run(m.test, m.name)
			verdict := regexp.MustCompile(`broken promise: (` + m.rules + `): .*`).Find(output)
			if verdict == nil {
				t.Fatalf("%s did not report %s without the check:\n%s", m.test, m.rules, output)
			}
			t.Logf("%s", verdict)
		})
	}
}
