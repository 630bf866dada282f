package migrate

import (
	"archive/tar"
	"bytes"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/internal/model"
)

var paths = []string{"alloc/data", "web/local"}

// newDir returns an allocation's directory, and a function that gives the paths in it.
func newDir(t *testing.T) (allocdir.Dir, func(string) string) {
	dir := allocdir.New(t.TempDir(), "id")
	at := func(name string) string { return filepath.Join(string(dir), name) }
	for _, name := range []string{"alloc/data", "web/local", "web/secrets"} {
		must.NoError(t, os.MkdirAll(at(name), 0o755))
	}
	return dir, at
}

func TestDataCrossesOverTLS(t *testing.T) {
	from, old := newDir(t)
	must.NoError(t, os.Mkdir(old("alloc/data/db"), 0o750))
	must.NoError(t, os.WriteFile(old("alloc/data/db/rows"), []byte("rows"), 0o600))
	must.NoError(t, os.Chmod(old("alloc/data/db/rows"), 0o700|fs.ModeSetuid))
	must.NoError(t, os.WriteFile(old("web/secrets/token"), nil, 0o600))
	must.NoError(t, os.Symlink("../secrets/token", old("web/local/link")))
	must.NoError(t, syscall.Mkfifo(old("web/local/pipe"), 0o600))
	node := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/v1/client/allocation/old/snapshot" || r.Header.Get("X-Nomad-Token") != "key" || Pack(w, from, paths) != nil {
			http.Error(w, "refused", http.StatusForbidden)
		}
	}))
	defer node.Close()

	to, fresh := newDir(t)
	source := Source{
		Node: &model.Node{HTTPAddr: node.Listener.Addr().String(), TLSEnabled: true}, AllocID: "old",
		TLS: node.Client().Transport.(*http.Transport).TLSClientConfig,
	}
	must.ErrorContains(t, source.Fetch(t.Context(), to, paths), "answered 403: refused")
	source.Token = "key"
	must.NoError(t, source.Fetch(t.Context(), to, paths))
	must.FileContains(t, fresh("alloc/data/db/rows"), "rows")
	must.FileMode(t, fresh("alloc/data/db/rows"), 0o700)
	link, err := os.Readlink(fresh("web/local/link"))
	must.NoError(t, err)
	must.Eq(t, "../secrets/token", link)
	must.FileNotExists(t, fresh("web/secrets/token"))
	must.FileNotExists(t, fresh("web/local/pipe"))
}

func TestALinkInPlaceOfLocalIsNotPacked(t *testing.T) {
	dir, at := newDir(t)
	must.NoError(t, os.WriteFile(at("web/secrets/token"), []byte("hunter2"), 0o600))
	must.NoError(t, os.Remove(at("web/local")))
	must.NoError(t, os.Symlink("secrets", at("web/local")))
	var packed bytes.Buffer
	must.NoError(t, Pack(&packed, dir, paths))
	must.StrNotContains(t, packed.String(), "hunter2")
}

func archive(t *testing.T, headers ...tar.Header) *bytes.Buffer {
	var packed bytes.Buffer
	out := tar.NewWriter(&packed)
	for _, header := range headers {
		must.NoError(t, out.WriteHeader(&header))
		_, err := out.Write(bytes.Repeat([]byte("x"), int(header.Size)))
		must.NoError(t, err)
	}
	must.NoError(t, out.Close())
	return &packed
}

func TestUnpackingStaysInItsDirectories(t *testing.T) {
	dir, at := newDir(t)
	outside := at("../out")
	must.NoError(t, Unpack(archive(t,
		tar.Header{Name: "../out"}, tar.Header{Name: outside}, tar.Header{Name: "alloc/data/../../../out"},
		tar.Header{Name: "web/secrets/out"}, tar.Header{Name: "gone/local/out"},
	), dir, paths))
	for name, target := range map[string]string{"up": "../../..", "absolute": at(".."), "beside": "../secrets"} {
		link := tar.Header{Name: "web/local/" + name, Typeflag: tar.TypeSymlink, Linkname: target}
		must.Error(t, Unpack(archive(t, link, tar.Header{Name: link.Name + "/out"}), dir, paths))
	}
	for _, path := range []string{outside, at("web/secrets/out"), at("gone/local/out")} {
		must.FileNotExists(t, path)
	}
}

func TestAnIncompleteArchiveIsAnError(t *testing.T) {
	dir, _ := newDir(t)
	must.ErrorContains(t, Unpack(archive(t, tar.Header{Name: "NOMAD-old-ERROR.log", Size: 3}), dir, paths), "could not send it all: xxx")
	cut := archive(t, tar.Header{Name: "alloc/data/big", Size: 4096})
	cut.Truncate(2048)
	must.ErrorContains(t, Unpack(cut, dir, paths), "unexpected EOF")
}
