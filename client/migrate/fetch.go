package migrate

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/internal/model"
)

// maxSilence is how long the other node may send nothing. A transfer that moves has no limit.
const maxSilence = 30 * time.Second

// Source is an allocation on another node.
type Source struct {
	Node    *model.Node
	AllocID string
	Token   model.Credential
	TLS     *tls.Config // for a node that serves HTTPS
}

// Fetch downloads the allocation's data, and has Unpack put it in dir.
func (s Source) Fetch(ctx context.Context, dir allocdir.Dir, paths []string) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(maxSilence, func() { cancel(fmt.Errorf("%s sent nothing for %s", s.Node.HTTPAddr, maxSilence)) })
	defer watchdog.Stop()

	address := url.URL{Scheme: "http", Host: s.Node.HTTPAddr, Path: "/v1/client/allocation/" + s.AllocID + "/snapshot"}
	if s.Node.TLSEnabled {
		address.Scheme = "https"
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return err
	}
	req.Header.Set("X-Nomad-Token", string(s.Token))
	// A bare transport uses no proxy and follows no redirect, so the token goes nowhere else.
	resp, err := (&http.Transport{TLSClientConfig: s.TLS, DisableKeepAlives: true}).RoundTrip(req)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %d: %s", s.Node.HTTPAddr, resp.StatusCode, message(resp.Body))
	}
	if err := Unpack(watched{resp.Body, watchdog}, dir, paths); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

// watched sets a watchdog back with each read.
type watched struct {
	io.Reader
	watchdog *time.Timer
}

func (w watched) Read(p []byte) (int, error) {
	w.watchdog.Reset(maxSilence)
	return w.Reader.Read(p)
}
