package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/brocklog/brock/internal/noise"
	"github.com/brocklog/brock/server/api"
)

func TestDamageIsReportedAndRepaired(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	start := func() *process { return launch(t, dir, "serve", "--segment-bytes", "1MiB").serving() }
	stop := func(p *process) {
		check(t, p.cmd.Process.Signal(syscall.SIGTERM))
		p.succeeds()
	}
	p := start()
	p.answers(201, "PUT", orders, "")
	for i := range 8 {
		p.answers(200, "POST", orderRecords, fmt.Sprintf(`{"value":"record-%d%s"}`, i, noise.Text(300_000)))
	}
	stop(p)
	launch(t, dir, "verify").succeeds()

	files, _ := filepath.Glob(filepath.Join(dir, "brock-data", "segments", "*", "*.vlog"))
	for _, file := range files {
		data, err := os.ReadFile(file)
		check(t, err)
		if bytes.Contains(data, []byte("record-1")) {
			check(t, os.WriteFile(file, bytes.ReplaceAll(data, []byte("record-1"), []byte("record-X")), 0o600))
		}
	}

	const partition = orders + "/partitions/0/records"
	p = start()
	for _, path := range []string{partition, partition + "/1", partition + "/1/value", orderRecords} {
		var problem api.Problem
		body := p.answers(500, "GET", path, "")
		check(t, json.Unmarshal([]byte(body), &problem))
		if problem.Code != "data_corrupt" || problem.FromOffset == nil || *problem.FromOffset != 1 || problem.ToOffset == nil || *problem.ToOffset != 2 {
			t.Fatalf("GET %s: got %s, want offsets [1, 2) to be corrupt", path, body)
		}
	}
	wantTexts(t, p.answers(200, "GET", partition+"?offset=2", ""), "record-2", "record-7")
	stop(p)

	wantTexts(t, launch(t, dir, "verify").fails(), "orders/0", "--repair")
	launch(t, dir, "verify", "--repair").succeeds()
	launch(t, dir, "verify").succeeds()
	p = start()
	if all := p.answers(200, "GET", partition, ""); strings.Count(all, "record-") != 7 || strings.Contains(all, `"offset":1,`) {
		t.Fatalf("after the repair there are %d records, want all but offset 1", strings.Count(all, "record-"))
	}
	wantTexts(t, p.answers(200, "POST", orderRecords, `{"value":1}`), `"offset":8`)
}
