package console_test

import (
	"html"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/brocklog/brock"
	"github.com/brocklog/brock/internal/brocktest"
)

func TestMain(m *testing.M) { brocktest.Main(m) }

const adminToken = "an-admin-token-for-the-reference-tests"

// commandsOf returns the commands on a server's /docs by the id of their element. The first steps have none.
func commandsOf(t *testing.T, server *brocktest.Server) map[string]string {
	t.Helper()
	answer, err := http.Get(server.URL() + "/docs/")
	if err != nil {
		t.Fatal(err)
	}
	defer answer.Body.Close()
	page, err := io.ReadAll(answer.Body)
	if err != nil || answer.StatusCode != http.StatusOK {
		t.Fatalf("/docs/: status %d, error %v: %.500s", answer.StatusCode, err, page)
	}
	commands := map[string]string{}
	block := regexp.MustCompile(`<pre class="command"(?: id="([^"]+)")?>([^<]+)</pre>`)
	for _, match := range block.FindAllStringSubmatch(string(page), -1) {
		commands[match[1]] += html.UnescapeString(match[2]) + "\n"
	}
	return commands
}

// run gives a script to the shell, and fails at the first answer that is not a success.
func run(t *testing.T, script string) string {
	t.Helper()
	const strictCurl = `curl() { command curl --silent --show-error --fail --max-time 60 "$@"; }` + "\n"
	shell := exec.CommandContext(t.Context(), "sh", "-euc", strictCurl+script)
	shell.Dir = t.TempDir()
	shell.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + shell.Dir, "BROCK_TOKEN=" + adminToken}
	output, err := shell.CombinedOutput()
	if err != nil {
		t.Fatalf("%v; an operation that needs more than the first steps says so in its x-example\n%s\n%s", err, script, output)
	}
	return string(output)
}

func needCurl(t *testing.T) {
	t.Helper()
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("curl is not installed")
	}
}

// startCluster starts enough nodes for one to be removed, and returns the first.
func startCluster(t *testing.T, env ...string) *brocktest.Server {
	t.Helper()
	listeners := make([]net.Listener, 4)
	peers := make([]string, len(listeners))
	for i := range listeners {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		listeners[i] = listener
		peers[i] = listener.Addr().String()
	}
	for _, listener := range listeners {
		listener.Close()
	}
	nodes := make([]*brocktest.Server, len(peers))
	var started sync.WaitGroup
	for i, peer := range peers {
		own := []string{"BROCK_PEER_LISTEN=" + peer, "BROCK_PEERS=" + strings.Join(peers, ","), "BROCK_CLUSTER_SECRET=" + adminToken}
		started.Go(func() { nodes[i] = brocktest.Start(t, append(own, env...)...) })
	}
	started.Wait()
	if t.Failed() {
		t.FailNow()
	}
	return nodes[0]
}

func TestFirstStepsGetARecordInAndOut(t *testing.T) {
	needCurl(t)
	steps := commandsOf(t, brocktest.Start(t))[""]
	if strings.Contains(steps, "Authorization") {
		t.Errorf("a server that asks for no token shows\n%s", steps)
	}
	if output := run(t, steps); !strings.Contains(output, `"key":"user-7","value":{"total":19.90}`) {
		t.Errorf("the record did not come back:\n%s", output)
	}
}

func TestEveryOperationsCommandWorksAfterTheFirstSteps(t *testing.T) {
	needCurl(t)
	for _, match := range regexp.MustCompile(`operationId: (\w+)`).FindAllStringSubmatch(string(brock.Spec), -1) {
		id := match[1]
		t.Run(id, func(t *testing.T) {
			t.Parallel()
			start := brocktest.Start
			if id == "removeNode" {
				start = startCluster
			}
			commands := commandsOf(t, start(t, "BROCK_ADMIN_TOKEN="+adminToken))
			if commands["try-"+id] == "" {
				t.Fatal("the page has no command for it")
			}
			run(t, commands[""]+commands["try-"+id])
		})
	}
}
