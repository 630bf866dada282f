package artifact

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/hashicorp/go-cleanhttp"
	"github.com/hashicorp/go-getter/v2"

	"github.com/drover-sched/drover/internal/model"
)

// download fetches an artifact to the path to, and verifies and unpacks it.
func download(ctx context.Context, c Config, artifact *model.TaskArtifact, to string) error {
	// Getters are listed here because the library's own list would also read local files.
	client := &getter.Client{
		Getters: []getter.Getter{
			&getter.GitGetter{
				Timeout:   c.GitTimeout,
				Detectors: []getter.Detector{&getter.GitHubDetector{}, &getter.GitDetector{}, &getter.BitBucketDetector{}, &getter.GitLabDetector{}},
			},
			&getter.HgGetter{Timeout: c.HgTimeout},
			httpGetter(c, artifact),
		},
		Decompressors: unpackers(c),
	}
	mode := map[string]getter.Mode{"file": getter.ModeFile, "dir": getter.ModeDir}[artifact.GetterMode]
	_, err := client.Get(ctx, &getter.Request{Src: withOptions(artifact), Dst: to, GetMode: mode, Umask: os.ModeSetuid | os.ModeSetgid})
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return fmt.Errorf("it is larger than the client's http_max_size of %d bytes", c.MaxDownloadBytes)
	}
	return err
}

// withOptions returns the source with the options as its query. A source such as git@host:path is no URL.
func withOptions(artifact *model.TaskArtifact) string {
	if len(artifact.GetterOptions) == 0 {
		return artifact.GetterSource
	}
	source, written, _ := strings.Cut(artifact.GetterSource, "?")
	query, _ := url.ParseQuery(written) // a malformed pair is dropped, as the library would drop it
	for name, value := range artifact.GetterOptions {
		query.Set(name, value)
	}
	return source + "?" + query.Encode()
}

func httpGetter(c Config, artifact *model.TaskArtifact) *getter.HttpGetter {
	transport := cleanhttp.DefaultTransport()
	transport.TLSClientConfig = &tls.Config{InsecureSkipVerify: artifact.GetterInsecure}
	header := http.Header{}
	for name, value := range artifact.GetterHeaders {
		header.Set(name, value)
	}
	return &getter.HttpGetter{
		Client: &http.Client{Transport: boundedTransport{next: transport, limit: c.MaxDownloadBytes}},
		Header: header, ReadTimeout: c.HTTPTimeout, Netrc: true, DoNotCheckHeadFirst: true, XTerraformGetDisabled: true,
	}
}

// boundedTransport fails a body that is over its limit. The library's own limit cuts it short and carries on.
type boundedTransport struct {
	next  http.RoundTripper
	limit int64
}

func (t boundedTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.next.RoundTrip(req)
	if err == nil && t.limit > 0 {
		resp.Body = http.MaxBytesReader(nil, resp.Body, t.limit)
	}
	return resp, err
}

func unpackers(c Config) map[string]getter.Decompressor {
	if c.MaxUnpackedBytes == 0 {
		return getter.LimitedDecompressors(c.MaxUnpackedFiles, 0)
	}
	all := getter.LimitedDecompressors(c.MaxUnpackedFiles, c.MaxUnpackedBytes)
	oneOver := getter.LimitedDecompressors(0, c.MaxUnpackedBytes+1)
	for _, single := range []string{"gz", "bz2", "xz", "zst"} {
		all[single] = boundedUnpacker{Decompressor: oneOver[single], limit: c.MaxUnpackedBytes}
	}
	return all
}

// boundedUnpacker fails a compressed file that is over its limit, which the library would also cut short.
type boundedUnpacker struct {
	getter.Decompressor
	limit int64
}

func (u boundedUnpacker) Decompress(to, from string, dir bool, umask os.FileMode) error {
	if err := u.Decompressor.Decompress(to, from, dir, umask); err != nil {
		return err
	}
	info, err := os.Stat(to)
	if err == nil && info.Size() > u.limit {
		return fmt.Errorf("unpacked file larger than limit: %d", u.limit)
	}
	return err
}

// redact removes from text what may be an artifact's secret: the password and the query of each URL, and its headers.
func redact(text string, artifact *model.TaskArtifact) string {
	text = regexp.MustCompile(`(://[^/@\s:]*):[^/@\s]*@`).ReplaceAllString(text, "$1:redacted@")
	text = regexp.MustCompile(`(https?://)[^/@\s:]+@`).ReplaceAllString(text, "${1}redacted@") // a user alone is a token
	text = regexp.MustCompile(`\?[^\s"']*=[^\s"']*`).ReplaceAllString(text, "?redacted")
	if artifact != nil {
		for _, value := range artifact.GetterHeaders {
			if len(value) >= minSecretLength {
				text = strings.ReplaceAll(text, value, "redacted")
			}
		}
	}
	return text
}

// minSecretLength keeps a header such as "1" from garbling a message.
const minSecretLength = 8
