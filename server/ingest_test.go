package server

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/server/api"
)

func TestIngestFormats(t *testing.T) {
	t.Parallel()
	shared := startSite(t, 1)
	for i, c := range []struct {
		contentType, query, body string
		want                     []string
	}{
		{"application/json", "", `[{"a": 19.90}, 2]`, []string{`"value":{"a":19.90}`, `"value":2`}},
		{"application/cloudevents+json", "split=false", `[1, 2]`, []string{`"value":[1,2]`}},
		{"application/x-www-form-urlencoded", "key_field=/a/b", `{"a":{"b":7}}`, []string{`"key":"7","value":{"a":{"b":7}}`}},
		{"", "key=", `"x" "y"`, []string{`"key":"","value":"x"`, `"key":"","value":"y"`}},
		{"application/x-ndjson", "timestamp_field=t&timestamp_unit=s", "{\"t\":1772618400}\n", []string{`"timestamp":"2026-03-04T10:00:00.000Z"`}},
		{"text/csv", "key_field=ID,n", "\ufeffid;n\r\n007;19,90\r\n", []string{`"key":"007:19,90","value":{"id":"007","n":"19,90"}`}},
		{"text/csv; charset=windows-1252", "", "n\ncaf\xe9\n", []string{`{"n":"café"}`}},
		{"text/csv", "delimiter=%3B&skip_rows=1&columns=a,b", "x\n1,5;2\n", []string{`{"a":"1,5","b":"2"}`}},
		{"text/tab-separated-values", "timestamp_field=t&date_order=dmy&timezone=Europe/Berlin", "t\tn\n04/03/2026 11:00\tx\n", []string{`"2026-03-04T10:00:00.000Z"`}},
		{"application/json; charset=iso-8859-1", "", `"café"`, []string{`"value":"café"`}},
		{"application/json; charset=iso-8859-1", "", "\"caf\xe9\"", []string{`"value":"café"`}},
		{"text/csv; charset=iso-8859-1; header=absent", "columns=n", "café\n", []string{`{"n":"café"}`}},
		{"text/plain; charset=iso-2022-jp", "", "\x1b$BF|\x1b(B", []string{`"value":"日"`}},
		{"application/x-www-form-urlencoded; charset=iso-8859-1", "format=form", "b=caf%C3%A9&a=", []string{`{"b":"café","a":""}`}},
		{"application/x-www-form-urlencoded; charset=iso-8859-1", "format=form&key_field=b", "b=caf%E9", []string{`"key":"café"`}},
		{"application/json", "format=raw&key_field=/a/b", `{"a": {"b":7}}`, []string{`"key":"7","value_base64":"eyJhIjogeyJiIjo3fX0="`}},
		{"", "key_field=/after/id&key_fallback=/before/id", `{"before":{"id":1},"after":null}`, []string{`"key":"1"`}},
		{"text/plain", "format=lines", "{}", []string{`"value":"{}"`}},
		{"text/plain", "", "one\r\ntwo", []string{`"value":"one"`, `"value":"two"`}},
		{"application/octet-stream", "", "\x00\xff", []string{`"value_base64":"AP8="`}},
		{"application/xml; charset=utf-8", "format=raw", "<a/>", []string{`"value_base64":"PGEvPg=="`}},
	} {
		t.Run(c.contentType+" "+c.query, func(t *testing.T) {
			s := shared.in(t)
			path := s.createTopic(fmt.Sprint("t", i), `{}`)
			n := len(c.want)
			got := parsed[api.IngestResult](s.post(path+"/ingest?"+c.query, c.body, "Content-Type", c.contentType).is(200, `"warnings":[]`))
			if fmt.Sprint(got.Count, got.Partitions) != fmt.Sprint(n, []api.IngestedRange{{LastOffset: int64(n - 1)}}) {
				t.Errorf("got %+v, want %d records", got, n)
			}
			for offset, want := range c.want {
				s.get(fmt.Sprint(path, "/partitions/0/records/", offset)).is(200, want)
			}
		})
	}
}

func TestIngestRefusalsStoreNothing(t *testing.T) {
	t.Parallel()
	s := startSite(t, 1, func(c *settings, _ *cluster.Config) { c.AutoCreateTopics = true })
	path := s.createTopic("orders", `{"max_record_bytes":2000}`)
	csv := s.with("Content-Type", "text/csv")
	csv.post(path+"/ingest", "a,b\n1,2\n3\n").fails(400, "invalid_request", "line 3")
	csv.post(path+"/ingest", "a,b\n").fails(400, "invalid_request", "allow_empty=true")
	csv.post(path+"/ingest", "id,namex,Anny,Bob").fails(400, "invalid_request", "no records", "--data-binary")
	csv.post(path+"/ingest?key_field=name", "id,name1,Ann2,Bob").fails(400, "invalid_request", "--data-binary")
	csv.post(path+"/ingest?delimiter=;", "a;b\n1;2\n").fails(400, "invalid_request")
	s.post(path+"/ingest", "a,b\nx,y\n", "Content-Type", "text/csv; header=absent").invalid("columns=")
	csv.post(path+"/ingest?partition=1", "a\nx\n").fails(404, "partition_not_found")
	csv.post(path+"/ingest?format=xml", "a\nx\n").fails(400, "invalid_request", "xml")
	csv.post(path+"/ingest", "a\nx\n\n"+strings.Repeat("y", 2000)).fails(413, "too_large", "line 4")
	csv.post(path+"/ingest", strings.Repeat("a", 1500)+strings.Repeat("\nx", 30_000)).fails(413, "too_large", "32 MiB", "brock produce")
	s.post(path+"/ingest?format=lines", strings.Repeat("x\n", 500_001)).fails(413, "too_large", "line 500001")
	s.post(path+"/ingest?key_field=id", `[{"id":1},`+"\n"+`{}]`).fails(400, "invalid_request", "line 2", `"id"`)
	s.post(path+"/ingest", "a,b\n1,2\n").fails(415, "unsupported_media_type", "text/csv")
	s.post(path+"/ingest", "caf\xe9,b\n").fails(415, "unsupported_media_type", "text/csv")
	s.post(path+"/ingest", "<a/>", "Content-Type", "application/xml").fails(415, "unsupported_media_type", "format=")
	s.post(path+"/ingest", "x", "Content-Type", "application/gzip").fails(415, "unsupported_media_type", "archive")
	s.post(path+"/ingest", "{", "Content-Type", "application/json").fails(400, "invalid_request", "line 1")
	s.post(path+"/ingest", "").fails(400, "invalid_request", "no records")
	csv.post(path+"/ingest?allow_empty=true", "a,b\n").is(200, `"count":0`, `"partitions":[]`, `"warnings":[]`)
	s.get(path+"/partitions/0").is(200, `"log_end_offset":0`)

	s.post(path+"/ingest", "{\n\"a\": 1\n}", "Content-Type", "text/plain").is(200, `"count":3`, "format=json")
	s.post(path+"/ingest?format=lines&invalid_text=replace", "a\xff").is(200, "1 byte")

	compacted := s.createTopic("prices", `{"compact":true}`)
	csv.post(compacted+"/ingest?key_field=a", "a,b\nx,1\n,2\n").fails(400, "invalid_request", "line 3", "key")
	csv.post("/v1/topics/new/ingest", "a,b\n1\n").fails(400, "invalid_request")
	s.get("/v1/topics/new").fails(404, "topic_not_found")
}

func TestIngestWebhook(t *testing.T) {
	onOneAndThree(t, func(t *testing.T, s *site) {
		path := s.createTopic("hooks", `{"partitions":3}`)
		hook := path + "/ingest?partition=2&idempotency_header=X-Delivery&keep_headers=x-event,X-Absent,X-EVENT,X-Hub-Signature"
		sender := s.with("X-Event", "push", "X-Hub-Signature", "sha1=00")
		sender.post(hook, `{"n":1}`, "X-Delivery", "d1").is(200, `"duplicate":false`, `"partition":2`)
		sender.post(hook, `{"n":1}`, "X-Delivery", "d1").is(200, `"duplicate":true`, `"count":1`, `"last_offset":0`)
		sender.post(hook, `{"n":2}`, "X-Delivery", "d1").fails(409, "idempotency_conflict")
		sender.post(hook, `{"n":2}`).fails(400, "invalid_request", "X-Delivery")
		for _, name := range []string{"Authorization", "cookie", "Proxy-Authorization", "X-Api-Key", "X-Gitlab-Token"} {
			s.post(path+"/ingest?keep_headers="+name, `1`).fails(400, "invalid_request", "credentials")
		}
		s.post(path+"/ingest?keep_headers=X-Original-URI", `1`, "X-Original-URI", "/x?access_token=s").fails(400, "invalid_request", "credentials")
		s.post(path+"/ingest?keep_headers=*", `1`).fails(400, "invalid_request", "name of a header")
		s.get(path+"/partitions/2/records").is(200, `"headers":{"x-event":"push","X-Hub-Signature":"sha1=00"}`, `"log_end_offset":1`)

		file := "Orders\n\nid,n\n"
		for i := range 300 {
			file += fmt.Sprintf("k%d,%d\n", i, i)
		}
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		fmt.Fprint(w, file)
		w.Close()
		upload := s.with("Content-Type", "text/csv", "Idempotency-Key", "orders.csv")
		first := parsed[api.IngestResult](upload.post(path+"/ingest?key_field=id", file).is(200, "line 1: skipped as a title"))
		again := parsed[api.IngestResult](upload.post(path+"/ingest?key_field=id", packed.String(), "Content-Encoding", "gzip").is(200))
		var spanned int64
		for _, r := range first.Partitions {
			spanned += r.LastOffset - r.FirstOffset + 1
		}
		if first.Count != 300 || spanned != 300 || len(first.Partitions) != 3 || !again.Duplicate || fmt.Sprint(again.Partitions) != fmt.Sprint(first.Partitions) {
			t.Errorf("first %+v, again %+v", first, again)
		}
	})
}
