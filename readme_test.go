package brock_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/brocklog/brock/internal/brocktest"
	"github.com/brocklog/brock/internal/pgtest"
)

func TestMain(m *testing.M) { brocktest.Main(m) }

// readmeSections says what the commands under each heading must do, after those of the first screen.
var readmeSections = map[string]struct {
	// prepare provides what the commands need besides a server, or skips the test.
	prepare func(*reader)
	// endless says that the last command runs until it is stopped.
	endless bool
	prints  []string
	writes  string
}{
	"A Kafka client": {prepare: needKcat, prints: []string{`{"total":19.90}`, `{"total":5.00}`}},
	"A queue":        {endless: true, prints: []string{`{"total":19.90}`}},
	"PostgreSQL":     {prepare: startShopDatabase, writes: "archive/date=*/*.parquet"},
	"Going on":       {endless: true, prints: []string{`"key":"user-8"`, `"cursor":`, "data: "}},
}

var (
	shellBlock   = regexp.MustCompile("(?s)```sh\n(.*?)```")
	kafkaAddress = regexp.MustCompile(`Kafka's clients are served.*?(127\.0\.0\.1:\d+)`)
)

func TestREADMECommandsWork(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("curl is not installed")
	}
	readme, err := os.ReadFile("README.md")
	check(t, err)
	sections := strings.Split(string(readme), "\n## ")
	firstSteps, found := strings.CutPrefix(commandsIn(sections[0]), "make run\n")
	if !found || !regexp.MustCompile(`^(curl .*\n){3}$`).MatchString(firstSteps) {
		t.Fatalf("the first screen must be make run and three curl commands, not\n%s", commandsIn(sections[0]))
	}

	tested := 0
	for _, section := range sections[1:] {
		heading, _, _ := strings.Cut(section, "\n")
		commands := commandsIn(section)
		if commands == "" {
			continue
		}
		want, known := readmeSections[heading]
		if !known {
			t.Fatalf("add what the commands of %q must do to readmeSections", heading)
		}
		tested++
		t.Run(heading, func(t *testing.T) {
			t.Parallel()
			r := &reader{T: t, dir: t.TempDir()}
			if want.prepare != nil {
				want.prepare(r)
			}
			r.makeRun(section)
			r.run(firstSteps, false, `"key":"user-7","value":{"total":19.90}`)
			r.run(commands, want.endless, want.prints...)
			if want.writes == "" {
				return
			}
			written, err := filepath.Glob(filepath.Join(r.dir, want.writes))
			check(t, err)
			if len(written) == 0 {
				t.Errorf("no file %s was written", want.writes)
			}
		})
	}
	if tested != len(readmeSections) {
		t.Errorf("the README has commands in %d sections, and readmeSections has %d", tested, len(readmeSections))
	}
}

func commandsIn(markdown string) string {
	var commands strings.Builder
	for _, block := range shellBlock.FindAllStringSubmatch(markdown, -1) {
		commands.WriteString(block[1])
	}
	return commands.String()
}

// reader types the README's commands in a directory of its own.
type reader struct {
	*testing.T
	dir, url string
	// addresses has each address of the README, followed by the one that stands for it here.
	addresses []string
}

// makeRun starts the server as the section says to, on ports that are free.
func (r *reader) makeRun(section string) {
	var env []string
	if strings.Contains(section, "`BROCK_KAFKA_LISTEN=127.0.0.1:9092 make run`") {
		env = append(env, "BROCK_KAFKA_LISTEN=127.0.0.1:0")
	}
	server := brocktest.Start(r.T, env...)
	r.url = server.URL()
	r.addresses = append(r.addresses, "localhost:7092", strings.TrimPrefix(r.url, "http://"))
	if match := kafkaAddress.FindStringSubmatch(server.Log()); match != nil {
		r.addresses = append(r.addresses, "localhost:9092", match[1])
	}
	check(r.T, os.Mkdir(filepath.Join(r.dir, "bin"), 0o700))
	check(r.T, os.Symlink(brocktest.Binary(r.T), filepath.Join(r.dir, "bin", "brock")))
}

// run gives commands to the shell, and waits until all have succeeded and printed what is wanted.
func (r *reader) run(commands string, endless bool, wanted ...string) {
	const strictCurl = `curl() { command curl --silent --show-error --fail "$@"; }` + "\n"
	commands = strings.NewReplacer(r.addresses...).Replace(commands)
	if strings.Contains(commands, "localhost") {
		r.Fatalf("a command has an address that is not the test's:\n%s", commands)
	}
	output, err := os.Create(filepath.Join(r.TempDir(), "output"))
	check(r.T, err)
	defer output.Close()
	shell := exec.Command("sh", "-euc", strictCurl+commands)
	shell.Dir = r.dir
	shell.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.dir, "BROCK_URL=" + r.url}
	shell.Stdout, shell.Stderr = output, output
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	check(r.T, shell.Start())
	exited := make(chan error, 1)
	go func() { exited <- shell.Wait() }()

	timeout := time.After(time.Minute)
	for {
		select {
		case err := <-exited:
			if err != nil || endless || !holdsAll(r.read(output), wanted) {
				r.Fatalf("ended with error %v, and should print %q:\n%s\n%s", err, wanted, commands, r.read(output))
			}
			return
		case <-timeout:
			check(r.T, syscall.Kill(-shell.Process.Pid, syscall.SIGKILL))
			r.Fatalf("still running, and should print %q:\n%s\n%s", wanted, commands, r.read(output))
		case <-time.After(20 * time.Millisecond):
			if endless && holdsAll(r.read(output), wanted) {
				check(r.T, syscall.Kill(-shell.Process.Pid, syscall.SIGKILL))
				return
			}
		}
	}
}

func (r *reader) read(file *os.File) string {
	text, err := os.ReadFile(file.Name())
	check(r.T, err)
	return string(text)
}

func holdsAll(text string, parts []string) bool {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return false
		}
	}
	return true
}

func needKcat(r *reader) {
	if _, err := exec.LookPath("kcat"); err != nil {
		r.Skip("kcat is not installed")
	}
}

func startShopDatabase(r *reader) {
	programs := os.Getenv("BROCK_TEST_POSTGRES")
	if programs == "" {
		r.Skip("BROCK_TEST_POSTGRES is not set")
	}
	server, err := pgtest.New(r.Context(), programs, "wal_level=logical")
	check(r.T, err)
	r.Cleanup(server.Close)
	conn, err := pgx.Connect(r.Context(), server.URL("postgres"))
	check(r.T, err)
	_, err = conn.Exec(r.Context(), "CREATE TABLE orders (id int PRIMARY KEY, total numeric); INSERT INTO orders VALUES (7, 19.90)")
	check(r.T, err)
	check(r.T, conn.Close(r.Context()))
	r.addresses = append(r.addresses, "postgres://localhost/shop", "'"+server.URL("postgres")+"'")
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
