package artifact

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/landlock-lsm/go-landlock/landlock/syscall"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/testhost"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == ChildCommand {
		os.Exit(RunChild())
	}
	m.Run()
}

// files maps paths to contents.
type files = map[string]string

func compress(t *testing.T, data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write(data)
	must.NoError(t, err)
	must.NoError(t, w.Close())
	return out.Bytes()
}

func archive(t *testing.T, contents files) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for name, text := range contents {
		must.NoError(t, w.WriteHeader(&tar.Header{Name: name, Mode: 0o4755, Size: int64(len(text))}))
		_, err := w.Write([]byte(text))
		must.NoError(t, err)
	}
	must.NoError(t, w.Close())
	return compress(t, out.Bytes())
}

func site(t *testing.T) http.Handler {
	pages := map[string][]byte{
		"/one.txt":    []byte("one"),
		"/two.tar.gz": archive(t, files{"a": "1", "sub/b": "2"}),
		"/out.tar.gz": archive(t, files{"../../../out": "1"}),
		"/big.gz":     compress(t, make([]byte, 100)),
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch page, ok := pages[r.URL.Path]; {
		case r.URL.Path == "/header":
			fmt.Fprint(w, r.Header.Get("X-Token"))
		case ok:
			w.(http.Flusher).Flush() // so that there is no Content-Length to rely on
			_, _ = w.Write(page)
		default:
			http.NotFound(w, r)
		}
	})
}

func newTaskDir(t *testing.T) allocdir.TaskDir {
	dir := allocdir.New(t.TempDir(), "id").Task("task")
	must.NoError(t, os.MkdirAll(dir.Local(), 0o755))
	return dir
}

// filesIn returns the regular files below a directory, apart from git's own.
func filesIn(t *testing.T, dir string) files {
	found := files{}
	must.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || strings.Contains(name, ".git/") {
			return err
		}
		info, _ := entry.Info()
		must.Zero(t, info.Mode()&fs.ModeSetuid)
		text, err := os.ReadFile(filepath.Join(dir, name))
		found[name] = string(text)
		return err
	}))
	return found
}

func TestDownloads(t *testing.T) {
	plain, secure := httptest.NewServer(site(t)), httptest.NewTLSServer(site(t))
	t.Cleanup(plain.Close)
	t.Cleanup(secure.Close)
	type artifact = model.TaskArtifact
	one, two := plain.URL+"/one.txt", plain.URL+"/two.tar.gz"
	local := filepath.Join(t.TempDir(), "local")
	must.NoError(t, os.WriteFile(local, nil, 0o644))

	for name, tc := range map[string]struct {
		artifact artifact
		limits   Config
		want     files
		fails    string
	}{
		"file":          {artifact: artifact{GetterSource: one}, want: files{"task/local/one.txt": "one"}},
		"file by name":  {artifact: artifact{GetterSource: one, GetterMode: "file", RelativeDest: "local/x/y"}, want: files{"task/local/x/y": "one"}},
		"shared":        {artifact: artifact{GetterSource: one, RelativeDest: "../alloc/data"}, want: files{"alloc/data/one.txt": "one"}},
		"archive":       {artifact: artifact{GetterSource: two, RelativeDest: "/"}, want: files{"task/a": "1", "task/sub/b": "2"}},
		"part of one":   {artifact: artifact{GetterSource: two + "//sub"}, want: files{"task/local/b": "2"}},
		"header":        {artifact: artifact{GetterSource: plain.URL + "/header", GetterHeaders: files{"X-Token": "t"}}, want: files{"task/local/header": "t"}},
		"any authority": {artifact: artifact{GetterSource: secure.URL + "/one.txt", GetterInsecure: true}, want: files{"task/local/one.txt": "one"}},
		"checksum": {
			artifact: artifact{GetterSource: one, GetterOptions: files{"checksum": fmt.Sprintf("sha256:%x", sha256.Sum256([]byte("one")))}},
			want:     files{"task/local/one.txt": "one"},
		},
		"at the limits": {
			artifact: artifact{GetterSource: two}, limits: Config{MaxUnpackedFiles: 3, MaxUnpackedBytes: 2},
			want: files{"task/local/a": "1", "task/local/sub/b": "2"},
		},

		"wrong checksum":    {artifact: artifact{GetterSource: one + "?checksum=md5:" + strings.Repeat("0", 32)}, fails: "Checksums did not match"},
		"missing":           {artifact: artifact{GetterSource: plain.URL + "/none"}, fails: "404"},
		"unknown authority": {artifact: artifact{GetterSource: secure.URL + "/one.txt"}, fails: "certificate"},
		"too large":         {artifact: artifact{GetterSource: one}, limits: Config{MaxDownloadBytes: 2}, fails: "http_max_size of 2"},
		"too many files":    {artifact: artifact{GetterSource: two}, limits: Config{MaxUnpackedFiles: 1}, fails: "too many files"},
		"unpacks too large": {artifact: artifact{GetterSource: two}, limits: Config{MaxUnpackedBytes: 1}, fails: "larger than limit"},
		"one file that does": {
			artifact: artifact{GetterSource: plain.URL + "/big.gz", GetterMode: "file", RelativeDest: "big"},
			limits:   Config{MaxUnpackedBytes: 99}, fails: "larger than limit",
		},
		"entry leads out":       {artifact: artifact{GetterSource: plain.URL + "/out.tar.gz"}, fails: "'..'"},
		"destination leads out": {artifact: artifact{GetterSource: one, RelativeDest: "../../out"}, fails: "outside"},
		"file of the host":      {artifact: artifact{GetterSource: "file://" + local}, fails: "error downloading"},
		"cloud storage":         {artifact: artifact{GetterSource: "s3::" + one}, fails: "S3"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := newTaskDir(t)
			err := tc.limits.fetch(t.Context(), &tc.artifact, dir, "")
			if tc.fails == "" {
				must.NoError(t, err)
				must.Eq(t, tc.want, filesIn(t, string(dir.Alloc)))
				return
			}
			must.ErrorContains(t, err, tc.fails)
			must.MapEmpty(t, filesIn(t, filepath.Dir(string(dir.Alloc))))
		})
	}
}

func TestAPlantedLinkIsNotFollowedOut(t *testing.T) {
	server := httptest.NewServer(site(t))
	defer server.Close()
	dir, outside := newTaskDir(t), t.TempDir()
	must.NoError(t, os.Symlink(outside, filepath.Join(dir.Local(), "sub")))
	for _, artifact := range []model.TaskArtifact{
		{GetterSource: server.URL + "/two.tar.gz"}, {GetterSource: server.URL + "/one.txt", RelativeDest: "local/sub"},
	} {
		must.Error(t, Config{}.fetch(t.Context(), &artifact, dir, ""))
	}
	must.MapEmpty(t, filesIn(t, outside))
}

func TestAStopEndsTheDownload(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		stop()
		<-r.Context().Done()
	}))
	defer server.Close()
	must.ErrorIs(t, Config{}.fetch(ctx, &model.TaskArtifact{GetterSource: server.URL + "/slow"}, newTaskDir(t), ""), context.Canceled)
}

// repository returns a repository in which the branch "main" has a file, and "linked" also a link out of it.
func repository(t *testing.T) string {
	_, err := exec.LookPath("git")
	testhost.Require(t, err == nil, "git")
	dir := t.TempDir()
	script := exec.Command("sh", "-ec", `git init -q; git checkout -qb main; git config user.name t; git config user.email t@example.com
		printf 1 >a; ln -s a inside; git add .; git commit -qm a
		git checkout -qb linked; ln -s . here; ln -s here/.. up; git add .; git commit -qm b; git checkout -q main; git update-server-info`)
	script.Dir = dir
	out, err := script.CombinedOutput()
	must.NoError(t, err, must.Sprint(string(out)))
	return dir
}

func TestGit(t *testing.T) {
	repo := repository(t)
	server := httptest.NewServer(http.FileServer(http.Dir(repo)))
	defer server.Close()
	fetch := func(c Config, source, ref string) (files, error) {
		dir := newTaskDir(t)
		err := c.fetch(t.Context(), &model.TaskArtifact{GetterSource: "git::" + source, GetterOptions: files{"ref": ref}}, dir, "")
		return filesIn(t, dir.Local()), err
	}

	got, err := fetch(Config{}, server.URL+"/.git", "main")
	must.NoError(t, err)
	must.Eq(t, files{"a": "1"}, got)
	_, err = fetch(Config{}, server.URL+"/.git", "linked")
	must.ErrorContains(t, err, "resolves outside")

	_, err = fetch(Config{}, "file://"+repo, "main")
	must.ErrorContains(t, err, "not allowed")
	_, err = fetch(Config{ExtraPaths: []Path{{Name: repo}}}, "file://"+repo, "main")
	must.NoError(t, err)
}

func TestTheChildSeesOnlyWhatItIsGiven(t *testing.T) {
	abi, _ := syscall.LandlockGetABIVersion()
	testhost.Require(t, abi > 0, "Landlock")
	artifact := &model.TaskArtifact{GetterSource: "git::file://" + repository(t)}
	err := Config{ExtraPaths: []Path{{Name: t.TempDir()}}}.fetch(t.Context(), artifact, newTaskDir(t), "")
	must.ErrorContains(t, err, "git")
	must.NoError(t, Config{SkipIsolation: true}.fetch(t.Context(), artifact, newTaskDir(t), ""))
}

func TestErrorsKeepSecrets(t *testing.T) {
	artifact := &model.TaskArtifact{GetterHeaders: files{"X-Token": "opensesame"}}
	must.Eq(t, `Get "https://me:redacted@example.com/a?redacted": redacted?`,
		redact(`Get "https://me:pass@example.com/a?sshkey=k&ref=1": opensesame?`, artifact))
	must.Eq(t, "https://redacted@example.com/a.git", redact("https://token@example.com/a.git", artifact))
}
