package cluster

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/cluster/offline"
	"github.com/brocklog/brock/internal/problem"
)

func TestSurvivorIsRecovered(t *testing.T) {
	c := startCluster(t, 3)
	c.create("t", meta.SettingsPatch{Partitions: new(2)})
	lone := c.create("lone", meta.SettingsPatch{ReplicationFactor: new(1)})
	c.produce("t", "v", numbered(10)...)
	c.produce("lone", "v", "gone")
	survivor := c.others(c.placeOf(lone.Placements[0].Replicas[0].Node()))[0]
	c.awaitOwnCopy(c.nodes[survivor], "t", numbered(10))
	// A transaction that the partition took, from an entry that this node's group log lacks.
	const ahead = 500
	shares, _, err := c.any().Split(c.topic(c.any(), "t"), inputs("v", "key-10"), "records")
	c.must(err)
	n := c.nodes[survivor]
	_, err = insist(c, func() (any, error) {
		return (&ServiceLog{Node: n, name: meta.Groups.FirstLog}).RollForward(t.Context(), c.topic(n, "t").ID, ahead, shares[0])
	})
	c.must(err)
	c.awaitOwnCopy(n, "t", numbered(11))
	c.stop(c.everyone()...)

	dir := c.configs[survivor].DataDir
	c.configs[survivor].Peers = nil
	var report bytes.Buffer
	c.must(offline.Recover(dir, false, &report))
	if _, err := Open(c.configs[survivor]); err == nil || !strings.Contains(report.String(), "lone/0: no copy here") {
		t.Fatalf("without confirm it said %s, and a start gave %v", &report, err)
	}
	c.must(offline.Recover(dir, true, io.Discard))
	c.start(survivor)
	c.requireKeys(c.any(), "t", numbered(11))
	c.produce("lone", "v", "anew")
	c.requireKeys(c.any(), "lone", []string{"anew"})
	if last := c.any().host.Best(meta.Groups.FirstLog).LastIndex(); last < ahead {
		t.Errorf("the group log ends at %d, so the partition would ignore its next transactions", last)
	}
}

func TestDamageIsReportedAndRepaired(t *testing.T) {
	c := startCluster(t, 1)
	topic, dir := c.create("t", meta.SettingsPatch{}), c.configs[0].DataDir
	for _, key := range numbered(30) {
		c.produce("t", bulk, key)
	}
	c.stop(0)
	c.must(offline.Verify(dir, false, io.Discard))
	c.spoil(0)
	c.start(0)
	_, err := c.nodes[0].Fetch(t.Context(), Fetch{Partition: topic.All()[0], Budget: everything})
	if p := problem.From(err); p.Code != problem.DataCorrupt || *p.FromOffset != 0 || *p.ToOffset != 1 {
		t.Fatalf("a read across the damage gave %v", err)
	}
	c.stop(0)
	var report bytes.Buffer
	if offline.Verify(dir, false, &report) == nil || !strings.Contains(report.String(), "t/0, offsets 0 to 0") {
		t.Fatalf("verify said %s", &report)
	}
	c.must(offline.Verify(dir, true, io.Discard))
	c.must(offline.Verify(dir, false, io.Discard))
	c.start(0)
	c.requireKeys(c.any(), "t", numbered(30)[1:])

	missing := filepath.Join(dir, "missing")
	if err := offline.Verify(missing, true, io.Discard); err == nil || !os.IsNotExist(func() error { _, err := os.Stat(missing); return err }()) {
		t.Errorf("verify of a missing directory gave %v, or made it", err)
	}
}

func TestLostWritesAreNeverTakenForAbsence(t *testing.T) {
	c := startCluster(t, 1)
	c.stop(0)
	c.configs[0].CleanupInterval = time.Hour
	c.start(0)
	c.create("t", meta.SettingsPatch{})
	c.produce("t", "v", "k")
	killed := t.TempDir()
	c.must(os.CopyFS(killed, os.DirFS(c.configs[0].DataDir)))
	c.stop(0)
	logs, _ := filepath.Glob(filepath.Join(killed, "segments", "*", "journal"))
	for _, path := range logs {
		c.must(os.Truncate(path, 30))
	}
	c.configs[0].DataDir = killed
	c.open(0)
	_, lookUp := c.nodes[0].Metadata().Topic("t")
	_, _, _, create := c.nodes[0].CreateTopic(t.Context(), "t", meta.SettingsPatch{})
	if !problem.Is(lookUp, problem.DataCorrupt) || !problem.Is(create, problem.DataCorrupt) {
		t.Fatalf("a look-up gave %v, and a creation %v", lookUp, create)
	}
	c.stop(0)
	c.must(offline.Verify(killed, true, io.Discard))
	c.start(0)
	c.create("t", meta.SettingsPatch{})
	c.produce("t", "v", "k")
}

func TestFailedRestoreLeavesNothing(t *testing.T) {
	c := startCluster(t, 1)
	c.create("t", meta.SettingsPatch{Partitions: new(2)})
	c.produce("t", "v", numbered(10)...)
	var whole bytes.Buffer
	c.must(c.any().Backup(t.Context(), &whole))
	flipped := bytes.Clone(whole.Bytes())
	flipped[len(flipped)-30]++
	for want, archive := range map[string][]byte{
		"cut short": whole.Bytes()[:whole.Len()-9], "damaged": flipped, "not a Brock backup": []byte("key,value\n1,2\n"),
		"after its end": bytes.Repeat(whole.Bytes(), 2), "newer Brock": []byte("BROCKBAK\x03"),
	} {
		dir := filepath.Join(t.TempDir(), "new")
		err := offline.Restore(dir, bytes.NewReader(archive), io.Discard)
		if _, statErr := os.Stat(dir); err == nil || !strings.Contains(err.Error(), want) || statErr == nil {
			t.Errorf("got %v, want %q and no directory", err, want)
		}
	}
	if err := offline.Restore(c.configs[0].DataDir, &whole, io.Discard); err == nil || !strings.Contains(err.Error(), "not empty") {
		t.Errorf("a restore over data gave %v", err)
	}
}
