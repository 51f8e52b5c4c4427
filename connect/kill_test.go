package connect_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// Every update raises a row's version by one, so a topic shows by itself whether a change is missing or repeated.
// The key's collation sorts unlike bytes do.
const accounts = `
	CREATE TABLE accounts (region text COLLATE "und-x-icu", id bigint, version int NOT NULL DEFAULT 0, note text NOT NULL, PRIMARY KEY (region, id));
	CREATE TABLE accounts_copy (LIKE accounts INCLUDING ALL); CREATE SEQUENCE ids START 1000000;
	INSERT INTO accounts SELECT (ARRAY['a', 'B', 'c'])[1 + i %% 3], i, 0, CASE WHEN i %% 200 = 0 THEN ` + large + ` ELSE 'small' END FROM generate_series(1, %d) i`

// churn returns a transaction that updates, inserts, deletes and moves rows all over the order of the keys.
func churn(random *rand.Rand, rows int) string {
	some := func(n int) string {
		from := random.IntN(rows)
		return fmt.Sprintf("region IN ('a', 'B', 'c') AND id BETWEEN %d AND %d", from, from+n)
	}
	return fmt.Sprintf(`
		UPDATE accounts SET version = version + 1 WHERE %s;
		UPDATE accounts SET version = version + 1 WHERE region IN ('a', 'B', 'c') AND id > (SELECT last_value - 10 FROM ids);
		INSERT INTO accounts SELECT r, nextval('ids'), 0, 'new' FROM unnest(ARRAY['a', 'B', 'c']) r;
		DELETE FROM accounts WHERE %s;
		UPDATE accounts SET region = CASE region WHEN 'a' THEN 'c' ELSE 'a' END, id = nextval('ids') WHERE %s`, some(30), some(2), some(20))
}

// checkAccounts replays the topic: each key must go r or c, then u with each next version, then perhaps d and a tombstone.
func (l *lab) checkAccounts() {
	l.Helper()
	type state struct {
		op      string
		version int
	}
	keys := map[string]state{}
	live := 0
	for _, record := range l.records(l.topicOf("accounts")) {
		e, last := l.parse(record), keys[string(record.Key)]
		var row struct{ Version int }
		_ = json.Unmarshal(e.After, &row)
		exists := last.op == "r" || last.op == "c" || last.op == "u"
		var ok bool
		switch e.Op {
		case "r", "c":
			ok = last.op == ""
			live++
		case "u":
			ok = exists && row.Version == last.version+1
		case "d":
			ok = exists
			live--
		default:
			e.Op = "tombstone"
			ok = last.op == "d"
		}
		if !ok {
			l.Fatalf("key %s: %s with version %d follows %+v, at %d/%d", record.Key, e.Op, row.Version, last, record.Partition, record.Offset)
		}
		keys[string(record.Key)] = state{e.Op, row.Version}
	}
	equal(l.T, fmt.Sprint(live), l.query("SELECT count(*) FROM accounts"))
}

func TestKillsInTheSnapshot(t *testing.T) {
	const rows = 60_000
	l := newDatabaseLab(t)
	l.exec(fmt.Sprintf(accounts, rows))
	random := rand.New(rand.NewPCG(1, 1))
	start := func() *process { return l.source("--tables", "accounts", "--partitions", "3") }
	// The first kills come at each step of the setup, and the others after some more rows or changes.
	for _, transactions := range []int32{1, 2, 3, 3, 3, 4, 3, 4} {
		l.killAfterTransactions(transactions, start)
		for range 10 {
			l.exec(churn(random, rows))
		}
	}
	copied := l.count(l.topicOf("accounts"))
	if copied == 0 || copied >= rows {
		t.Fatalf("the kills were to come within the snapshot, but the topic has %d records", copied)
	}
	l.mirror("accounts")
	l.checkAccounts()
}

func TestKillsInALargeTransaction(t *testing.T) {
	// The server also refuses the source's usual batches, as a proxy might.
	l := newDatabaseLab(t, "BROCK_MAX_BODY_BYTES=1MiB")
	l.exec(fmt.Sprintf(accounts, 8000))
	l.expect(0, l.source("--once", "--tables", "accounts"))
	l.exec("UPDATE accounts SET version = version + 1; UPDATE accounts SET id = id + 50000; UPDATE accounts SET version = version + 1")
	for before := int64(8000); before < 12000; before = l.count(l.topicOf("accounts")) {
		l.killAfterTransactions(7, func() *process { return l.source("--tables", "accounts") })
		// The group is no part of the position.
		check(t, l.client.Leave(t.Context(), l.name+".source-state", "writer", ""))
		check(t, l.client.DeleteGroup(t.Context(), l.name+".source-state"))
	}
	if stored := l.count(l.topicOf("accounts")); stored == 6*8000 {
		t.Fatal("the kills were to come within the transaction")
	}
	l.mirror("accounts")
	l.checkAccounts()
	equal(t, l.count(l.topicOf("accounts")), 6*8000)
}

func TestKillsOfEachPartInTurn(t *testing.T) {
	const rows = 10_000
	l, server := newPostgresLab(t, "wal_level=logical", "wal_sender_timeout=5s")
	l.exec(fmt.Sprintf(accounts, rows))
	topic := l.topicOf("accounts")
	var answers atomic.Int32
	l.lose.Store(new(func(*http.Response) bool { return answers.Add(1)%37 == 0 }))

	load, stopLoad := context.WithCancel(t.Context())
	defer stopLoad()
	loadEnded := make(chan struct{})
	go func() {
		defer close(loadEnded)
		random := rand.New(rand.NewPCG(2, 2))
		for ; load.Err() == nil; time.Sleep(30 * time.Millisecond) {
			_ = l.withConn(func(conn *pgx.Conn) error {
				_, err := conn.Exec(t.Context(), churn(random, rows))
				return err
			})
		}
	}()

	startSource := func() *process { return l.source("--tables", "accounts", "--partitions", "3") }
	startSink := func() *process { return l.sink(topic, "accounts_copy") }
	source := startSource()
	l.awaitOutput(source, "copying")
	sink := startSink()
	// awaitProgress waits until a row that is inserted from now on has gone all the way.
	awaitProgress := func() {
		t.Helper()
		newest := l.query("SELECT last_value FROM ids")
		eventually(t, "the mirror to move on", func() bool {
			equal(t, source.exited() || sink.exited(), false)
			return l.query("SELECT max(id) > "+newest+" FROM accounts_copy") == "true"
		})
	}
	faults := []func(){
		func() { source.kill(); source = startSource() },
		func() { sink.kill(); sink = startSink() },
		l.server.Restart,
		func() { check(t, server.Kill(t.Context())); check(t, server.Start(t.Context())) },
	}
	for range 3 {
		for _, fault := range faults {
			awaitProgress()
			fault()
		}
	}

	// Second copies wait. The source's takes over when the first freezes, which later wakes with a batch in its hands.
	awaitProgress()
	frozen, firstSink := source, sink
	source, sink = startSource(), startSink()
	l.awaitOutput(source, "another copy")
	l.awaitOutput(sink, "another copy")
	frozen.signal(syscall.SIGSTOP)
	firstSink.kill()
	l.awaitOutput(source, "following changes")
	awaitProgress()
	frozen.signal(syscall.SIGCONT)
	awaitProgress()

	stopLoad()
	<-loadEnded
	for _, p := range []*process{frozen, source, sink} {
		equal(t, p.exited(), false)
		p.kill()
	}
	l.mirror("accounts")
	l.checkAccounts()
	t.Logf("%d records", l.count(topic))
}
