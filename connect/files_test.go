package connect_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	brock "github.com/brocklog/brock/clients/go"
	"github.com/brocklog/brock/internal/pgtest"
)

func (l *lab) fileSink(to string, flags ...string) *process {
	return l.start(append([]string{"sink", "files", "archive", "--topic", "events", "--to", to}, flags...)...)
}

// produceEvents adds records whose timestamps take three dates in turn.
func (l *lab) produceEvents(n int) {
	l.Helper()
	records := make([]brock.RecordInput, n)
	for i := range records {
		records[i] = brock.RecordInput{Key: fmt.Append(nil, "../", i), Value: fmt.Appendf(nil, `{"n":%d}`, i), Timestamp: time.Date(2026, 3, 1+i%3, 23, 59, 59, 0, time.UTC)}
	}
	_, err := l.client.Produce(l.Context(), "events", records...)
	check(l.T, err)
}

// fillWithKills runs a sink to its end, through kills at each of its steps, a kill of Brock, and a copy that is replaced.
func (l *lab) fillWithKills(to, format string, otherFault func()) {
	l.Helper()
	l.createTopic("events", brock.TopicSettings{Partitions: new(3)})
	flags := []string{"--format", format, "--max-bytes", "40KB", "--max-age", "100ms"}
	start := func() *process { return l.fileSink(to, flags...) }
	random := rand.New(rand.NewPCG(3, 3))
	for transactions := range int32(5) {
		l.produceEvents(1500)
		l.killAfterTransactions(1+transactions, start)

		p := start()
		l.awaitOutput(p, "writing topic")
		time.Sleep(time.Duration(random.IntN(30)) * time.Millisecond)
		p.kill()
	}

	l.produceEvents(1500)
	older := start()
	l.awaitOutput(older, "writing topic")
	older.signal(syscall.SIGSTOP)
	newer := start()
	l.awaitOutput(newer, "writing topic")
	older.signal(syscall.SIGCONT)
	l.produceEvents(1500)
	eventually(l.T, "the older copy's end", older.exited)
	contains(l.T, older.output(), "taken over")

	l.produceEvents(1500)
	l.server.Restart()
	_, err := l.client.AlterTopic(l.Context(), "events", brock.TopicSettings{Partitions: new(4)})
	check(l.T, err)
	l.produceEvents(1500)
	otherFault()
	equal(l.T, newer.exited(), false)
	newer.kill()
	l.expect(0, l.fileSink(to, append(flags, "--once")...))
}

func TestNDJSONFilesHaveEachRecordOnceAfterKills(t *testing.T) {
	l := newLab(t)
	dir := filepath.Join(t.TempDir(), "new", "out")
	l.fillWithKills(dir, "ndjson", func() {})

	unseen := map[string]string{}
	for _, record := range l.records("events") {
		unseen[string(record.AppendJSON(nil))] = "date=" + record.Timestamp.Format(time.DateOnly)
	}
	files, _ := filepath.Glob(filepath.Join(dir, "*", "*"))
	for _, file := range files {
		text, err := os.ReadFile(file)
		check(t, err)
		equal(t, len(text) <= 40_000, true)
		for line := range strings.SplitSeq(strings.TrimSuffix(string(text), "\n"), "\n") {
			equal(t, line+" in "+filepath.Base(filepath.Dir(file)), line+" in "+unseen[line])
			delete(unseen, line)
		}
	}
	equal(t, len(unseen), 0)
	entries, err := os.ReadDir(dir)
	check(t, err)
	equal(t, len(entries), 3)
}

func TestAFileIsCutByAge(t *testing.T) {
	l := newLab(t)
	dir := t.TempDir()
	l.createTopic("events", brock.TopicSettings{})
	sink := l.fileSink(dir, "--max-age", "200ms")
	l.produceEvents(1)
	eventually(t, "a file", func() bool {
		files, _ := filepath.Glob(filepath.Join(dir, "date=2026-03-01", "archive-*.parquet"))
		return len(files) == 1
	})
	l.createTopic("other", brock.TopicSettings{})
	contains(t, l.expect(1, l.fileSink(dir, "--topic", "other")), "reads topic events")
	sink.signal(syscall.SIGTERM)
	l.expect(0, sink)
}

func TestWrongCommandLines(t *testing.T) {
	l := newLab(t)
	for line, complaint := range map[string]string{
		"sink files ../up --topic t --to out":             "is not a name",
		"sink files a --topic t":                          "--to",
		"sink files a --topic t --to gs://b":              "s3://bucket/prefix",
		"sink files a --topic t --to s3://bucket":         "AWS_ACCESS_KEY_ID",
		"sink files a --topic t --to out --format csv":    "parquet or ndjson",
		"sink files a --topic t --to out --max-bytes 1TB": "up to 4GiB",
		"sink postgres a --topic t --table t":             "BROCK_POSTGRES_URL",
		"source postgres a --tables t":                    "BROCK_POSTGRES_URL",
	} {
		contains(t, l.expect(2, l.start(strings.Fields(line)...)), complaint)
	}
	l.url = "postgres://user:se cret%zz@127.0.0.1/db"
	output := l.expect(1, l.start("source", "postgres", "a", "--tables", "t"))
	equal(t, strings.Contains(output, "cret"), false)
}

func duckDB(t *testing.T, program, query string) string {
	t.Helper()
	out, err := exec.Command(program, "-no-init", "-list", "-noheader", "-c", "SET autoinstall_known_extensions = false; SET TimeZone = 'UTC'; "+query).CombinedOutput()
	if err != nil {
		t.Fatalf("duckdb: %v\n%s", err, out)
	}
	return string(bytes.TrimSpace(out))
}

func (l *lab) checkParquet(program, dir string) {
	l.Helper()
	got := duckDB(l.T, program, fmt.Sprintf(`
		SELECT count(*), count(DISTINCT (partition, "offset")), count(*) FILTER (date = timestamp::date AND key = '../' || (value ->> 'n'))
		FROM read_parquet('%s/*/*.parquet')`, dir))
	equal(l.T, got, fmt.Sprintf("%d|%[1]d|%[1]d", l.count("events")))
}

func TestDuckDBReadsEachColumn(t *testing.T) {
	program := need(t, "BROCK_TEST_DUCKDB")
	l := newLab(t)
	dir := t.TempDir()
	l.createTopic("events", brock.TopicSettings{})
	at := time.Date(2026, 3, 4, 10, 0, 0, 123e6, time.UTC)
	_, err := l.client.Produce(t.Context(), "events",
		brock.RecordInput{Timestamp: at, Key: []byte("é"), Value: []byte(`{"total":19.90}`), Headers: []brock.Header{{Name: "a", Value: "1"}, {Name: "b"}}},
		brock.RecordInput{Timestamp: at, Key: []byte{0xff}, Bytes: []byte{0, 1}},
		brock.RecordInput{Timestamp: at, Key: []byte{}, Tombstone: true},
		brock.RecordInput{Timestamp: at, Bytes: []byte{}},
		brock.RecordInput{Timestamp: at, Value: []byte(`"\ud800"`)},
		brock.RecordInput{Timestamp: at, Value: []byte(`{"a":1e999,"a":"\u0000"}`)})
	check(t, err)
	l.expect(0, l.fileSink(dir, "--once"))
	files := fmt.Sprintf("read_parquet('%s/*/*.parquet')", dir)
	equal(t, duckDB(t, program, "SELECT string_agg(column_name || ' ' || column_type, ', ') FROM (DESCRIBE FROM "+files+")"),
		`topic VARCHAR, partition INTEGER, offset BIGINT, timestamp TIMESTAMP WITH TIME ZONE, key VARCHAR, key_bytes BLOB, `+
			`headers STRUCT("name" VARCHAR, "value" VARCHAR)[], value JSON, value_bytes BLOB, tombstone BOOLEAN, date DATE`)
	equal(t, duckDB(t, program, "SELECT * EXCLUDE (date) FROM "+files), strings.Join([]string{
		`events|0|0|2026-03-04 10:00:00.123+00|é|NULL|[{'name': a, 'value': 1}, {'name': b, 'value': ''}]|{"total":19.90}|NULL|false`,
		`events|0|1|2026-03-04 10:00:00.123+00|NULL|\xFF|[]|NULL|\x00\x01|false`,
		`events|0|2|2026-03-04 10:00:00.123+00||NULL|[]|NULL|NULL|true`,
		`events|0|3|2026-03-04 10:00:00.123+00|NULL|NULL|[]|NULL||false`,
		`events|0|4|2026-03-04 10:00:00.123+00|NULL|NULL|[]|NULL|\x22\x5Cud800\x22|false`,
		`events|0|5|2026-03-04 10:00:00.123+00|NULL|NULL|[]|{"a":1e999,"a":"\u0000"}|NULL|false`,
	}, "\n"))
}

func TestParquetInADirectoryAfterKills(t *testing.T) {
	program := need(t, "BROCK_TEST_DUCKDB")
	l := newLab(t)
	dir := t.TempDir()
	l.fillWithKills(dir, "parquet", func() {})
	l.checkParquet(program, dir)
}

// startSeaweedFS runs an S3 server on loopback, and returns its process and a client of its bucket "lake".
func (l *lab) startSeaweedFS(program string) (*process, *minio.Client) {
	dir := l.TempDir()
	args := []string{
		"server", "-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.telemetry.url=",
		"-master.peers=none", "-master.volumeSizeLimitMB=64", "-volume.max=32", "-volume.minFreeSpace=10MiB",
		"-s3", "-s3.port.iceberg=0", "-filer.localSocket=" + dir + "/f", "-s3.localSocket=" + dir + "/s",
	}
	var port int
	for _, flag := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc", "s3.port"} {
		var err error
		port, err = pgtest.FreePort()
		check(l.T, err)
		args = append(args, fmt.Sprintf("-%s=%d", flag, port))
	}
	address := fmt.Sprint("127.0.0.1:", port)
	l.env = append(l.env, "AWS_ACCESS_KEY_ID=tester", "AWS_SECRET_ACCESS_KEY=secret", "AWS_ENDPOINT_URL=http://"+address, "HOME="+dir, "TMPDIR="+dir)
	server := l.startProgram(program, args...)
	client, err := minio.New(address, &minio.Options{Creds: credentials.NewStaticV4("tester", "secret", ""), MaxRetries: 1})
	check(l.T, err)
	eventually(l.T, "SeaweedFS", func() bool {
		equal(l.T, server.exited(), false)
		return client.MakeBucket(l.Context(), "lake", minio.MakeBucketOptions{}) == nil
	})
	return server, client
}

func TestParquetInS3AfterKills(t *testing.T) {
	program, weed := need(t, "BROCK_TEST_DUCKDB"), need(t, "BROCK_TEST_SEAWEEDFS")
	l := newLab(t)
	server, s3 := l.startSeaweedFS(weed)
	l.fillWithKills("s3://lake/a b/", "parquet", func() {
		server.signal(syscall.SIGSTOP)
		l.produceEvents(1500)
		time.Sleep(300 * time.Millisecond)
		server.signal(syscall.SIGCONT)
	})

	// DuckDB's own S3 client is an extension that it would have to download.
	dir := t.TempDir()
	for object := range s3.ListObjects(t.Context(), "lake", minio.ListObjectsOptions{Recursive: true}) {
		check(t, object.Err)
		check(t, s3.FGetObject(t.Context(), "lake", object.Key, filepath.Join(dir, object.Key), minio.GetObjectOptions{}))
	}
	l.checkParquet(program, filepath.Join(dir, "a b"))

	contains(t, l.expect(1, l.fileSink("s3://absent", "--once")), "has no bucket absent")
	l.produceEvents(1)
	l.env = append(l.env, "AWS_SECRET_ACCESS_KEY=wrong")
	contains(t, l.expect(1, l.fileSink("s3://lake/a b", "--once")), "S3:")
	server.kill()
	contains(t, l.expect(7, l.fileSink("s3://lake/a b", "--retry-for", "1s")), "retrying: S3:")
}
