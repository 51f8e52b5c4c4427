package connect_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	brock "github.com/brocklog/brock/clients/go"
)

// large is SQL for a text that stays too large for its row after compression, and so goes to the TOAST table.
const large = `(SELECT string_agg(md5(random()::text), '') FROM generate_series(1, 300))`

func TestTypesReachTheTopicAndComeBack(t *testing.T) {
	l := newDatabaseLab(t)
	cases := []struct{ sqlType, literal, json string }{
		{"bigint", "9223372036854775807", "9223372036854775807"},
		{"numeric", "123456789012345678901234567890.1234567890123456789000", "123456789012345678901234567890.1234567890123456789000"},
		{"numeric", "NaN", `"NaN"`},
		{"float8", "-Infinity", `"-Infinity"`},
		{"float8", "0.30000000000000004", "0.30000000000000004"},
		{"float4", "1e-30", "1e-30"},
		{"boolean", "false", "false"},
		{"text", "", `""`},
		{"text", "'); DROP TABLE t; --\n\\ \"é😀", `"'); DROP TABLE t; --\n\\ \"é😀"`},
		{"char(4)", "a", `"a   "`},
		{"bytea", `\x00ff5c`, `"AP9c"`},
		{"bytea", "", `""`},
		{"timestamptz", "2026-03-04 12:00:00.12+02", `"2026-03-04T10:00:00.120000Z"`},
		{"timestamp", "2026-03-04 10:00:00", `"2026-03-04T10:00:00.000000Z"`},
		{"timestamptz", "infinity", `"infinity"`},
		{"timestamptz", "0044-03-15 10:00:00+00 BC", `"0044-03-15 10:00:00+00 BC"`},
		{"timestamp", "12026-03-04 10:00:00", `"12026-03-04 10:00:00"`},
		{"date", "2026-03-04", `"2026-03-04"`},
		{"timetz", "10:00:00.5+02", `"10:00:00.5+02"`},
		{"interval", "-1 year +2 days -03:00:00", `"-1 years +2 days -03:00:00"`},
		{"uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", `"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"`},
		{"jsonb", `{"n": 1.10000000000000000001}`, `{"n":1.10000000000000000001}`},
		{"jsonb", "null", "null"},
		{"jsonb", `"text"`, `"text"`},
		{"json", `{"a":1,"a":"\u0000\ud800"}`, `{"a":1,"a":"\u0000\ud800"}`},
		{"bigint[]", "{{1,NULL},{9223372036854775807,3}}", "[[1,null],[9223372036854775807,3]]"},
		{"int[]", "{}", "[]"},
		{"int[]", "[0:1]={1,2}", `"[0:1]={1,2}"`},
		{"text[]", `{"",NULL,"NULL","a,\"b\\}"}`, `["",null,"NULL","a,\"b\\}"]`},
		{"bytea[]", `{"\\x00ff"}`, `["AP8="]`},
		{"timestamptz[]", `{"2026-03-04 10:00:00+00"}`, `["2026-03-04T10:00:00.000000Z"]`},
		{"jsonb[]", `{"[1, 2]",NULL,"\"a\""}`, `[[1,2],null,"a"]`},
		{"jsonb[]", `{"null"}`, `"{\"null\"}"`},
		{"box[]", "{(1,1),(0,0);(2,2),(1,1)}", `["(1,1),(0,0)","(2,2),(1,1)"]`},
		{"mood[]", "{glad}", `["glad"]`},
		{"price", "19.90", "19.90"},
		{"price[]", "{19.90}", "[19.90]"},
		{"pair", `(1,"a b")`, `"(1,\"a b\")"`},
		{"int4range", "[1,5)", `"[1,5)"`},
		{"bit(3)", "101", `"101"`},
	}
	var columns, literals []string
	for i, c := range cases {
		columns = append(columns, fmt.Sprintf("c%d %s", i, c.sqlType))
		literals = append(literals, "$q$"+c.literal+"$q$")
	}
	insert := func(id int) string {
		return fmt.Sprintf("INSERT INTO things VALUES (%d, %s); INSERT INTO things VALUES (%d)", id, strings.Join(literals, ", "), id+1)
	}
	l.exec(`CREATE TYPE mood AS ENUM ('glad'); CREATE DOMAIN price AS numeric(9, 2); CREATE TYPE pair AS (a int, b text);
		CREATE TABLE things (id int PRIMARY KEY, `+strings.Join(columns, ", ")+`, twice int GENERATED ALWAYS AS (2 * id) STORED);
		CREATE TABLE things_copy (LIKE things INCLUDING ALL)`, insert(1))
	l.mirror("things")
	l.exec(insert(3))
	l.mirror("things")

	equal(t, l.history(l.topicOf("things")), `r{"id":1} r{"id":2} c{"id":3} c{"id":4}`)
	for n, record := range l.records(l.topicOf("things")) {
		var after map[string]json.RawMessage
		check(t, json.Unmarshal(l.parse(record).After, &after))
		equal(t, len(after), 1+len(cases))
		for i, c := range cases {
			if n%2 == 1 {
				c.json = "null"
			}
			equal(t, c.sqlType+" "+string(after[fmt.Sprint("c", i)]), c.sqlType+" "+c.json)
		}
	}
}

func TestUnchangedValuesAndChangedKeys(t *testing.T) {
	for _, identity := range []string{"DEFAULT", "FULL"} {
		t.Run(identity, func(t *testing.T) {
			l := newDatabaseLab(t)
			l.exec(`CREATE TABLE docs (id int PRIMARY KEY, title text UNIQUE, body text NOT NULL); ALTER TABLE docs REPLICA IDENTITY `+identity+`;
				CREATE TABLE docs_copy (LIKE docs INCLUDING ALL)`, "INSERT INTO docs VALUES (1, 'a', "+large+")")
			l.mirror("docs")
			l.exec("UPDATE docs SET title = 'b'", "UPDATE docs SET id = 2")
			l.mirror("docs")
			equal(t, l.history(l.topicOf("docs")), `r{"id":1} u{"id":1} d{"id":1} x{"id":1} c{"id":2}`)
			update := l.parse(l.records(l.topicOf("docs"))[1])
			equal(t, fmt.Sprint(string(update.After), update.Unchanged), `{"id":1,"title":"b"}[body]`)

			// By the time the source reads the first of these, the table no longer has a row 3.
			l.exec("UPDATE docs SET id = 3", "UPDATE docs SET title = 'c'", "UPDATE docs SET id = 4")
			l.mirror("docs")
		})
	}
}

func TestAKeyThatIsItselfLarge(t *testing.T) {
	l := newDatabaseLab(t)
	l.exec(`CREATE TABLE docs (id text PRIMARY KEY, n int); ALTER TABLE docs ALTER id SET STORAGE EXTERNAL;
		CREATE TABLE docs_copy (LIKE docs INCLUDING ALL)`, "INSERT INTO docs VALUES (left("+large+", 2500), 1)")
	l.mirror("docs")
	l.exec("UPDATE docs SET n = 2")
	l.mirror("docs")
	equal(t, l.count(l.topicOf("docs")), 2)
}

func TestTruncateAndConstraintsAcrossPartitions(t *testing.T) {
	for _, compact := range []bool{false, true} {
		t.Run(fmt.Sprint("compact=", compact), func(t *testing.T) {
			l := newDatabaseLab(t)
			l.createTopic(l.topicOf("users"), brock.TopicSettings{Partitions: new(5), Compact: &compact})
			fill := func(from, to int) string {
				return fmt.Sprintf("INSERT INTO users SELECT i, 'mail' || i FROM generate_series(%d, %d) i", from, to)
			}
			l.exec("CREATE TABLE users (id int PRIMARY KEY, mail text UNIQUE); CREATE TABLE users_copy (LIKE users INCLUDING ALL)", fill(1, 50))
			l.mirror("users")
			l.exec(fill(51, 9000), "TRUNCATE users; "+fill(20, 70), "TRUNCATE users", fill(60, 4000))
			l.expect(0, l.source("--once", "--tables", "users"))
			if !compact {
				_, err := l.client.AlterTopic(t.Context(), l.topicOf("users"), brock.TopicSettings{Partitions: new(8)})
				check(t, err)
			}
			// Each new row has the mail of an old one, which is likely to be in another partition.
			l.exec("UPDATE users SET id = id + 10000 WHERE id % 2 = 0")
			l.mirror("users")
		})
	}
}

func TestPartitionedTablesAndAddedColumns(t *testing.T) {
	l := newDatabaseLab(t)
	l.exec(`CREATE TABLE sales (region text, id int, total int, PRIMARY KEY (id, region)) PARTITION BY LIST (region);
		CREATE TABLE sales_eu PARTITION OF sales FOR VALUES IN ('eu');
		CREATE TABLE sales_copy (LIKE sales INCLUDING ALL);
		INSERT INTO sales VALUES ('eu', 1, 5)`)
	l.mirror("sales")
	l.exec(`CREATE TABLE sales_us (total int, id int NOT NULL, region text NOT NULL); ALTER TABLE sales ATTACH PARTITION sales_us FOR VALUES IN ('us')`,
		"UPDATE sales SET region = 'us'")
	l.mirror("sales")
	equal(t, l.history(l.topicOf("sales")), `r{"region":"eu","id":1} d{"region":"eu","id":1} x{"region":"eu","id":1} c{"region":"us","id":1}`)

	l.exec(`ALTER TABLE sales ADD "no""te" text`, "INSERT INTO sales VALUES ('eu', 2, 6, 'new')")
	l.expect(0, l.source("--once", "--tables", "sales"))
	contains(t, l.expect(3, l.sink(l.topicOf("sales"), "sales_copy", "--once")), l.topicOf("sales")+"/0@4", `ADD COLUMN "no""te"`)
	l.exec(`ALTER TABLE sales_copy ADD "no""te" text`)
	l.mirror("sales")
	l.exec("TRUNCATE sales")
	equal(t, strings.Contains(l.expect(0, l.source("--once", "--tables", "sales")), "warning"), false)
	l.mirror("sales")

	l.exec("TRUNCATE sales_eu; DROP TABLE sales_us")
	contains(t, l.expect(0, l.source("--once", "--tables", "sales")), "sales_eu of public.sales was truncated", "sales_us has left")
}

func TestValuesThatDoNotFitARecord(t *testing.T) {
	l := newDatabaseLab(t)
	l.exec("CREATE TABLE docs (id int PRIMARY KEY, body text, tree jsonb); CREATE TABLE docs_copy (LIKE docs INCLUDING ALL)",
		"INSERT INTO docs SELECT i, repeat('a', 7000000) FROM generate_series(1, 3) i")
	l.mirror("docs")
	l.exec("INSERT INTO docs VALUES (4, repeat('a', 9000000), '1'), (5, 'b', (repeat('[', 600) || repeat(']', 600))::jsonb)")
	contains(t, l.expect(3, l.source("--once", "--tables", "docs")), `row {"id":4} of public.docs`, "--omit-large-values")
	l.expect(0, l.source("--once", "--tables", "docs", "--omit-large-values"))
	var got []string
	for _, record := range l.records(l.topicOf("docs"))[3:] {
		e := l.parse(record)
		got = append(got, fmt.Sprint(string(e.After), e.Omitted))
	}
	equal(t, strings.Join(got, " "), `{"id":4,"tree":1}[body] {"id":5,"body":"b"}[tree]`)
}

func TestSourcesAndTablesShareATopic(t *testing.T) {
	l := newDatabaseLab(t)
	const odd = `"a,b'; --"."Order ""Lines"""`
	l.exec(`CREATE SCHEMA "a,b'; --"; CREATE TABLE `+odd+` (id int PRIMARY KEY); CREATE TABLE orders (id int PRIMARY KEY);
		CREATE TABLE orders_copy (id int PRIMARY KEY); CREATE TABLE mixed (id int PRIMARY KEY)`,
		"INSERT INTO orders VALUES (1), (2); INSERT INTO "+odd+" VALUES (1), (3)")
	both := func() {
		first := l.source("--once", "--topic", "all", "--partitions", "3", "--tables", "orders,"+odd)
		second := l.start("source", "postgres", l.name+"-Two", "--once", "--topic", "all", "--partitions", "3", "--tables", odd)
		l.expect(0, first)
		l.expect(0, second)
	}
	both()
	l.exec("DELETE FROM "+odd+" WHERE id = 1", "TRUNCATE "+odd, "INSERT INTO orders VALUES (4)")
	both()
	equal(t, l.count("all"), 3+2*(2+2+3))
	contains(t, l.history("all"), `c{"id":4,"__table":"`+l.name+`.public.orders"}`)

	l.expect(0, l.sink("all", "orders_copy", "--once", "--source-table", "public.orders"))
	equal(t, l.difference("orders", "orders_copy"), "")
	contains(t, l.expect(3, l.sink("all", "mixed", "--once")), "pass --source-table")
}
