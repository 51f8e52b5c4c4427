package connect_test

import (
	"fmt"
	"testing"

	brock "github.com/brocklog/brock/clients/go"
)

const (
	items = `CREATE TABLE items (sku text PRIMARY KEY, price numeric NOT NULL CHECK (price > 0), tags text[], code varchar(3),
		parent text REFERENCES items DEFERRABLE INITIALLY DEFERRED, n int GENERATED ALWAYS AS IDENTITY)`
	listItems = "SELECT string_agg(concat_ws(' ', sku, price, tags), '; ' ORDER BY sku) FROM items"
)

func TestPlainObjectsAndTombstones(t *testing.T) {
	l := newDatabaseLab(t)
	l.exec(items)
	l.createTopic("items", brock.TopicSettings{})
	l.produce("items", `{"sku":"a","price":19.90,"tags":["x","y z"]}`, `{"sku":"b","price":"2"}`, `{"sku":"c","price":3}`,
		`{"sku":"a","tags":[]}`, `{"sku":"a"}`, `{"sku":"'); DELETE FROM items; --","price":4}`)
	_, err := l.client.Produce(t.Context(), "items", brock.RecordInput{Key: []byte("b"), Tombstone: true},
		brock.RecordInput{Key: []byte(`{"sku":"c"}`), Tombstone: true}, brock.RecordInput{Bytes: []byte(`{"sku":"d","price":5}`)})
	check(t, err)
	contains(t, l.expect(0, l.sink("items", "items", "--once", "--json")), `{"records":9}`)
	equal(t, l.query(listItems), "'); DELETE FROM items; -- 4; a 19.90 {}; d 5")
	contains(t, l.expect(0, l.sink("items", "items", "--once", "--json")), `{"records":0}`)

	// A running sink follows new records, and new columns.
	sink := l.sink("items", "items", "--ignore-extra-fields")
	l.produce("items", `{"sku":"e","price":6,"colour":"red"}`)
	eventually(t, "the row", func() bool { return l.query("SELECT count(*) FROM items") == "4" })
	l.exec("ALTER TABLE items ADD colour text")
	l.produce("items", `{"sku":"e","colour":"blue"}`)
	eventually(t, "the colour", func() bool { return l.query("SELECT max(colour) FROM items") == "blue" })
	equal(t, sink.exited(), false)
}

func TestRecordsThatCannotBeStored(t *testing.T) {
	l := newDatabaseLab(t)
	l.exec(items)
	l.createTopic("items", brock.TopicSettings{})
	bad := []string{
		`{"sku":"b","price":-1}`, `{"sku":"b","price":"many"}`, `{"price":1}`, `[1]`, `{"sku":"b"}`, `{"sku":"\u0000","price":1}`,
		`{"sku":"b","price":1,"code":"long"}`, `{"sku":"b","price":1,"parent":"nobody"}`, `{"sku":"b","price":1,"\" = 1; DROP TABLE items; --":1}`,
		`{"op":"u","source":{"table":"t"},"after":{"sku":"b","price":1},"unchanged":["tags"]}`,
	}
	l.produce("items", `{"sku":"a","price":1}`)
	l.produce("items", bad...)
	l.produce("items", `{"sku":"z","price":2}`)

	for range 2 {
		contains(t, l.expect(3, l.sink("items", "items")), "record items/0@1 cannot be stored", "items_price_check")
		equal(t, l.query(listItems), "a 1")
	}
	// The second pass is what follows a crash between the dead letters and the commit.
	before := l.query("SELECT position FROM brock_sinks")
	for range 2 {
		l.exec("UPDATE brock_sinks SET position = '" + before + "'")
		l.expect(0, l.sink("items", "items", "--once", "--dead-letter-topic", "dead"))
	}
	equal(t, l.query(listItems), "a 1; z 2")
	letters := l.records("dead")
	equal(t, len(letters), len(bad))
	for i, letter := range letters {
		equal(t, string(letter.Value), bad[i])
		equal(t, letter.Headers[1], brock.Header{Name: "brock-source", Value: fmt.Sprint("items/0@", i+1)})
	}
}

func TestLostRecordsStopTheSink(t *testing.T) {
	l := newDatabaseLab(t)
	l.exec(items)
	l.createTopic("items", brock.TopicSettings{})
	l.produce("items", `{"sku":"a","price":1}`)
	l.expect(0, l.sink("items", "items", "--once"))
	l.produce("items", `{"sku":"b","price":2}`, `{"sku":"c","price":3}`)
	_, err := l.client.Trim(t.Context(), "items", 0, 2)
	check(t, err)
	contains(t, l.expect(4, l.sink("items", "items")), "offsets 1 to 1 of items/0 were removed")
	l.expect(0, l.sink("items", "items", "--once", "--skip-expired"))
	equal(t, l.query(listItems), "a 1; c 3")

	check(t, l.client.DeleteTopic(t.Context(), "items"))
	l.createTopic("items", brock.TopicSettings{})
	contains(t, l.expect(1, l.sink("items", "items")), "deleted and created again")
}

func TestATableThatWasEmptyIsNotScannedForEachRecord(t *testing.T) {
	l := newDatabaseLab(t)
	l.exec("CREATE TABLE t (id int PRIMARY KEY, n int)", "VACUUM ANALYZE t")
	l.createTopic("t", brock.TopicSettings{})
	for id := range 20 {
		l.produce("t", fmt.Sprintf(`{"id":%d,"n":1}`, id))
	}
	l.expect(0, l.sink("t", "t", "--once"))
	eventually(t, "the statistics", func() bool { return l.query("SELECT n_tup_ins FROM pg_stat_user_tables WHERE relname = 't'") == "20" })
	equal(t, l.query("SELECT seq_tup_read FROM pg_stat_user_tables WHERE relname = 't'"), "0")
}

func TestATruncationWhoseCopiesArriveApart(t *testing.T) {
	l := newDatabaseLab(t)
	l.exec("CREATE TABLE t (id int PRIMARY KEY)")
	l.createTopic("t", brock.TopicSettings{Partitions: new(2)})
	send := func(partition int, op string, id, position int) {
		value := fmt.Appendf(nil, `{"op":%q,"after":{"id":%d},"source":{"table":"t","position":"%d"}}`, op, id, position)
		_, err := l.client.Produce(t.Context(), "t", brock.RecordInput{Value: value, Partition: &partition})
		check(t, err)
	}
	send(0, "t", 0, 2)
	send(0, "c", 30, 3)
	l.expect(0, l.sink("t", "t", "--once"))
	send(1, "c", 10, 1)
	send(1, "t", 0, 2)
	send(1, "c", 40, 4)
	l.expect(0, l.sink("t", "t", "--once"))
	equal(t, l.query("SELECT array_agg(id ORDER BY id) FROM t"), "{30,40}")
}
