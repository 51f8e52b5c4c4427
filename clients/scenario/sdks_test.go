package scenario

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/brocklog/brock/internal/brocktest"
)

func TestMain(m *testing.M) { brocktest.Main(m) }

// sdk says how to run one SDK's programs, from its directory.
type sdk struct {
	driver []string
	// suite is its own tests, which get a server in BROCK_URL. Go's are ordinary Go tests.
	suite []string
}

var python = cmp.Or(os.Getenv("PYTHON"), "python3")

var sdks = map[string]sdk{
	"go":         {},
	"typescript": {[]string{"node", "test/scenario.mjs"}, []string{"node", "--test", "test/client.test.mjs"}},
	"python":     {[]string{python, "tests/scenario.py"}, []string{python, "-m", "unittest", "discover", "tests"}},
}

func eachSDK(t *testing.T, test func(t *testing.T, name string)) {
	for name := range strings.SplitSeq(cmp.Or(os.Getenv("BROCK_SDKS"), "go"), ",") {
		if _, ok := sdks[name]; !ok {
			t.Fatalf("BROCK_SDKS names %q; use go, typescript or python", name)
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, name)
		})
	}
}

func command(t *testing.T, name string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Env = "../"+name, append(os.Environ(), "PYTHONPATH=src")
	return cmd
}

func driver(t *testing.T, name string, urls ...string) *exec.Cmd {
	args := sdks[name].driver
	if name == "go" {
		args = []string{t.TempDir() + "/driver"}
		if out, err := exec.Command("go", "build", "-o", args[0], "./drivers/go").CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	}
	return command(t, name, append(args, urls...)...)
}

func TestSuite(t *testing.T) {
	eachSDK(t, func(t *testing.T, name string) {
		if sdks[name].suite == nil {
			t.Skip("go test runs it directly")
		}
		const token = "a-token-for-the-sdk-suites-0123456789"
		cmd := command(t, name, sdks[name].suite...)
		cmd.Env = append(cmd.Env, "BROCK_URL="+brocktest.Start(t, "BROCK_ADMIN_TOKEN="+token).URL(), "BROCK_TOKEN="+token)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	})
}
