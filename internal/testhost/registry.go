package testhost

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shoenig/test/must"
)

// The account of a Registry.
const (
	RegistryUser     = "alice"
	RegistryPassword = "open:sesame"
)

// Registry serves busybox images on loopback, where an engine accepts plain HTTP. They are all its own, and have the tag 1.
type Registry struct {
	// Address begins the names of its images.
	Address string
	// Abandoned is set once an engine has given up on a stalled layer.
	Abandoned atomic.Bool
}

// RegistryOptions make a Registry harder to pull from.
type RegistryOptions struct {
	// Private asks for the account.
	Private bool
	// Stalled has a layer never end.
	Stalled bool
}

// StartRegistry starts a registry, which the test's end stops.
func StartRegistry(t testing.TB, options RegistryOptions) *Registry {
	t.Helper()
	r := &Registry{}
	server := httptest.NewUnstartedServer(nil)
	r.Address = server.Listener.Addr().String()

	// What follows the archive's end makes the layer one that no engine has yet.
	files := append(BusyboxLayer(t), r.Address...)
	var packed bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&packed, gzip.NoCompression) // the level is valid
	_, err := packer.Write(files)
	must.NoError(t, err)
	must.NoError(t, packer.Close())
	layer := packed.Bytes()
	config := fmt.Appendf(nil, `{"architecture":%q,"os":"linux","config":{},"rootfs":{"type":"layers","diff_ids":[%q]}}`, runtime.GOARCH, digest(files))
	const kind = "application/vnd.docker."
	manifest := fmt.Appendf(nil, `{"schemaVersion":2,"mediaType":"%[1]sdistribution.manifest.v2+json",
		"config":{"mediaType":"%[1]scontainer.image.v1+json","size":%d,"digest":%q},
		"layers":[{"mediaType":"%[1]simage.rootfs.diff.tar.gzip","size":%[4]d,"digest":%q}]}`,
		kind, len(config), digest(config), len(layer), digest(layer))
	layerName := digest(layer)
	contents := map[string][]byte{"v2": {}, "1": manifest, digest(manifest): manifest, digest(config): config, layerName: layer}

	server.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		name := path.Base(request.URL.Path)
		content, known := contents[name]
		if strings.Contains(request.URL.Path, "/manifests/") {
			w.Header().Set("Content-Type", kind+"distribution.manifest.v2+json")
		}
		switch user, password, _ := request.BasicAuth(); {
		case options.Private && (user != RegistryUser || password != RegistryPassword):
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			http.Error(w, `{"errors":[{"code":"UNAUTHORIZED","message":"who are you"}]}`, http.StatusUnauthorized)
		case !known:
			http.Error(w, `{"errors":[{"code":"MANIFEST_UNKNOWN","message":"manifest unknown"}]}`, http.StatusNotFound)
		case options.Stalled && name == layerName:
			stall(request.Context(), w, content)
			r.Abandoned.Store(true)
		default:
			w.Header().Set("Content-Length", strconv.Itoa(len(content)))
			_, _ = w.Write(content)
		}
	})
	server.Start()
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return r
}

// stall sends half of content, and then too little to count as progress, until ctx ends.
// Silence would not do: an engine gives up a download only when its next bytes arrive.
func stall(ctx context.Context, w http.ResponseWriter, content []byte) {
	sent, _ := w.Write(content[:len(content)/2])
	for drip := time.Tick(50 * time.Millisecond); ; sent++ {
		select {
		case <-drip:
			_, _ = w.Write(content[sent : sent+1])
			_ = http.NewResponseController(w).Flush()
		case <-ctx.Done():
			return
		}
	}
}

func digest(content []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(content)) }
