package scenario

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	brock "github.com/brocklog/brock/clients/go"
	"github.com/brocklog/brock/internal/pgtest"
	"github.com/brocklog/brock/loadtest/internal/brockproc"
	"github.com/brocklog/brock/loadtest/internal/load"
	"github.com/brocklog/brock/loadtest/internal/report"
	"github.com/brocklog/brock/loadtest/internal/usage"
)

const (
	ordersTopic = "shop.public.orders"
	// insertOrders takes the first and the last id, as SQL. Its rows make events of about 400 bytes.
	insertOrders = `INSERT INTO orders SELECT i, i %% 100000, (i %% 10000) / 100.0, now(), 'paid', md5(i::text) FROM generate_series(%v, %v) i`
)

// shop is a PostgreSQL server with an empty table of orders, and a Brock server for its changes.
type shop struct {
	r        *run
	brock    node
	bin, url string
	conn     *pgconn.PgConn
}

func (r *run) withShop(use func(shop)) {
	r.scoped(func(r *run) {
		s := shop{r: r, brock: r.brock(), bin: must(pgtest.FindPrograms())}
		r.notePeer("PostgreSQL", filepath.Join(s.bin, "pg_recvlogical"))
		server := must(pgtest.New(r.ctx, s.bin, "wal_level=logical", "autovacuum=off", "max_wal_size=4GB"))
		defer server.Close()
		s.url = server.URL("postgres")
		s.conn = must(pgconn.Connect(r.ctx, s.url))
		defer s.conn.Close(r.ctx)
		s.exec("CREATE TABLE orders (id bigint PRIMARY KEY, customer int, total numeric(9, 2), placed_at timestamptz, status text, note text)")
		use(s)
	})
}

func (s shop) exec(sql string) []*pgconn.Result { return must(s.conn.Exec(s.r.ctx, sql).ReadAll()) }

func (s shop) log() string { return filepath.Join(s.r.bed.Dir, "client.log") }

func (s shop) startSource(flags ...string) *brockproc.Process {
	argv := append([]string{s.r.Brock, "source", "postgres", "shop", "--tables", "orders", "--url", s.brock.URL()}, flags...)
	return must(brockproc.Start(s.log(), argv, "BROCK_POSTGRES_URL="+s.url))
}

// finish waits for a program that has just been started, and returns the seconds that it took.
func (s shop) finish(p *brockproc.Process) float64 {
	began := time.Now()
	defer p.Kill()
	select {
	case <-p.Done():
	case <-s.r.ctx.Done():
		check(s.r.ctx.Err())
	}
	if err := p.Wait(); err != nil {
		check(fmt.Errorf("%w\n%s", err, must(os.ReadFile(s.log()))))
	}
	return time.Since(began).Seconds()
}

func postgres(r *run) {
	const (
		snapshot = "Brock, snapshot of 500,000 rows of 6 columns"
		changes  = "Brock, 500,000 changes in transactions of 100"
		peer     = "`pg_recvlogical` on a copy of the same slot, to /dev/null"
		delay    = "Brock, from an INSERT to a waiting consumer, at 200 transactions/s"
	)
	rows := r.size(500_000)
	for range r.Config.Rounds {
		r.withShop(func(s shop) {
			s.exec(fmt.Sprintf(insertOrders, 1, rows))
			s.exec("VACUUM ANALYZE orders")
			r.sample(snapshot, "rows/s", float64(rows)/s.finish(s.startSource("--once")))
			s.brock.verify(ordersTopic, int64(rows))

			s.exec("SELECT pg_copy_logical_replication_slot('brock_shop', 'peer')")
			s.exec("SET synchronous_commit = off")
			for first := 1; first <= rows; first += 200 {
				s.exec(fmt.Sprintf(insertOrders, rows+first, rows+first+99))
				s.exec(fmt.Sprintf("UPDATE orders SET status = 'sent' WHERE id BETWEEN %d AND %d", first, first+99))
			}
			s.exec("RESET synchronous_commit; CHECKPOINT")
			if !r.skips(peer) {
				r.sample(peer, "changes/s", float64(rows)/s.finish(s.startPeer()))
			}
			r.sample(changes, "changes/s", float64(rows)/s.finish(s.startSource("--once")))
			s.brock.verify(ordersTopic, int64(2*rows))

			source := s.startSource()
			defer source.Kill()
			s.measureDelay(delay)
		})
	}
	r.Expect("Snapshot", r.Figure(snapshot).Median(), report.AtLeast, 100_000, "rows/s")
	r.compare("Changes, against `pg_recvlogical`", changes, report.AtLeast, 0.5, peer)
	r.Expect("A change is visible, p50", r.Figure(delay+", p50").Median(), report.Under, 50, "ms")
}

func (s shop) startPeer() *brockproc.Process {
	end := string(s.exec("SELECT pg_current_wal_flush_lsn()")[0].Rows[0][0])
	return must(brockproc.Start(s.log(), []string{
		filepath.Join(s.bin, "pg_recvlogical"), "--dbname", s.url, "--slot", "peer", "--start", "--no-loop", "--endpos", end, "--file", os.DevNull,
		"--fsync-interval", "0", "--option", "proto_version=1", "--option", "publication_names=brock_shop",
	}))
}

// measureDelay inserts rows that hold the time at which each was due, and reads them back from the topic.
func (s shop) measureDelay(label string) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(runtime.NumCPU()))
	client := must(brock.New(brock.Config{URLs: []string{s.brock.URL()}}))
	cursor := must(client.FetchTopic(s.r.ctx, ordersTopic, brock.FetchOptions{From: "latest"})).Cursor
	id := 0
	send := func(due time.Time) error {
		id--
		_, err := s.conn.Exec(s.r.ctx, fmt.Sprintf("INSERT INTO orders (id, note) VALUES (%d, '%s')", id, due.Format(time.RFC3339Nano))).ReadAll()
		return err
	}
	receive := func(ages load.Latencies) (load.Latencies, error) {
		page, err := client.FetchTopic(s.r.ctx, ordersTopic, brock.FetchOptions{Cursor: cursor, Wait: time.Minute})
		if err != nil {
			return nil, err
		}
		if len(page.Records) == 0 {
			return nil, fmt.Errorf("no change came in a minute; see %s", s.log())
		}
		cursor = page.Cursor
		for _, record := range page.Records {
			var event struct{ After struct{ Note time.Time } }
			if err := json.Unmarshal(record.Value, &event); err != nil {
				return nil, err
			}
			ages = append(ages, time.Since(event.After.Note))
		}
		return ages, nil
	}
	// The first change shows that the source has started.
	check(send(time.Now()))
	must(receive(nil))
	s.r.deliveries(label, 200, pipe{[]func(time.Time) error{send}, []func(load.Latencies) (load.Latencies, error){receive}})
}

func postgresLarge(r *run) {
	const memory = "Peak resident memory of `brock source postgres`"
	rows := r.size(5_000_000)
	r.withShop(func(s shop) {
		s.finish(s.startSource("--once"))
		s.exec(fmt.Sprintf(insertOrders, 1, rows))
		source := s.startSource("--once")
		peak := usage.Peak(r.ctx, 20*time.Millisecond, func() (int64, error) { return usage.ResidentBytes(source.PID()) })
		seconds := s.finish(source)
		s.brock.verify(ordersTopic, int64(rows))
		r.sample("Brock, with PostgreSQL's own decoding of the transaction", "changes/s", float64(rows)/seconds)
		r.sample(memory, "MB", float64(must(peak()))/megabyte)
	})
	r.worst(memory, report.Under, 256)
}
