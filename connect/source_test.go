package connect_test

import (
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"testing"

	brock "github.com/brocklog/brock/clients/go"
)

const orders = "CREATE TABLE orders (id int PRIMARY KEY, total int); CREATE TABLE orders_copy (LIKE orders INCLUDING ALL); INSERT INTO orders VALUES (1, 1)"

func TestEachProblemComesWithTheStatementThatFixesIt(t *testing.T) {
	l, server := newPostgresLab(t)
	l.exec(`CREATE ROLE "re ader" LOGIN; CREATE SCHEMA shop; CREATE TABLE shop.keyless (id int); INSERT INTO shop.keyless VALUES (1);
		CREATE UNLOGGED TABLE shop.guarded (id int PRIMARY KEY); ALTER TABLE shop.guarded REPLICA IDENTITY NOTHING, ENABLE ROW LEVEL SECURITY`)
	l.env = append(l.env, "BROCK_POSTGRES_URL="+strings.Replace(l.url, "postgres@", "re%20ader@", 1))
	flags := []string{"--once", "--tables", "shop.keyless,shop.guarded"}

	output := l.expect(1, l.source(flags...))
	contains(t, output, "wal_level is replica", "may not replicate", "no primary key", "may not read", "row security", "not logged", "replica identity", "may not publish")
	equal(t, l.query("SELECT count(*) FROM pg_publication"), "0")
	for _, advice := range regexp.MustCompile(`(?m)(?:run|after): (.*;)$`).FindAllStringSubmatch(output, -1) {
		l.exec(strings.Replace(advice[1], "…", "id", 1))
	}
	server.Stop()
	check(t, server.Start(t.Context()))
	l.expect(0, l.source(flags...))
	equal(t, l.history(l.name+".shop.keyless"), `r{"id":1}`)

	contains(t, l.expect(1, l.source("--tables", "shop.absent")), "has no table shop.absent")
	contains(t, l.expect(1, l.source("--tables", "x; DROP TABLE y")), "is not a table's name")
	contains(t, l.expect(0, l.source("--drop")), "DROP PUBLICATION")
	equal(t, l.query("SELECT count(*) FROM pg_replication_slots"), "0")
}

func TestMissingChangesStopTheSource(t *testing.T) {
	cases := map[string]struct{ damage, complaint string }{
		"dropped slot":        {"SELECT pg_drop_replication_slot('SLOT')", "is gone"},
		"advanced slot":       {"SELECT pg_replication_slot_advance('SLOT', pg_current_wal_lsn())", "something else has read the slot"},
		"dropped publication": {"DROP PUBLICATION SLOT", "is gone"},
		"unpublished table":   {"ALTER PUBLICATION SLOT DROP TABLE orders", "out of the publication"},
		"replaced table":      {"ALTER TABLE orders RENAME TO old; CREATE TABLE orders (LIKE old INCLUDING ALL); INSERT INTO orders TABLE old", "was replaced"},
		"deleted position":    {".source-state", "has no position"},
		"deleted topic":       {".public.orders", "was deleted"},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			l := newDatabaseLab(t)
			l.exec(orders)
			l.expect(0, l.source("--once", "--tables", "orders"))
			l.exec("INSERT INTO orders VALUES (2, 2)")
			eventually(t, "the slot's release", func() bool {
				return l.query("SELECT active FROM pg_replication_slots WHERE database = current_database()") == "false"
			})
			if strings.HasPrefix(c.damage, ".") {
				check(t, l.client.DeleteTopic(t.Context(), l.name+c.damage))
			} else {
				l.exec(strings.ReplaceAll(c.damage, "SLOT", "brock_"+l.name))
			}
			for range 2 {
				contains(t, l.expect(1, l.source("--tables", "orders")), c.complaint, "--drop")
			}
			l.expect(0, l.source("--drop"))
			equal(t, l.query("SELECT count(*) FROM pg_publication"), "0")
			l.mirror("orders")
		})
	}
}

func TestASlotThatPostgresInvalidatedStopsTheSource(t *testing.T) {
	l, _ := newPostgresLab(t, "wal_level=logical", "max_slot_wal_keep_size=1MB")
	l.exec(orders)
	l.expect(0, l.source("--once", "--tables", "orders"))
	eventually(t, "the slot's loss", func() bool {
		l.exec("UPDATE orders SET total = total + 1", "SELECT pg_switch_wal()", "CHECKPOINT")
		return l.query("SELECT wal_status FROM pg_replication_slots") == "lost"
	})
	contains(t, l.expect(1, l.source("--tables", "orders")), "max_slot_wal_keep_size")
}

func TestAnIdleTableHoldsNoWALAndNoShutdown(t *testing.T) {
	l, server := newPostgresLab(t, "wal_level=logical")
	l.exec(orders)
	source := l.source("--tables", "orders")
	l.awaitOutput(source, "following changes")
	l.exec("CREATE TABLE other AS SELECT generate_series(1, 10000)")
	written := l.query("SELECT pg_current_wal_lsn()")
	eventually(t, "the slot to move on", func() bool {
		l.exec("CHECKPOINT")
		return l.query("SELECT restart_lsn >= '"+written+"' FROM pg_replication_slots") == "true"
	})

	server.Stop()
	check(t, server.Start(t.Context()))
	l.exec("INSERT INTO orders VALUES (2, 2)")
	eventually(t, "the change", func() bool { return l.count(l.topicOf("orders")) == 2 })
	source.signal(syscall.SIGTERM)
	l.expect(0, source)
}

func TestADroppedTableStopsARunningSource(t *testing.T) {
	l := newDatabaseLab(t)
	l.exec(orders)
	source := l.source("--tables", "orders")
	l.awaitOutput(source, "following changes")
	l.exec("DROP TABLE orders; CREATE TABLE orders (id int PRIMARY KEY)")
	contains(t, l.expect(1, source), "was replaced")
}

func TestTheGrantsThatTheGuideNames(t *testing.T) {
	const adminToken = "0123456789abcdef0123456789abcdef"
	l := newDatabaseLab(t, "BROCK_ADMIN_TOKEN="+adminToken)
	admin, err := brock.New(brock.Config{URLs: []string{l.server.URL()}, Token: adminToken})
	check(t, err)
	useToken := func(name, own string, grants ...brock.Grant) {
		for _, action := range []string{"manage", "produce", "consume", "group"} {
			grants = append(grants, brock.Grant{Action: action, Resource: own})
		}
		token, err := admin.CreateToken(t.Context(), name, grants...)
		check(t, err)
		l.env = append(l.env, "BROCK_TOKEN="+*token.Token)
	}
	l.exec(orders)
	useToken("source", l.name+".*")
	l.mirror("orders")
	l.expect(0, l.source("--drop"))

	archive := []string{"sink", "files", "archive", "--once", "--to", t.TempDir(), "--topic", l.topicOf("orders")}
	l.expect(6, l.start(archive...))
	useToken("files", "archive.sink-state", brock.Grant{Action: "consume", Resource: l.topicOf("orders")})
	l.expect(0, l.start(archive...))
}

func TestTablesComeAndGo(t *testing.T) {
	l := newDatabaseLab(t)
	l.exec(orders, "CREATE TABLE users (id int PRIMARY KEY); INSERT INTO users VALUES (1)")
	l.expect(0, l.source("--once", "--tables", "orders"))
	l.exec("INSERT INTO users VALUES (2); INSERT INTO orders VALUES (2, 2)")
	l.expect(0, l.source("--once", "--tables", "users,orders"))
	l.exec("INSERT INTO users VALUES (3); INSERT INTO orders VALUES (3, 3)", "ALTER TABLE users RENAME TO people", "INSERT INTO people VALUES (4)")
	contains(t, l.expect(0, l.source("--once", "--tables", "people")), "no longer following public.orders")
	equal(t, l.history(l.topicOf("users")), `r{"id":1} r{"id":2} c{"id":3} c{"id":4}`)
	equal(t, l.history(l.topicOf("orders")), `r{"id":1} c{"id":2}`)
	contains(t, l.expect(1, l.source("--tables", "people", "--topic", "all")), "keep --topic as it was")
}

func TestMoreTablesThanATransactionTakes(t *testing.T) {
	l := newDatabaseLab(t)
	var tables []string
	var sql string
	for i := range 105 {
		tables = append(tables, fmt.Sprint("t", i))
		sql += fmt.Sprintf("CREATE TABLE t%d (id int PRIMARY KEY); INSERT INTO t%[1]d VALUES (1);", i)
	}
	list := strings.Join(tables, ",")
	l.exec(sql)
	l.expect(0, l.source("--once", "--tables", list))
	l.exec("TRUNCATE " + list)
	l.expect(0, l.source("--once", "--tables", list))
	for _, table := range tables {
		equal(t, l.history(l.topicOf(table)), `r{"id":1} t`)
	}
}

func TestATableRewrittenUnderTheSnapshotIsNotTakenAsEmpty(t *testing.T) {
	l := newDatabaseLab(t)
	l.exec(orders, "CREATE TABLE gate (id int PRIMARY KEY); INSERT INTO gate SELECT generate_series(1, 30000)")
	held := make(chan struct{})
	l.holdTransactionsFrom(setupTransactions+1, held)
	source := l.source("--once", "--tables", "gate,orders")
	l.awaitOutput(source, "copying public.gate")
	l.exec("ALTER TABLE orders ALTER total TYPE bigint")
	close(held)
	contains(t, l.expect(0, source), "was rewritten")
	equal(t, l.history(l.topicOf("orders")), `r{"id":1}`)
	equal(t, l.count(l.topicOf("gate")), 30000)
}
