// Package ui serves the web UI: the files in assets, as they are. The pages
// get all their data from the HTTP API, so nothing here needs a token.
package ui

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"
)

//go:embed assets
var assets embed.FS

// policy lets a page load only the agent's own files, and forbids it every way of turning text into markup or code.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Before answers for the UI's paths, and hands the rest to api.
func Before(api http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch at := r.URL.Path; {
		case at != "/" && at != "/ui" && !strings.HasPrefix(at, "/ui/"):
			api.ServeHTTP(w, r)
		case r.Method != http.MethodGet && r.Method != http.MethodHead:
			http.Error(w, "Invalid method", http.StatusMethodNotAllowed)
		case at == "/" || at == "/ui":
			http.Redirect(w, r, strings.TrimSuffix("/ui/?"+r.URL.RawQuery, "?"), http.StatusTemporaryRedirect)
		case strings.HasPrefix(at, "/ui/assets/"):
			serveFile(w, r, strings.TrimPrefix(at, "/ui/"))
		default:
			serveFile(w, r, "assets/index.html") // whose script finds the page
		}
	})
}

func serveFile(w http.ResponseWriter, r *http.Request, name string) {
	content, err := assets.ReadFile(name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	h := w.Header()
	h.Set("Content-Type", contentType(name))
	h.Set("Content-Security-Policy", policy)
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "no-referrer")
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
	// Browsers ask each time, so that an upgrade never leaves them with files of two versions.
	h.Set("Cache-Control", "no-cache")
	h.Set("ETag", fmt.Sprintf(`"%.12x"`, sha256.Sum256(content)))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}

// contentType does not ask package mime, whose answers depend on the host's files.
func contentType(name string) string {
	switch path.Ext(name) {
	case ".html":
		return "text/html; charset=utf-8"
	case ".js":
		return "text/javascript; charset=utf-8"
	case ".css":
		return "text/css; charset=utf-8"
	case ".svg":
		return "image/svg+xml"
	}
	return "application/octet-stream"
}
