// Package console serves Brock's web console and its API reference from files embedded in the binary.
//
// It holds no data and checks no token: the console is a client of the HTTP API like any other.
// The source of static/app.js is in web/. This package is not Go API for other programs.
package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
	"time"
)

// AssetPrefix is the path under which the pages' scripts, styles and images are served.
const AssetPrefix = "/console/"

// contentSecurityPolicy allows only this server's own files and API. Trusted Types make the browser
// refuse to turn any string into markup, so a record cannot become HTML even through a bug here.
const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
	"require-trusted-types-for 'script'; trusted-types 'none'"

// The system's MIME table is not used: some map .js to text/plain, which browsers refuse to run.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

//go:embed static
var static embed.FS

// Handlers returns a handler for GET and HEAD by exact path: "/", "/docs", "/docs/" and each file under
// [AssetPrefix]. The API reference is rendered from spec, an OpenAPI document in YAML. Its commands send a token if needsToken.
func Handlers(spec []byte, needsToken bool) (map[string]http.Handler, error) {
	entries, err := static.ReadDir("static")
	if err != nil {
		return nil, fmt.Errorf("list the console's files: %w", err)
	}
	handlers := map[string]http.Handler{}
	for _, entry := range entries {
		body, err := static.ReadFile("static/" + entry.Name())
		if err != nil {
			return nil, fmt.Errorf("read the console's files: %w", err)
		}
		route := AssetPrefix + entry.Name()
		if entry.Name() == "index.html" {
			route = "/"
		}
		handlers[route] = serveFile(path.Ext(entry.Name()), body)
	}
	handlers["/docs"] = serveReference(spec, needsToken)
	handlers["/docs/"] = http.HandlerFunc(redirectToReference)
	return handlers, nil
}

// serveFile has browsers revalidate on each load, so an upgrade never mixes old and new files.
func serveFile(extension string, body []byte) http.Handler {
	sum := sha256.Sum256(body)
	etag := fmt.Sprintf(`"%x"`, sum[:12])
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Type", contentTypes[extension])
		header.Set("Content-Security-Policy", contentSecurityPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cache-Control", "no-cache")
		header.Set("ETag", etag)
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(body))
	})
}
