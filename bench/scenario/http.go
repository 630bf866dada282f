package scenario

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/drover-sched/drover/bench/trouble"
	"github.com/drover-sched/drover/internal/chance"
)

const (
	// connections is how many requests a steady user has under way.
	connections = 8
	// maxPause bounds the rest before a refused request is sent again.
	maxPause = 5 * time.Second
)

// user calls an agent's HTTP API, and counts the requests that do not succeed.
type user struct {
	url     string
	client  *http.Client
	trouble *trouble.Log
}

func newUser(url string) *user {
	transport := &http.Transport{MaxIdleConnsPerHost: 4 * connections, DisableCompression: true}
	return &user{url: url, client: &http.Client{Transport: transport}, trouble: new(trouble.Log)}
}

// crowd returns that many users in one, whose trouble counts as u's. Each keeps its connection, and none opens a second.
func (u *user) crowd(size int) *user {
	transport := &http.Transport{MaxConnsPerHost: size, MaxIdleConnsPerHost: size, DisableCompression: true}
	return &user{url: u.url, client: &http.Client{Transport: transport}, trouble: u.trouble}
}

// refusal is an answer with a status other than 200.
type refusal struct {
	request, text string
	status        int
}

func (r *refusal) Error() string { return fmt.Sprintf("%s: %d %s", r.request, r.status, r.text) }

// try makes one request. Either of in and out may be nil.
func (u *user) try(ctx context.Context, method, path string, in, out any) error {
	var body bytes.Buffer
	if in != nil {
		if err := json.NewEncoder(&body).Encode(in); err != nil {
			return err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, u.url+path, &body)
	if err != nil {
		return err
	}
	resp, err := u.client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	switch out := out.(type) {
	case *[]byte:
		*out = data
	case nil:
	default:
		if err == nil && resp.StatusCode == http.StatusOK {
			err = json.Unmarshal(data, out)
		}
	}
	if resp.StatusCode != http.StatusOK {
		return &refusal{request: method + " " + path, status: resp.StatusCode, text: string(bytes.TrimSpace(data))}
	}
	return err
}

// do repeats a request, with growing pauses, until it succeeds or proves to be wrong.
func (u *user) do(ctx context.Context, method, path string, in, out any) error {
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, maxPause) {
		err := u.try(ctx, method, path, in, out)
		refused, answered := errors.AsType[*refusal](err)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case !answered:
			u.trouble.Failed(0, err)
		case refused.status == http.StatusTooManyRequests || refused.status >= http.StatusInternalServerError:
			u.trouble.Failed(refused.status, err)
		default:
			return err
		}
		select {
		case <-time.After(pause/2 + chance.Below(pause)):
		case <-ctx.Done():
			return fmt.Errorf("%w, after %w", context.Cause(ctx), err)
		}
	}
}

func (u *user) get(ctx context.Context, path string, out any) error {
	return u.do(ctx, http.MethodGet, path, nil, out)
}

func (u *user) put(ctx context.Context, path string, in any) error {
	return u.do(ctx, http.MethodPut, path, in, nil)
}

// each calls f with the numbers below count, width of them at a time, until one fails.
func each(ctx context.Context, count, width int, f func(ctx context.Context, i int) error) error {
	calls, callCtx := errgroup.WithContext(ctx)
	calls.SetLimit(width)
	for i := 0; i < count && callCtx.Err() == nil; i++ {
		calls.Go(func() error { return f(callCtx, i) })
	}
	if err := calls.Wait(); err != nil {
		return err
	}
	return context.Cause(ctx)
}
