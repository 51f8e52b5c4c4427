package cli

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/klauspost/compress/zstd"
)

func TestProduceFiles(t *testing.T) {
	s := newShell(t)
	const table = "Orders\r\n\r\nID;total;at\r\n007;19,90;04.03.2026 11:00\r\n8;1;04.03.2026 11:00\r\n"
	const want = `{"topic":"%s","partition":0,"offset":0,"timestamp":"2026-03-04T10:00:00.000Z","key":"007",` +
		`"value":{"ID":"007","total":"19,90","at":"04.03.2026 11:00"},"headers":{"from":"a=b"}}` + "\n"
	var gzipped bytes.Buffer
	w := gzip.NewWriter(&gzipped)
	fmt.Fprint(w, table)
	w.Close()
	packer, _ := zstd.NewWriter(nil)
	for name, text := range map[string]string{"a.csv": table, "a.csv.gz": gzipped.String(), "a.zst": string(packer.EncodeAll([]byte(table), nil))} {
		s.file(name, text)
		s.ok("topic create " + name)
		s.ok("produce "+name+" "+name+" --key-field id --timestamp-field at --timezone Europe/Berlin --header from=a=b",
			"Stored 2 records", "warning: line 1: skipped as a title")
		s.prints("consume --limit 1 "+name, fmt.Sprintf(want, name))
	}

	s.ok("topic create t")
	s.pipe(gzipped.String()[:11], "produce t").ends(exitBadData, "cut short", "Nothing was stored")
	s.pipe("a,b\n", "produce t --format csv").ends(exitBadData, "--allow-empty")
	s.pipe("", "produce t --allow-empty").ends(0, "Stored 0 records")
	s.pipe("x", "produce t --partition 1").ends(exitNotFound, "no partition 1")
	s.pipe("x", "produce absent").ends(exitNotFound, "Nothing was stored")
	s.pipe("x\ny\n", "produce t --dry-run").ends(0, "Checked 2 records")
	s.pipe("x\n", "produce t --skip-records 2").ends(exitUsage, "only 1 record")
	s.prints("consume t", "")
	s.pipe(gzipped.String(), "produce t --format raw").ends(0)
	s.prints("consume t --format raw", gzipped.String())
}

func TestProduceSaysWhatWasStored(t *testing.T) {
	s := newShell(t)
	s.ok("topic create t --max-record-bytes 100")
	const good = 60_000 // several batches
	before, after := "n\n"+counting(0, good), counting(good+1, good+10)
	s.pipe(before+"1,2\n"+after, "produce t --format csv --dry-run").ends(exitBadData, "line 60002", "Nothing was stored")
	s.pipe(before+"1,2\n"+after, "produce t --format csv").ends(exitBadData,
		"line 60002 has 2 cells", "Stored 60,000 records in t, from lines 2 to 60001.", "--skip-records 60000")
	s.prints("consume t --format csv --values", before)

	tooLarge := before + counting(good, good+1) + strings.Repeat("9", 100) + "\n"
	got := decoded[uploadResult](t, s.pipe(tooLarge, "produce t --format csv --skip-records 60000 --json").ends(exitBadData, "line 60003", "--max-record-bytes"))
	if got.Count != 1 || got.Skipped != good || got.LastLine != good+2 || got.Partitions[0].FirstOffset != good || got.Error == "" {
		t.Errorf("got %+v", got)
	}
	s.pipe(before+"0\n"+after, "produce t --format csv --skip-records 60001").ends(0, "Stored 9 records")
	s.prints("consume t --format csv --values", "n\n"+counting(0, good+10))
}

func TestProduceRetriesStoreNoDuplicates(t *testing.T) {
	s := newShell(t)
	s.ok("topic create t")
	var answers atomic.Int32
	proxy := s.with("BROCK_URL=" + s.server.Proxy(func(resp *http.Response) bool {
		if resp.Request.Method != http.MethodPost {
			return false
		}
		n := answers.Add(1)
		if n == 3 {
			s.server.Restart()
		}
		return n%2 == 1
	}))
	proxy.pipe(counting(0, 80_000), "produce t").ends(0, "Stored 80,000 records", "retrying")
	proxy.prints("consume t --format lines", counting(0, 80_000))
	if answers.Load() < 6 {
		t.Errorf("only %d answers passed the proxy", answers.Load())
	}
}

func TestProduceFitsBatchesToAProxy(t *testing.T) {
	s := newShell(t)
	const limit = 50_000
	target, _ := url.Parse(s.server.URL())
	var refused atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength <= limit {
			httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
			return
		}
		refused.Add(1)
		_, _ = io.Copy(io.Discard, r.Body)
		http.Error(w, "<html>too large</html>", http.StatusRequestEntityTooLarge)
	}))
	defer proxy.Close()
	behind, input := s.with("BROCK_URL="+proxy.URL), counting(0, 20_000)
	s.ok("topic create t")
	behind.pipe(input, "produce t --batch-bytes 50kB").ends(0, "Stored 20,000 records")
	if n := refused.Load(); n != 0 {
		t.Errorf("%d requests were over --batch-bytes", n)
	}
	behind.pipe(input+strings.Repeat("x", limit)+"\nlast\n", "produce t").ends(exitBadData, "line 20001", "client_max_body_size", "--skip-records 20000")
	s.prints("consume t --format lines", input+input)
	s.run("produce t --batch-bytes 0").ends(exitUsage, "16MiB")
}

func TestProduceTakesTheOptionsOfIngest(t *testing.T) {
	s := newShell(t)
	s.ok("topic create t")
	const events = "produce t --idempotency-field id --key-field new --key-fallback old --key-optional --timestamp-field on --date-order dmy"
	s.pipe("id,new,old,on\n1,,a,23.02.26\n", events).ends(0, "Stored 1 record")
	s.pipe(`{"id":1,"new":"a","on":"24.02.26"} {"id":2,"on":"24.02.26"}`, events).ends(0, "1 record had been stored before", "no key")
	s.pipe("a=%FF", "produce t --format form --invalid-text replace").ends(0, "1 byte")
	s.prints("consume t --values", `{"id":"1","new":"","old":"a","on":"23.02.26"}`+"\n"+`{"id":2,"on":"24.02.26"}`+"\n{\"a\":\"\ufffd\"}\n")
	s.ok("consume t --limit 1 --from 2026-02-23T00:00", `"timestamp":"2026-02-23T00:00:00.000Z","key":"a"`)
}

func TestProduceAdmitsAnUnknownOutcome(t *testing.T) {
	s := newShell(t)
	deaf := s.with("BROCK_URL=" + s.server.Proxy(func(resp *http.Response) bool { return resp.Request.Method == http.MethodPost }))
	s.ok("topic create t")
	deaf.pipe("a\n", "produce t --retry-for 100ms").ends(exitUnknown, "1 record from line 1 may be stored")
	s.ok("topic create brief --dedupe-window 4s")
	deaf.pipe("a\n", "produce brief --retry-for 1h").ends(exitUnknown, "dedupe_window", "may be stored")
	s.prints("consume brief --format lines", "a\n")
}

func TestProduceKeepsUpWithAnOpenPipe(t *testing.T) {
	s := newShell(t)
	s.ok("topic create t")
	producer, in := s.command("produce t").typing()
	follower := s.run("consume t --follow --format lines")
	for _, want := range []string{"a\n", "a\nb\n"} {
		if _, err := io.WriteString(in, want[len(want)-2:]); err != nil {
			t.Fatal(err)
		}
		eventually(t, "the follower has "+want, func() bool { return follower.out.String() == want })
	}
	interrupt(producer).ends(exitInterrupted, "Stored 2 records in t, from lines 1 to 2")
	interrupt(follower).ends(0)
}

func interrupt(p *process) *process {
	if err := p.Process.Signal(os.Interrupt); err != nil {
		p.t.Fatal(err)
	}
	return p
}

func TestRecordsCopyWhole(t *testing.T) {
	s := newShell(t)
	fields := []string{
		`"timestamp":"0001-01-01T00:00:00.000Z","key":"","value":{"n":1.10,"s":"\u00e9"},"headers":{"b":"1","a":"2"}}`,
		`"timestamp":"2026-03-04T10:00:00.000Z","key_base64":"YQ==","value_base64":""}`,
		`"timestamp":"2026-03-04T10:00:00.000Z","key":"gone","tombstone":true}`,
	}
	var input, want string
	for i, f := range fields {
		input += "{" + f + "\n"
		want += fmt.Sprintf(`{"topic":"copy","partition":0,"offset":%d,%s`+"\n", i, f)
	}
	s.ok("topic create first --compact")
	s.ok("topic create copy --compact")
	s.pipe(input, "produce first --records").ends(0)
	s.pipe(s.ok("consume first"), "produce copy --records").ends(0)
	s.prints("consume copy", want)
	s.ok("consume copy --values", "tombstones have no value")
	s.pipe(`{"total":1}`, "produce copy --records").ends(exitBadData, "line 1", "leave out --records")
	s.pipe(`{"total":1}`, "produce copy").ends(exitBadData, "line 1", "compacted")
}
