package brock_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	brock "github.com/brocklog/brock/clients/go"
	"github.com/brocklog/brock/internal/brocktest"
)

func TestMain(m *testing.M) { brocktest.Main(m) }

// must stops the test binary, with the caller in the trace, if a call that has to work fails.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

// withOrders starts a server whose topic orders has one partition, holding the values 0 to n-1.
func withOrders(t *testing.T, n int) (*brock.Client, *brocktest.Server) {
	server := brocktest.Start(t)
	client := must(brock.New(brock.Config{URLs: []string{server.URL()}}))
	_, _, err := client.CreateTopic(t.Context(), "orders", brock.TopicSettings{MaxRecordBytes: new(int64(2000))})
	is(t, err, nil)
	producer := client.Producer("orders", brock.ProducerOptions{})
	for i := range n {
		is(t, producer.Send(t.Context(), number(i)), nil)
	}
	is(t, producer.Close(t.Context()), nil)
	return client, server
}

func number(i int) brock.RecordInput { return brock.RecordInput{Value: fmt.Append(nil, i)} }

func TestRecordsComeBackAsTheyWentIn(t *testing.T) {
	client, _ := withOrders(t, 0)
	at := time.Date(2026, 3, 4, 10, 0, 0, 5e6, time.UTC)
	records := []brock.RecordInput{
		{Key: []byte("日本\"\n"), Value: []byte(`{"z":19.90,"a":"<&>\u00e9","n":9007199254740993}`), Headers: []brock.Header{{"z", "1"}, {"A", "\t"}}},
		{Key: []byte{}, Bytes: []byte{}},
		{Key: []byte{}, BinaryKey: true, Value: []byte(`false`)},
		{Key: []byte{0xff, 0}, BinaryKey: true, Bytes: []byte{0, 0xfe}},
		{Value: []byte(`""`)},
	}
	for i := range records {
		records[i].Timestamp = at
	}
	must(client.Produce(t.Context(), "orders", records...))
	page := must(client.FetchPartition(t.Context(), "orders", 0, brock.FetchOptions{}))
	equal(t, len(page.Records), len(records))
	for i, r := range page.Records {
		equal(t, r.Input(), records[i])
	}
	equal(t, string(page.Records[1].AppendJSON(nil)),
		`{"topic":"orders","partition":0,"offset":1,"timestamp":"2026-03-04T10:00:00.005Z","key":"","value_base64":""}`)

	const yearOne = `{"topic":"orders","partition":0,"offset":0,"timestamp":"0001-01-01T00:00:00.000Z","value":{"a":1,"a":"\ud800"}}`
	var r brock.Record
	is(t, json.Unmarshal([]byte(yearOne), &r), nil)
	equal(t, string(r.AppendJSON(nil)), yearOne)
	place := must(client.Produce(t.Context(), "orders", r.Input())).Records[0]
	copied := must(client.Record(t.Context(), "orders", 0, place.Offset))
	equal(t, copied.Input(), r.Input())
}

func TestBadArgumentsAreRefusedBeforeAnyRequest(t *testing.T) {
	client := must(brock.New(brock.Config{URLs: []string{brocktest.BrokenNode(t)}, RetryFor: -1}))
	for _, r := range []brock.RecordInput{
		{}, {Value: []byte{}}, {Value: []byte(` null`)}, {Value: []byte(`1},{"value":2`)}, {Value: []byte("\"\xff\"")},
		{Value: []byte(strings.Repeat("[", 513) + strings.Repeat("]", 513))},
		{Value: []byte(`1`), Tombstone: true}, {Value: []byte(`1`), Headers: []brock.Header{{"a", "\xff"}}},
	} {
		_, err := client.Produce(t.Context(), "orders", r)
		is(t, err, brock.ErrInvalidRequest)
	}
	is(t, client.Leave(t.Context(), "billing", "..", ""), brock.ErrInvalidRequest)
	if _, err := brock.New(brock.Config{URLs: []string{"localhost:7092"}}); err == nil {
		t.Error("a URL with no scheme was accepted")
	}
}

func TestEveryRoute(t *testing.T) {
	const admin = "an-admin-token-for-this-test-0123456789"
	ctx, url := t.Context(), brocktest.Start(t, "BROCK_ADMIN_TOKEN="+admin).URL()
	c := must(brock.New(brock.Config{URLs: []string{url + "/"}, Token: admin}))

	for _, want := range []bool{true, false} {
		_, created, err := c.CreateTopic(ctx, "users", brock.TopicSettings{Compact: new(true)})
		is(t, err, nil)
		equal(t, created, want)
	}
	equal(t, must(c.AlterTopic(ctx, "users", brock.TopicSettings{DedupeWindow: new("60m")})).DedupeWindow, "1h")
	equal(t, must(c.Ingest(ctx, "users", "text/csv", []byte("id\na b&c\n007\n"), brock.IngestParams{KeyField: new("id")})).Count, 2)
	equal(t, must(c.Topics(ctx))[0].MessageCount, 2)
	equal(t, must(c.Latest(ctx, "users", []byte("a b&c"))).Offset, 0)
	equal(t, string(must(c.Value(ctx, "users", 0, 1))), `{"id":"007"}`)
	equal(t, must(c.Skew(ctx, "users", 10)).DistinctKeys, 2)

	binary := []brock.RecordInput{{Key: []byte{0xfb, 0xff}, Bytes: []byte{1}}}
	_, err := c.ProduceWith(ctx, "users", binary, brock.ProduceOptions{Partition: new(0), ExpectedOffset: new(int64(1))})
	is(t, err, brock.ErrOffsetConflict)
	problem, _ := errors.AsType[*brock.Error](err)
	equal(t, *problem.LogEndOffset, 2)
	must(c.Transact(ctx, brock.Transaction{Produce: []brock.TopicRecords{{Topic: "users", Records: binary}}}))
	equal(t, must(c.Latest(ctx, "users", binary[0].Key)).Offset, 2)
	equal(t, must(c.FetchPartition(ctx, "users", 0, brock.FetchOptions{Last: new(int64(1))})).Records[0].Bytes, []byte{1})
	equal(t, must(c.Trim(ctx, "users", 0, 1)).LogStartOffset, 1)
	equal(t, must(c.Partition(ctx, "users", 0)).LogEndOffset, 3)

	equal(t, must(c.ResetGroup(ctx, "mail", brock.ResetRequest{Topic: new("users"), To: new("latest")}))[0].Offset, 3)
	equal(t, must(c.Commits(ctx, "mail", "users"))[0].Offset, 3)
	equal(t, must(c.Groups(ctx))[0].Name, "mail")
	is(t, c.DeleteGroup(ctx, "mail"), nil)

	token := must(c.CreateToken(ctx, "reader", brock.Grant{Action: "consume", Resource: "users"}))
	equal(t, must(c.Tokens(ctx))[0].Name, "reader")
	reader := must(brock.New(brock.Config{URLs: []string{url}, Token: *token.Token}))
	is(t, reader.DeleteTopic(ctx, "users"), brock.ErrForbidden)
	is(t, c.DeleteToken(ctx, "reader"), nil)
	is(t, reader.DeleteTopic(ctx, "users"), brock.ErrUnauthenticated)

	var archive bytes.Buffer
	if n := must(c.Backup(ctx, &archive)); n == 0 || n != int64(archive.Len()) {
		t.Errorf("Backup reported %d bytes and wrote %d", n, archive.Len())
	}
	equal(t, len(must(c.Cluster(ctx)).Nodes), 1)
	is(t, c.RemoveNode(ctx, 99), brock.ErrNotFound)
	is(t, errors.Join(c.Healthy(ctx), c.Ready(ctx), c.DeleteTopic(ctx, "users")), nil)
	equal(t, bytes.Contains(must(c.Metrics(ctx)), []byte("# TYPE")), true)
	equal(t, bytes.HasPrefix(must(c.Spec(ctx)), []byte("openapi:")), true)
}

func TestLostAnswers(t *testing.T) {
	direct, server := withOrders(t, 0)
	var requests atomic.Int32
	lossy := server.Proxy(func(*http.Response) bool { requests.Add(1); return true })

	_, err := must(brock.New(brock.Config{URLs: []string{lossy}, RetryFor: -1})).Produce(t.Context(), "orders", number(1))
	is(t, err, brock.ErrOutcomeUnknown)
	equal(t, errors.Is(err, brock.ErrUnavailable), false) // That code would say that nothing was stored.
	equal(t, must(direct.Topic(t.Context(), "orders")).MessageCount, 1)

	// A second delete could hit a new topic of the same name.
	is(t, must(brock.New(brock.Config{URLs: []string{lossy}})).DeleteTopic(t.Context(), "orders"), brock.ErrOutcomeUnknown)
	equal(t, requests.Load(), 2)
}

func TestARedirectIsNoAcknowledgement(t *testing.T) {
	_, server := withOrders(t, 0)
	front := httptest.NewServer(http.RedirectHandler(server.URL()+"/v1/topics/orders/records", http.StatusMovedPermanently))
	defer front.Close()
	_, err := must(brock.New(brock.Config{URLs: []string{front.URL}})).Produce(t.Context(), "orders", number(1))
	if err == nil || !strings.Contains(err.Error(), "HTTP 301") {
		t.Errorf("got %v, want an error that names the redirect", err)
	}
}

func TestASuspendedClientDoesNotRepeatAWrite(t *testing.T) {
	const budget = 100 * time.Millisecond
	attempts := 0
	client := must(brock.New(brock.Config{
		RetryFor: budget, Timeout: budget,
		OnRetry: func(error) { time.Sleep(3 * budget) },
		HTTPClient: &http.Client{Transport: roundTripper(func(*http.Request) (*http.Response, error) {
			attempts++
			return nil, io.ErrUnexpectedEOF
		})},
	}))
	_, err := client.Produce(t.Context(), "orders", number(1))
	is(t, err, brock.ErrOutcomeUnknown)
	equal(t, attempts, 1)
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestAnotherServersSuccessIsNoAcknowledgement(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"ok":true}`)
	}))
	defer other.Close()
	client := must(brock.New(brock.Config{URLs: []string{other.URL}, RetryFor: -1}))
	_, err := client.Produce(t.Context(), "orders", number(1))
	is(t, err, brock.ErrOutcomeUnknown)
	producer := client.Producer("orders", brock.ProducerOptions{})
	is(t, producer.Send(t.Context(), number(1)), nil)
	is(t, producer.Close(t.Context()), brock.ErrOutcomeUnknown)
}
