package console

import (
	"bytes"
	"net/http"
	"regexp"
	"sync"

	"github.com/brocklog/brock/server/console/reference"
)

// anyOrigin stands for the server's address in the rendered page, until a request tells what that is.
const anyOrigin = "http://brock.invalid"

// plainHost matches the hosts that can go into a page and a shell command as they are.
var plainHost = regexp.MustCompile(`^([\w.-]{1,253}|\[[0-9a-fA-F:.]{2,45}\])(:\d{1,5})?$`)

// serveReference renders the page at its first request, which keeps that work out of start-up.
func serveReference(spec []byte, needsToken bool) http.Handler {
	render := sync.OnceValues(func() ([]byte, error) {
		return reference.Render(spec, reference.Site{URL: anyOrigin, NeedsToken: needsToken})
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page, err := render()
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		page = bytes.ReplaceAll(page, []byte(anyOrigin), []byte(originOf(r)))
		serveFile(".html", page).ServeHTTP(w, r)
	})
}

// originOf returns the address by which a request reached the server.
func originOf(r *http.Request) string {
	switch {
	case !plainHost.MatchString(r.Host):
		return "http://localhost:7092"
	case r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https":
		return "https://" + r.Host
	default:
		return "http://" + r.Host
	}
}

// redirectToReference gives a relative address, which http.Redirect would not, so that it works under a proxy's path prefix.
func redirectToReference(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Location", "../docs")
	w.WriteHeader(http.StatusMovedPermanently)
}
