package connect_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	brock "github.com/brocklog/brock/clients/go"
	"github.com/brocklog/brock/internal/brocktest"
	"github.com/brocklog/brock/internal/pgtest"
)

// These tests run the real commands. Those that need another program skip unless its variable is set, as .ci/steps/45-connect does.
func TestMain(m *testing.M) {
	brocktest.Main(m)
	if sharedServer != nil {
		sharedServer.Close()
	}
}

func need(t *testing.T, variable string) string {
	t.Helper()
	if os.Getenv(variable) == "" {
		t.Skip(variable + " is not set")
	}
	return os.Getenv(variable)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got  %v\nwant %v", got, want)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("no %q in:\n%s", part, text)
		}
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(90 * time.Second); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// lab is a Brock server, and perhaps a database, with commands that know of both.
type lab struct {
	*testing.T
	server *brocktest.Server
	client *brock.Client
	env    []string
	// lose, if set, sees each answer to a command, and can turn it into a broken connection.
	lose atomic.Pointer[func(*http.Response) bool]

	// name is the database's, and suits a source, since slots are shared among a server's databases.
	name, url string
	connMu    sync.Mutex
	conn      *pgx.Conn
}

func newLab(t *testing.T, serverEnv ...string) *lab {
	t.Parallel()
	l := &lab{T: t, server: brocktest.Start(t, serverEnv...)}
	l.env = []string{"BROCK_URL=" + l.server.Proxy(func(answer *http.Response) bool {
		lose := l.lose.Load()
		return lose != nil && (*lose)(answer)
	})}
	var err error
	l.client, err = brock.New(brock.Config{URLs: []string{l.server.Proxy(func(*http.Response) bool { return false })}})
	check(t, err)
	return l
}

var (
	sharedOnce   sync.Once
	sharedServer *pgtest.Server
	sharedError  error
	databases    atomic.Int32
)

// The defaults for dates, bytes and floats are as awkward as they can be, since the commands must not depend on them.
var postgresSettings = []string{
	"wal_level=logical", "max_replication_slots=50", "max_wal_senders=50", "max_connections=200", "logical_decoding_work_mem=64kB",
	"datestyle=German", "timezone=Asia/Kathmandu", "bytea_output=escape", "extra_float_digits=-3", "intervalstyle=sql_standard",
}

// newDatabaseLab has a new database on a server that tests share.
func newDatabaseLab(t *testing.T, serverEnv ...string) *lab {
	bin := need(t, "BROCK_TEST_POSTGRES")
	l := newLab(t, serverEnv...)
	sharedOnce.Do(func() { sharedServer, sharedError = pgtest.New(context.Background(), bin, postgresSettings...) })
	check(t, sharedError)
	l.useDatabase(sharedServer)
	return l
}

// newPostgresLab has a PostgreSQL server of its own.
func newPostgresLab(t *testing.T, settings ...string) (*lab, *pgtest.Server) {
	bin := need(t, "BROCK_TEST_POSTGRES")
	l := newLab(t)
	server, err := pgtest.New(t.Context(), bin, settings...)
	check(t, err)
	t.Cleanup(server.Close)
	l.useDatabase(server)
	return l, server
}

func (l *lab) useDatabase(server *pgtest.Server) {
	l.name = fmt.Sprint("db", databases.Add(1))
	l.url = server.URL("postgres")
	l.exec("CREATE DATABASE " + l.name)
	check(l.T, l.conn.Close(l.Context()))
	l.url = server.URL(l.name)
}

// withConn lends the lab's connection, which it opens again after an outage.
func (l *lab) withConn(use func(*pgx.Conn) error) (err error) {
	l.connMu.Lock()
	defer l.connMu.Unlock()
	if l.conn == nil || l.conn.Ping(l.Context()) != nil {
		if l.conn, err = pgx.Connect(l.Context(), l.url+"&extra_float_digits=3&default_query_exec_mode=exec"); err != nil {
			return err
		}
	}
	return use(l.conn)
}

// exec runs each argument as a transaction of its own.
func (l *lab) exec(transactions ...string) {
	l.Helper()
	for _, sql := range transactions {
		check(l.T, l.withConn(func(conn *pgx.Conn) error {
			_, err := conn.Exec(l.Context(), sql)
			return err
		}))
	}
}

func (l *lab) query(sql string) (text string) {
	l.Helper()
	check(l.T, l.withConn(func(conn *pgx.Conn) error {
		return conn.QueryRow(l.Context(), "SELECT coalesce(("+sql+")::text, '')").Scan(&text)
	}))
	return text
}

// difference lists some rows that only one of two tables has. It compares their text, which tells 1.0 from 1.00.
func (l *lab) difference(a, b string) string {
	l.Helper()
	return l.query(fmt.Sprintf(`SELECT string_agg(left(line, 2000), E'\n') FROM (
		(SELECT '< ' || r AS line FROM (SELECT t::text AS r FROM %s t EXCEPT SELECT t::text FROM %s t) only_a LIMIT 5) UNION ALL
		(SELECT '> ' || r FROM (SELECT t::text AS r FROM %[2]s t EXCEPT SELECT t::text FROM %[1]s t) only_b LIMIT 5)) lines`, a, b))
}

// process is a running command.
type process struct {
	cmd  *exec.Cmd
	done chan struct{}
	mu   sync.Mutex
	out  bytes.Buffer
}

func (p *process) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.out.Write(text)
}

func (p *process) output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.out.String()
}

func (p *process) signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

func (p *process) kill() {
	p.signal(syscall.SIGKILL)
	<-p.done
}

func (p *process) exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

func (l *lab) start(args ...string) *process {
	l.Helper()
	return l.startProgram(brocktest.Binary(l.T), args...)
}

func (l *lab) startProgram(program string, args ...string) *process {
	l.Helper()
	p := &process{cmd: exec.Command(program, args...), done: make(chan struct{})}
	p.cmd.Env = append([]string{"BROCK_POSTGRES_URL=" + l.url}, l.env...)
	p.cmd.Dir = l.TempDir()
	p.cmd.Stdout, p.cmd.Stderr = p, p
	check(l.T, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait()
		close(p.done)
	}()
	l.Cleanup(func() {
		p.kill()
		if l.Failed() {
			out := p.output()
			l.Logf("%v:\n%s", args, out[max(0, len(out)-2000):])
		}
	})
	return p
}

// expect waits for a command to end with a status, and returns its output.
func (l *lab) expect(status int, p *process) string {
	l.Helper()
	eventually(l.T, "the command's end", p.exited)
	equal(l.T, p.cmd.ProcessState.ExitCode(), status)
	return p.output()
}

func (l *lab) awaitOutput(p *process, text string) {
	l.Helper()
	eventually(l.T, text, func() bool { return p.exited() || strings.Contains(p.output(), text) })
	contains(l.T, p.output(), text)
}

func (l *lab) source(flags ...string) *process {
	return l.start(append([]string{"source", "postgres", l.name}, flags...)...)
}

func (l *lab) sink(topic, table string, flags ...string) *process {
	return l.start(append([]string{"sink", "postgres", "to-" + table, "--topic", topic, "--table", table}, flags...)...)
}

func (l *lab) topicOf(table string) string { return l.name + ".public." + table }

// mirror brings the table NAME_copy up to date by way of Brock, and checks that it equals its original.
func (l *lab) mirror(table string, sourceFlags ...string) {
	l.Helper()
	l.expect(0, l.source(append(sourceFlags, "--once", "--tables", table)...))
	l.expect(0, l.sink(l.topicOf(table), table+"_copy", "--once"))
	equal(l.T, l.difference(table, table+"_copy"), "")
}

func (l *lab) createTopic(name string, settings brock.TopicSettings) {
	l.Helper()
	_, _, err := l.client.CreateTopic(l.Context(), name, settings)
	check(l.T, err)
}

func (l *lab) produce(topic string, values ...string) {
	l.Helper()
	var records []brock.RecordInput
	for _, value := range values {
		records = append(records, brock.RecordInput{Value: []byte(value)})
	}
	_, err := l.client.Produce(l.Context(), topic, records...)
	check(l.T, err)
}

func (l *lab) count(topic string) int64 {
	l.Helper()
	found, err := l.client.Topic(l.Context(), topic)
	if errors.Is(err, brock.ErrTopicNotFound) {
		return 0
	}
	check(l.T, err)
	return found.MessageCount
}

func (l *lab) records(topic string) (all []brock.Record) {
	l.Helper()
	for record, err := range l.client.Follower(topic, brock.FollowOptions{UntilCaughtUp: true, Limit: 20_000}).Records(l.Context()) {
		check(l.T, err)
		all = append(all, record)
	}
	return all
}

type event struct {
	Op            string
	Before, After json.RawMessage
	Unchanged     []string
	Omitted       []string
	Source        struct{ Table, Position string }
}

func (l *lab) parse(record brock.Record) (e event) {
	l.Helper()
	if !record.Tombstone {
		check(l.T, json.Unmarshal(record.Value, &e))
	}
	return e
}

// history gives each record of a topic as its op, or x for a tombstone, and its key.
func (l *lab) history(topic string) string {
	l.Helper()
	var steps []string
	for _, record := range l.records(topic) {
		switch e := l.parse(record); {
		case record.Tombstone:
			steps = append(steps, "x"+string(record.Key))
		case e.Op == "t":
			steps = append(steps, "t")
		default:
			steps = append(steps, e.Op+string(record.Key))
		}
	}
	return strings.Join(steps, " ")
}

// setupTransactions is how many a new source makes before its first rows: a claim, its setup and its slot's start.
const setupTransactions = 3

// holdTransactionsFrom lets Brock take the commands' n-th transaction, but keeps back the answers from there on until release is closed.
func (l *lab) holdTransactionsFrom(n int32, release <-chan struct{}) (reached func() bool) {
	var seen atomic.Int32
	l.lose.Store(new(func(answer *http.Response) bool {
		if answer.Request.URL.Path == "/v1/transactions" && seen.Add(1) >= n {
			select {
			case <-release:
			case <-l.Context().Done():
			}
		}
		return false
	}))
	return func() bool { return seen.Load() >= n }
}

// killAfterTransactions starts a command, and kills it once Brock has taken n of its transactions, before it hears of the last.
func (l *lab) killAfterTransactions(n int32, start func() *process) {
	l.Helper()
	killed := make(chan struct{})
	defer close(killed)
	reached := l.holdTransactionsFrom(n, killed)
	p := start()
	eventually(l.T, "the transactions", func() bool { return reached() || p.exited() })
	equal(l.T, p.exited(), false)
	p.kill()
}
