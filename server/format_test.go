package server

import (
	"archive/zip"
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/offline"
	"github.com/brocklog/brock/engine"
)

var writeSample = flag.Bool("write-sample", false, "write the current format's sample directory and backup to testdata")

const sampleRecords = `{"records":[{"key":"user-7","value":{"total":19.90},"headers":{"source":"checkout"},"timestamp":"2026-03-04T10:00:00Z"},` +
	`{"key":"user-7","value":1},{"key_base64":"/wA=","value_base64":"AAEC"}]}`

func TestEveryReleasedFormatIsServed(t *testing.T) {
	t.Parallel()
	sample := func(version int) string { return fmt.Sprintf("testdata/format-%d", version) }
	if *writeSample {
		makeSample(t, sample(engine.FormatVersion))
	}
	for version := 1; version <= engine.FormatVersion; version++ {
		files, err := zip.OpenReader(sample(version) + ".zip")
		backup, readErr := os.ReadFile(sample(version) + ".backup")
		if err = errors.Join(err, readErr); err != nil {
			t.Fatal(err)
		}
		defer files.Close()
		copied, restored := t.TempDir(), t.TempDir()
		if err := errors.Join(os.CopyFS(copied, files), offline.Restore(restored, bytes.NewReader(backup), io.Discard)); err != nil {
			t.Fatal(err)
		}
		for _, dir := range []string{copied, restored} {
			checkSample(startSite(t, 1, func(_ *settings, n *cluster.Config) { n.DataDir = dir }))
		}
	}
}

func makeSample(t *testing.T, path string) {
	s := startSite(t, 1)
	orders := s.createTopic("orders", `{"retention_time":"forever","partitioner":"crc32"}`)
	s.post(orders+"/records", `{"value":"trimmed"}`).is(200)
	s.post(orders+"/records", sampleRecords, "Idempotency-Key", "first").is(200)
	s.do("DELETE", orders+"/partitions/0/records?before=1", "").is(200)
	s.do("PATCH", orders, `{"partitions":2}`).is(200)
	s.createTopic("totals", `{"compact":true,"tombstone_retention":"100y"}`)
	poll := parsed[struct{ Cursor, Records, Assignment, Skipped any }](s.post("/v1/groups/billing/members/w/poll", `{"topics":["orders"]}`).is(200))
	s.post("/v1/transactions", fmt.Sprintf(`{"commit":{"group":"billing","cursor":%q},"produce":[{"topic":"totals","records":`+
		`[{"key":"a","value":1},{"key":"b","value":2},{"key":"a","value":3},{"key":"b","tombstone":true}]}]}`, poll.Cursor)).is(200)
	s.post("/v1/tokens", `{"name":"shop","grants":[{"action":"produce","resource":"orders*"}]}`).is(201)
	backup := s.get("/v1/backup").is(200).body
	s.nodes[0].stop(t)

	dir := s.nodes[0].store.DataDir
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	if err := errors.Join(os.RemoveAll(filepath.Join(dir, "ballast")), w.AddFS(os.DirFS(dir)), w.Close(), os.MkdirAll("testdata", 0o755),
		os.WriteFile(path+".zip", packed.Bytes(), 0o644), os.WriteFile(path+".backup", []byte(backup), 0o644)); err != nil {
		t.Fatal(err)
	}
}

func checkSample(s *site) {
	s.get("/v1/topics/orders").is(200, `"partitions":2`, `"partitioner":"crc32"`, `"retention_time":"forever"`, `"log_start_offset":1`)
	s.get("/v1/topics/orders/records").is(200, `"offset":3`, `"key_base64":"/wA=","value_base64":"AAEC"`,
		`"offset":1,"timestamp":"2026-03-04T10:00:00.000Z","key":"user-7","value":{"total":19.90},"headers":{"source":"checkout"}`)
	s.get("/v1/topics/totals/latest?key=a").is(200, `"offset":2`, `"value":3`)
	s.get("/v1/topics/totals/latest?key=b").fails(404, "record_not_found")
	s.get("/v1/groups/billing/commits").is(200, `"offset":4`)
	s.get("/v1/tokens").is(200, `"name":"shop"`, `"resource":"orders*"`)
	s.post("/v1/topics/orders/partitions/0/records", `{"value":"new"}`).is(200, `"offset":4`)
	s.post("/v1/transactions", `{"produce":[{"topic":"totals","records":[{"key":"c","value":4}]}]}`).is(200, `"offset":4`)
}
