package scenario

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brocklog/brock/internal/brocktest"
)

var (
	programDir string
	building   sync.Mutex
	built      = map[string]string{}
)

func TestMain(m *testing.M) {
	var err error
	if programDir, err = os.MkdirTemp("", "scenario"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(programDir)
	brocktest.Main(m)
}

// sdk says how to run one SDK's programs, from its directory.
type sdk struct {
	dir            string
	driver, puppet []string
	// suite is its own tests, which get a server in BROCK_URL. Go's are ordinary Go tests.
	suite []string
}

var python = cmp.Or(os.Getenv("PYTHON"), "python3")

var sdks = map[string]sdk{
	"go": {dir: "go"},
	"typescript": {
		dir: "typescript", driver: []string{"node", "test/scenario.mjs"}, puppet: []string{"node", "test/puppet.mjs"},
		suite: []string{"node", "--test", "test/client.test.mjs", "test/defaults.test.mjs", "test/worker.test.mjs"},
	},
	"python": {
		dir: "python", driver: []string{python, "tests/scenario.py"}, puppet: []string{python, "tests/puppet.py"},
		suite: []string{python, "-m", "unittest", "discover", "tests"},
	},
	"asyncio": {
		dir: "python", driver: []string{python, "tests/aio/scenario.py"}, puppet: []string{python, "tests/aio/puppet.py"},
		suite: []string{python, "-m", "unittest", "discover", "tests/aio"},
	},
}

func eachSDK(t *testing.T, test func(t *testing.T, name string)) {
	for name := range strings.SplitSeq(cmp.Or(os.Getenv("BROCK_SDKS"), "go"), ",") {
		if _, ok := sdks[name]; !ok {
			t.Fatalf("BROCK_SDKS names %q; use go, typescript, python or asyncio", name)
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
	cmd.Dir, cmd.Env = "../"+sdks[name].dir, append(os.Environ(), "PYTHONPATH=src")
	return cmd
}

func driver(t *testing.T, name string, urls ...string) *exec.Cmd {
	args := sdks[name].driver
	if name == "go" {
		args = []string{goProgram(t, "./drivers/go")}
	}
	return command(t, name, append(args, urls...)...)
}

// goProgram returns the path of a program, which it builds once.
func goProgram(t *testing.T, pkg string) string {
	building.Lock()
	defer building.Unlock()
	if built[pkg] == "" {
		path := filepath.Join(programDir, strings.ReplaceAll(pkg, "/", "-"))
		if out, err := exec.Command("go", "build", "-o", path, pkg).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		built[pkg] = path
	}
	return built[pkg]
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
