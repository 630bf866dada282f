package ui

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/shoenig/test"
	"github.com/shoenig/test/must"
)

func ask(line, etag string) *httptest.ResponseRecorder {
	method, target, _ := strings.Cut(line, " ")
	r, w := httptest.NewRequest(method, target, nil), httptest.NewRecorder()
	r.Header.Set("If-None-Match", etag)
	Before(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) })).ServeHTTP(w, r)
	return w
}

func TestPaths(t *testing.T) {
	for _, c := range []struct {
		line         string
		status       int
		header, want string
	}{
		{"GET /", 307, "Location", "/ui/"},
		{"GET /ui?ott=1", 307, "Location", "/ui/?ott=1"},
		{"GET /ui/", 200, "Content-Security-Policy", policy},
		{"GET /ui/jobs/a//b.js@default", 200, "Content-Type", "text/html; charset=utf-8"},
		{"GET /ui/assets/main.js", 200, "Content-Type", "text/javascript; charset=utf-8"},
		{"GET /ui/assets/core", 404, "ETag", ""},
		{"GET /ui/assets/../ui.go", 404, "ETag", ""},
		{"POST /ui/", 405, "ETag", ""},
		{"GET /v1/jobs", 418, "Content-Security-Policy", ""},
		{"GET /uix", 418, "Content-Security-Policy", ""},
	} {
		w := ask(c.line, "")
		test.Eq(t, c.status, w.Code, test.Sprint(c.line))
		test.Eq(t, c.want, w.Header().Get(c.header), test.Sprint(c.line))
	}
}

func TestOnlyAFileThatDiffersIsSentAgain(t *testing.T) {
	etag := ask("GET /ui/assets/main.js", "").Header().Get("ETag")
	must.Eq(t, http.StatusNotModified, ask("GET /ui/assets/main.js", etag).Code)
	must.Eq(t, http.StatusOK, ask("GET /ui/assets/shell.js", etag).Code)
}

func TestTheAssetsStayUnder2MiB(t *testing.T) {
	var files, size int
	must.NoError(t, fs.WalkDir(assets, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := assets.ReadFile(name)
		files, size = files+1, size+len(content)
		return err
	}))
	t.Logf("%d files, %d bytes", files, size)
	must.Less(t, 2<<20, size)
}
