package cli

import (
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	brock "github.com/brocklog/brock/clients/go"
	"github.com/brocklog/brock/internal/brocktest"
)

func TestTopics(t *testing.T) {
	s := newShell(t)
	s.ok("topic list", "No topics")
	s.prints("topic list --json", `{"topics":[]}`+"\n")
	s.ok("topic create orders --partitions 3 --retention-time 168h --retention-bytes 1.5GiB", "Created topic orders with 3 partitions")
	s.ok("topic create orders --partitions 3", "already exists")
	s.run("topic create orders --partitions 4").ends(exitConflict, "topic_exists")
	s.ok("topic create prices --compact --json", `"compact":true`)
	s.ok("topic list", "7d, up to 1.5 GiB a partition", "forever, compacted")

	s.pipe(counting(0, 200), "produce orders --partition 1").ends(0)
	s.pipe(counting(0, 20), "produce orders --partition 0").ends(0)
	eventually(t, "the counts are current", func() bool { return decoded[brock.Topic](t, s.ok("topic describe orders --json")).MessageCount == 220 })
	s.ok("topic describe orders", "20     ██\n", "200    "+strings.Repeat("█", 20)+" hot\n", "2.73 times the average")

	s.ok("topic alter orders --partitions 4 --retention-bytes -1", "warning:", "4 (murmur2)", "Retention       7d\n")
	s.run("topic alter orders --retention-time 30").ends(exitUsage, "unit")
	s.ok("__complete topic describe o", "orders\n:4")
	s.ok("topic delete orders", "Deleted topic orders")
	s.run("topic describe orders").ends(exitNotFound, "brock topic create")
}

func TestWrongCommandLines(t *testing.T) {
	s := newShell(t)
	for line, part := range map[string]string{
		"topik":                                    "did you mean topic",
		"topic crate orders":                       "did you mean create",
		"cluster nonsense":                         "brock cluster --help",
		"topic create":                             "brock topic create TOPIC",
		"topic create a/b":                         "name",
		"topic create t --partitions many":         "whole number",
		"topic create t --retention-bytes 1,5GB":   "1.5GiB",
		"topic alter t":                            "give a setting",
		"topic list --token secret":                "unknown flag",
		"topic list --url ftp://127.0.0.1":         "not a server URL",
		"topic list --token-file absent":           "absent",
		"produce t absent.csv":                     "absent.csv",
		"produce t .":                              "directory",
		"produce t --format xml":                   "--format",
		"produce t --key a --key-field b":          "not both",
		"produce t --charset klingon":              "--charset",
		"produce t --records --key a":              "its own key",
		"consume t --group g --partition 0":        "group reset",
		"consume t --offset 1 --from latest":       "only one",
		"consume t --columns a":                    "--format csv",
		"group reset g":                            "say where to",
		"group reset g --offset 3":                 "--partition",
		"token create shop --grant produce":        "ACTION:RESOURCE",
		"cluster remove two":                       "number",
		"bench --rate 0":                           "--rate",
		"bench --duration 5":                       "unit",
		"backup .":                                 "not a regular file",
		"produce t --header a=1 --header a=2":      "twice",
		"produce t --timestamp-field t --timezone": "needs an argument",
	} {
		s.run(line).ends(exitUsage, part)
	}
	s.with("BROCK_PARTITIONS=many").run("topic create t").ends(exitUsage, "BROCK_PARTITIONS")
}

func TestEveryCommandHasAnExample(t *testing.T) {
	root := &cobra.Command{}
	AddCommands(root)
	for todo := root.Commands(); len(todo) > 0; todo = append(todo[1:len(todo):len(todo)], todo[0].Commands()...) {
		if cmd := todo[0]; !cmd.HasSubCommands() && !strings.Contains(cmd.Example, "brock"+cmd.CommandPath()) {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
	}
}

func TestReachingTheServer(t *testing.T) {
	s := newShell(t)
	broken := brocktest.BrokenNode(t)
	s.run("topic list --retry-for 0 --url "+broken).ends(exitUnavailable, "BROCK_URL")
	s.ok("cluster --url "+broken+","+strings.TrimPrefix(s.server.URL(), "http://"), "NODE", "up")
	s.ok("cluster list --json", `"self":1`)
	s.run("cluster remove 7").ends(exitNotFound)
	s.ok("cluster recover --help", "--confirm")

	target, _ := url.Parse(s.server.URL())
	secure := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(target))
	defer secure.Close()
	s.file("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})))
	s.run("topic list --url "+secure.URL).ends(exitUnavailable, "--ca-file")
	s.ok("topic list --ca-file ca.pem --url " + secure.URL)
}

func TestTokens(t *testing.T) {
	const adminToken = "an-admin-token-that-is-long-enough"
	s := newShell(t, "BROCK_ADMIN_TOKEN="+adminToken)
	s.run("topic list").ends(exitDenied, "BROCK_TOKEN")
	admin := s.with("BROCK_TOKEN=" + adminToken)
	admin.ok("topic create orders")
	secret := admin.ok("token create shop --grant produce:orders* --grant group:g")
	if listed := admin.ok("token list", "shop", "produce:orders*,group:g"); strings.Contains(listed, strings.TrimSpace(secret)) {
		t.Errorf("the list shows the secret: %s", listed)
	}
	admin.run("token create shop --grant admin").ends(exitConflict)

	s.file("shop.token", secret)
	s.pipe("x", "produce orders --token-file shop.token").ends(0, "Stored 1 record ")
	s.run("consume orders --token-file shop.token").ends(exitDenied)
	s.run("backup b --token-file shop.token").ends(exitDenied)
	admin.ok("token revoke shop")
	s.pipe("x", "produce orders --token-file shop.token").ends(exitDenied)
}

func TestGroups(t *testing.T) {
	s := newShell(t)
	s.ok("topic create t --partitions 2")
	for partition := range 2 {
		s.pipe(counting(0, 5), fmt.Sprint("produce t --partition ", partition)).ends(0)
	}
	s.ok("group list", "No groups")
	s.ok("consume t --group g")
	s.ok("group reset g --to earliest --dry-run", "t      1          5     0", "dry run")
	s.prints("consume t --group g", "")
	s.ok("group reset g --partition 1 --offset 3")
	s.ok("group describe g", "2 records", "empty")
	s.prints("consume t --group g --format lines", "3\n4\n")
	s.ok("group reset g --partition 0 --to -15m")
	s.prints("consume t --group g --format lines", counting(0, 5))
	s.run("group reset g --partition 2 --to latest").ends(exitNotFound, "0 to 1")
	s.ok("group reset new --topic t --to latest", "there was no group new")
	s.ok("group list --json", `"name":"new"`)
	s.ok("group delete g")
	s.run("group describe g").ends(exitNotFound)
}
