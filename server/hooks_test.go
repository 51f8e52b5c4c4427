package server

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/cluster/offline"
	"github.com/brocklog/brock/server/api"
)

func hexMAC(secret, text string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(text))
	return fmt.Sprintf("%x", mac.Sum(nil))
}

func (s *site) fromGitHub(secret, id, body string) reply {
	s.t.Helper()
	return s.post("/v1/hooks/gh/events?added=1&added=%zz", body, "Authorization", "Basic eDp5",
		"X-Hub-Signature-256", "sha256="+hexMAC(secret, body), "X-GitHub-Delivery", id, "X-GitHub-Event", "push")
}

func githubHook(secret string) string {
	return fmt.Sprintf(`{"topic":"events","sender":"github","secret":%q,"key_field":"/repo"}`, secret)
}

func TestAHookStoresEachSignedEventOnce(t *testing.T) {
	onOneAndThree(t, func(t *testing.T, stranger *site) {
		admin := stranger.as(testAdminToken)
		topic := admin.createTopic("events", `{"partitions":4,"dedupe_window":"1ms"}`)
		stranger.fromGitHub("one", "a", `{}`).fails(404, "hook_not_found")
		eventually(t, "hooks are on", func() bool { return admin.do("PUT", "/v1/hooks/gh", githubHook("one")).status == 201 })

		// A forgery neither stores its event nor takes its id.
		stranger.fromGitHub("guess", "a", `{"repo":"forged"}`).fails(401, "unauthenticated", "signature")
		first := parsed[api.EventResult](stranger.fromGitHub("one", "a", `{"repo": "r0"}`).is(200, `"duplicate":false`))
		place := fmt.Sprintf(`{"partition":%d,"offset":0,"duplicate":true}`, *first.Partition)
		for i := range 8 {
			stranger.fromGitHub("one", "a", fmt.Sprintf(`{"repo":"r%d","try":2}`, i)).is(200, place)
		}

		for range 2 {
			admin.do("PUT", "/v1/hooks/gh", githubHook("two")).is(200, "old_secret_until")
		}
		stranger.fromGitHub("one", "b", `{"zen":"keyless"}`).is(200, `"duplicate":false`)
		stranger.restart()
		stranger.fromGitHub("two", "b", `{"zen":"keyless"}`).is(200, `"duplicate":true`)
		admin.get(topic+"/records").is(200, `"key":"r0","value":{"repo":"r0"},"headers":{"brock-event-type":"push","brock-event-id":"a"}`)
		if _, count := recordsIn(admin, "events"); count != 2 {
			t.Errorf("the topic has %d records", count)
		}

		dir := t.TempDir()
		if err := offline.Restore(dir, strings.NewReader(admin.get("/v1/backup").is(200).body), io.Discard); err != nil {
			t.Fatal(err)
		}
		restored := startSite(t, 1, func(_ *settings, n *cluster.Config) { n.DataDir = dir })
		restored.fromGitHub("two", "a", `{"repo":"r0"}`).is(200, place)
		restored.fromGitHub("one", "c", `{}`).is(200, `"duplicate":false`)

		admin.get("/v1/hooks").is(200, `"name":"gh"`)
		admin.do("DELETE", "/v1/hooks/gh", "").is(204)
		admin.get("/v1/hooks/gh").fails(404, "hook_not_found")
		admin.do("PUT", "/v1/hooks/gh", githubHook("three")).is(201)
		stranger.fromGitHub("two", "d", `{}`).fails(401, "unauthenticated")
	}, withAdminToken)
}

func TestHookRefusalsAndHandshakes(t *testing.T) {
	t.Parallel()
	s := startSite(t, 1)
	s.createTopic("events", `{"max_record_bytes":1024}`)
	s.createTopic("prices", `{"compact":true}`)
	for body, advice := range map[string]string{
		`{"topic":"prices","sender":"github","secret":"s"}`:                  "compacted",
		`{"topic":"events","sender":"gitlab","secret":"s"}`:                  "github, shopify, slack, standard, stripe",
		`{"topic":"events","sender":"github","secret":""}`:                   "secret must have",
		`{"topic":"events","sender":"github","secret":"s\n"}`:                "line end",
		`{"topic":"events","sender":"standard","secret":"whsec_!"}`:          "base64",
		`{"topic":"events","sender":"github","secret":"s","key_field":"a,"}`: "key_field",
	} {
		s.do("PUT", "/v1/hooks/gh", body).fails(400, "invalid_request", advice)
	}
	s.do("PUT", "/v1/hooks/gh", `{"topic":"missing","sender":"github","secret":"s"}`).fails(404, "topic_not_found")
	s.do("PUT", "/v1/hooks/gh", githubHook("s")).is(201)
	s.fromGitHub("s", "a", `"`+strings.Repeat("x", 2000)+`"`).fails(413, "too_large", "max_record_bytes")

	s.do("PUT", "/v1/hooks/chat", `{"topic":"events","sender":"slack","secret":"s"}`).is(201)
	fromSlack := func(secret, body string) reply {
		at := fmt.Sprint(time.Now().Unix())
		return s.post("/v1/hooks/chat/events", body, "X-Slack-Request-Timestamp", at, "X-Slack-Signature", "v0="+hexMAC(secret, "v0:"+at+":"+body))
	}
	const challenge = `{"type":"url_verification","challenge":"<abc>"}`
	fromSlack("guess", challenge).fails(401, "unauthenticated")
	if got := parsed[api.EventResult](fromSlack("s", challenge).is(200)); orZero(got.Challenge) != "<abc>" {
		t.Errorf("the answer to the challenge is %+v", got)
	}
	fromSlack("s", "ssl_check=1&token=t").is(200)
	if shown := fromSlack("s", "command=%2Fship&trigger_id=1").is(200).body; shown != "" {
		t.Errorf("Slack would show its user %q", shown)
	}
	if records, count := recordsIn(s, "events"); count != 1 {
		t.Errorf("only the command should be stored: %v", records)
	}
}
