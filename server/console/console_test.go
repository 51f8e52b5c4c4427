package console_test

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/brocklog/brock"
	"github.com/brocklog/brock/server/console"
)

func handlers(t *testing.T) map[string]http.Handler {
	t.Helper()
	handlers, err := console.Handlers(brock.Spec, false)
	if err != nil {
		t.Fatal(err)
	}
	return handlers
}

func get(handler http.Handler, etag string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(http.MethodGet, "/", nil)
	request.Header.Set("If-None-Match", etag)
	answer := httptest.NewRecorder()
	handler.ServeHTTP(answer, request)
	return answer
}

func TestEveryFileIsTypedGuardedAndRevalidated(t *testing.T) {
	files := handlers(t)
	delete(files, "/docs/")
	for path, handler := range files {
		answer := get(handler, "")
		header := answer.Header()
		if answer.Code != http.StatusOK || answer.Body.Len() == 0 || header.Get("Content-Type") == "" {
			t.Errorf("%s: status %d, type %q, body %.200q", path, answer.Code, header.Get("Content-Type"), answer.Body)
		}
		policy := header.Get("Content-Security-Policy")
		if !strings.HasPrefix(policy, "default-src 'none';") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s has the policy %q", path, policy)
		}
		if again := get(handler, header.Get("ETag")); again.Code != http.StatusNotModified {
			t.Errorf("%s: got %d for its own ETag, want 304", path, again.Code)
		}
	}
}

func TestPagesLoadOnlyEmbeddedFiles(t *testing.T) {
	all := handlers(t)
	loads := regexp.MustCompile(`(?:<link [^>]*href|src)="([^"]*)"`)
	for _, page := range []string{"/", "/docs"} {
		found := loads.FindAllStringSubmatch(get(all[page], "").Body.String(), -1)
		if len(found) == 0 {
			t.Errorf("%s loads nothing, not even its styles", page)
		}
		for _, match := range found {
			if all["/"+match[1]] == nil {
				t.Errorf("%s loads %s, which is not embedded", page, match[1])
			}
		}
	}
}

func TestCommandsNameTheAddressThatWasAsked(t *testing.T) {
	docs := handlers(t)["/docs"]
	for _, c := range []struct{ host, forwardedProto, want string }{
		{"brock.example:8080", "", "curl http://brock.example:8080/healthz"},
		{"brock.example", "https", "curl https://brock.example/healthz"},
		{"[::1]:7092", "", "curl http://[::1]:7092/healthz"},
		{"a;b$(c)", "<b>", "curl http://localhost:7092/healthz"},
	} {
		request := httptest.NewRequest(http.MethodGet, "/docs", nil)
		request.Host = c.host
		request.Header.Set("X-Forwarded-Proto", c.forwardedProto)
		answer := httptest.NewRecorder()
		docs.ServeHTTP(answer, request)
		if !strings.Contains(answer.Body.String(), c.want) {
			t.Errorf("with the host %s, the page lacks %q", c.host, c.want)
		}
	}
}
