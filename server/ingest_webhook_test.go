package server

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/server/api"
)

func TestIngestIdempotencyField(t *testing.T) {
	onOneAndThree(t, func(t *testing.T, s *site) {
		path := s.createTopic("hooks", `{"partitions":8}`)
		hook := path + "/ingest?idempotency_field=/event/id&key_field=user&key_optional=true"
		for _, rest := range []string{``, `,"user":"a"`, `,"user":"b"`} {
			first := parsed[api.IngestResult](s.post(hook, `{"event":{"id":7},"try":1`+rest+`}`).is(200, `"duplicate":false`))
			again := parsed[api.IngestResult](s.post(hook+"&split=false", `{"event":{"id":"7"},"try":2`+rest+`}`, "Idempotency-Key", "k").is(200, `"duplicate":true`))
			expect(t, "a repeat's place", fmt.Sprint(again.Partitions), fmt.Sprint(first.Partitions))
		}
		s.post(hook, `{"event":{"id":8}}`).is(200, `"duplicate":false`, "has no key")
		s.post(path+"/ingest?format=raw&idempotency_field=id", "id=8&try=2").is(200, `"duplicate":true`)
		s.post(hook, `{"event":{}}`).invalid("idempotency_field")
		s.post(hook, `{"event":{"id":""}}`).invalid("empty")
		s.post(hook, `[{"event":{"id":1}},{"event":{"id":2}}]`).invalid("one record")
		s.post(hook+"&idempotency_header=X-Id", `{"event":{"id":1}}`, "X-Id", "1").invalid("not both")
		s.holdsRecords(path, 4)
	})
}

func TestIngestHeaderPrefixesAndDeliveryTokens(t *testing.T) {
	t.Parallel()
	s := startSite(t, 1)
	path := s.createTopic("hooks", `{}`)
	s.post(path+"/ingest?keep_headers=Ce-Type,CE-*,x-*,auth*", `1`, "Ce-Id", "7", "Ce-Type", "paid", "Ce-Bytes", "\xff", "Cents", "1",
		"X-Gitlab-Token", "s", "X-Functions-Key", "s", "X-Original-Uri", "/?access_token=s", "Authorization", "Bearer s").is(200, "ce-bytes")
	s.get(path+"/partitions/0/records/0").is(200, `"headers":{"Ce-Type":"paid","ce-id":"7"}`)

	const delivery = "I-Twilio-Idempotency-Token"
	hook := path + "/ingest?format=form&idempotency_header=" + delivery + "&keep_headers=" + delivery
	s.post(hook, "Body=hi", delivery, "d1").is(200, `"duplicate":false`)
	s.post(hook, "Body=hi", delivery, "d1").is(200, `"duplicate":true`)
	s.post(path+"/ingest?idempotency_header=Authorization", `1`).invalid("credentials")
}

func TestRefusedIngestsAreLoggedWithoutSecrets(t *testing.T) {
	t.Parallel()
	file, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	const adminToken = "hunter2-the-admin-token-of-a-test"
	s := startSite(t, 1, func(c *settings, _ *cluster.Config) {
		c.Logger = slog.New(slog.NewTextHandler(file, nil))
		c.AdminToken = adminToken
	})
	for range 5 {
		s.post("/v1/topics/hooks/ingest?access_token=hunter2", `1`).fails(401, "unauthenticated")
		s.post("/v1/topics/hooks/ingest?timestamp_field=t&access_token="+adminToken, `{"t":"\"hunter2"}`).invalid("hunter2")
	}
	logged, _ := os.ReadFile(file.Name())
	log := string(logged)
	if strings.Count(log, "topic=hooks") != 2 || !strings.Contains(log, "status=401") || !strings.Contains(log, "is not a time") || strings.Contains(log, "hunter2") {
		t.Errorf("the log is\n%s", log)
	}
}

func TestRefusalLimiter(t *testing.T) {
	var limiter refusalLimiter
	start, lines := time.Now(), 0
	for i := range 100 {
		if allowed, _ := limiter.allow(fmt.Sprint(i), start); allowed {
			lines++
		}
	}
	expect(t, "lines in one window", lines, maxRefusalLines)
	allowed, unlogged := limiter.allow("0", start.Add(refusalWindow))
	expect(t, "the next window", fmt.Sprint(allowed, unlogged), fmt.Sprint(true, 100-maxRefusalLines))
}
