package cli

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestConsumePositions(t *testing.T) {
	s := newShell(t)
	s.ok("topic create t")
	s.pipe("n,at\n0,2026-03-01\n1,2026-03-02\n2,2026-03-03\n", "produce t --timestamp-field at").ends(0)
	for flags, want := range map[string]string{
		"": "012", "--from 2026-03-02": "12", "--from latest": "", "--limit 2": "01",
		"--offset 1": "12", "--last 1": "2", "--partition 0 --from 2026-03-02 --limit 1": "1", "--follow --limit 3": "012",
	} {
		if got := s.ok("consume t --format csv --columns n " + flags); strings.ReplaceAll(got, "\n", "") != "n"+want {
			t.Errorf("%s: got %q, want the rows %s", flags, got, want)
		}
	}
	s.run("consume t --offset 9").ends(exitNotFound, "offset_out_of_range")
	s.run("consume t --from yesterday").ends(exitUsage, "earliest")
	s.ok("topic alter t --partitions 2")
	s.run("consume t --last 1").ends(exitUsage, "--partition")
}

func TestConsumeAsAGroup(t *testing.T) {
	s := newShell(t)
	s.ok("topic create t")
	s.pipe(counting(0, 12_000), "produce t").ends(0)
	s.prints("consume t --format lines --group g --limit 3", counting(0, 3))
	s.prints("consume t --format lines --group g --limit 5001", counting(3, 5004)) // It ends inside a page.

	// Records that could not be written are not committed, and the member leaves.
	gone, out, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	gone.Close()
	unheard := s.command("consume t --group g")
	unheard.Stdout = out
	unheard.start().ends(0)
	s.ok("group describe g --json", `"members":[]`, `"committed_offset":5004`)

	s.prints("consume t --format lines --group g", counting(5004, 12_000))
	s.prints("consume t --group g", "")
	s.prints("consume t --group late --from latest", "")
	s.pipe("x", "produce t").ends(0)
	s.prints("consume t --group late --values", "\"x\"\n")
}

func TestConsumeTellsOfRecordsThatAnotherMemberHolds(t *testing.T) {
	s := newShell(t)
	s.ok("topic create t")
	s.pipe("a\nb\n", "produce t").ends(0)
	resp, err := http.Post(s.server.URL()+"/v1/groups/g/members/idle/poll", "application/json",
		strings.NewReader(`{"topics":["t"],"session_timeout":"5m"}`))
	if err != nil {
		t.Fatal(err)
	}
	resp.Body.Close()
	if out := s.run("consume t --group g").ends(0, "other members of the group have 2 records"); out != "" {
		t.Errorf("got another member's records: %s", out)
	}
	s.run("group delete g").ends(exitConflict, "group_active")
	s.prints("consume t --group g --member idle --format lines", "a\nb\n")
}

func TestFollowingOutlivesARestart(t *testing.T) {
	s := newShell(t)
	s = s.with("BROCK_URL=" + s.server.Proxy(keepAnswer))
	s.ok("topic create t")
	var followers []*process
	for _, flags := range []string{"", "--partition 0", "--group g"} {
		followers = append(followers, s.run("consume t --follow --format lines "+flags))
	}
	allHave := func(want string) func() bool {
		return func() bool {
			return !slices.ContainsFunc(followers, func(p *process) bool { return p.out.String() != want })
		}
	}
	s.pipe("a", "produce t").ends(0)
	eventually(t, "all have the first record", allHave("a\n"))
	s.server.Restart()
	s.pipe("b", "produce t").ends(0)
	eventually(t, "all have the second record", allHave("a\nb\n"))
	for _, p := range followers {
		interrupt(p).ends(0)
	}
	s.ok("group describe g --json", `"members":[]`, `"committed_offset":2`)
}

func TestConsumeCSV(t *testing.T) {
	s := newShell(t)
	s.ok("topic create t")
	s.pipe(`{"key":"=k","timestamp":"2026-03-04","value":{"=a":"@x","n":-1.50,"o":{"p":"q"}},"headers":{"h":"1"}}
		{"timestamp":"2026-03-04","value":{"n":null,"late":"two\nlines"}}
		{"timestamp":"2026-03-04","key_base64":"/w==","value_base64":"+w=="}`, "produce t --records").ends(0)
	s.prints("consume t --format csv --values --bom", byteOrderMark+`'=a,n,o,late,value_base64
'@x,-1.50,"{""p"":""q""}",,
,,,"two
lines",
,,,,'+w==
`)
	s.ok("consume t --format csv", "partition,offset,timestamp,key,value,headers,key_base64,value_base64,tombstone\n",
		`0,0,2026-03-04T00:00:00.000Z,'=k,"{""=a""`, `"{""h"":""1""}",,,`+"\n", "0,2,2026-03-04T00:00:00.000Z,,,,/w==,'+w==,\n")

	// A member that comes after the header is written is never dropped unasked.
	s.ok("topic create wide")
	s.pipe(strings.Repeat(`{"a":1}`, pageRecords)+`{"a":2,"b":3}`, "produce wide").ends(0)
	s.run("consume wide --format csv --values").ends(exitBadData, `"b"`, "--columns")
	s.ok("consume wide --format csv --columns b,a", "b,a\n,1\n", "\n3,2\n")
}

func TestDefused(t *testing.T) {
	for cell, want := range map[string]string{
		"=1+1": "'=1+1", "+cmd|x": "'+cmd|x", "-2+3": "'-2+3", "@SUM(A1)": "'@SUM(A1)", " =1": "' =1", "\u200b=1": "'\u200b=1", "＝1": "'＝1",
		"\t=1": "\t'=1", "a;=1": "a;'=1", "a\n-f(1);=2": "a\n'-f(1);'=2", `a;"=1`: `a;'"=1`,
		"": "", "-5": "-5", "-19,90": "-19,90", "+1.5e3": "+1.5e3", "a=b": "a=b", "list\n- milk": "list\n- milk",
	} {
		if got := string(defused([]byte(cell))); got != want {
			t.Errorf("%q: got %q, want %q", cell, got, want)
		}
	}
}

func TestFollowEndsWithItsReader(t *testing.T) {
	s := newShell(t)
	s.ok("topic create t")
	s.pipe("a\n", "produce t").ends(0)
	for _, flags := range []string{"", "--partition 0", "--group g"} {
		reader, out, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		follower := s.command("consume t --follow " + flags)
		follower.Stdout = out
		follower.start()
		out.Close()
		if _, err := reader.Read(make([]byte, 1000)); err != nil {
			t.Fatal(err)
		}
		reader.Close()
		follower.ends(0)
	}
	s.ok("group describe g --json", `"members":[]`)
}
