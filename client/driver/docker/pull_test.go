package docker

import (
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/moby/moby/api/pkg/authconfig"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/driver/drivertest"
	"github.com/drover-sched/drover/internal/testhost"
)

func fetch(t *testing.T, task *drivertest.Task) (events []string, err error) {
	err = task.Driver.(driver.Fetcher).Fetch(t.Context(), task.Spec, func(_, text string) { events = append(events, text) })
	return events, err
}

func (r rig) credentials(t *testing.T) {
	registry := testhost.StartRegistry(t, testhost.RegistryOptions{Private: true})
	image := fmt.Sprintf(`"force_pull": true, "image": "%s/app:1"`, registry.Address)
	_, err := fetch(t, r.task(t, "true", image+`, "auth": {"username": "alice", "password": "wrong-word"}`))
	must.ErrorContains(t, err, "Failed to pull `"+registry.Address+"/app:1`")
	must.StrNotContains(t, err.Error(), "wrong-word")

	account := fmt.Sprintf(`, "auth": [{"username": %q, "password": %q}]`, testhost.RegistryUser, testhost.RegistryPassword)
	task := r.task(t, "true", image+account)
	events, err := fetch(t, task)
	must.NoError(t, err)
	must.Eq(t, "Downloading image", events[0])
	task.Start()
	must.True(t, task.Wait().Successful())

	pair := base64.StdEncoding.EncodeToString([]byte(testhost.RegistryUser + ":" + testhost.RegistryPassword))
	r.config.AuthFile = writeFile(t, fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, registry.Address, pair), 0o600)
	_, err = fetch(t, r.task(t, "true", image))
	must.NoError(t, err)

	_, err = fetch(t, r.task(t, "true", strings.Replace(image, "app:1", "app:2", 1)))
	must.ErrorContains(t, err, "app:2")
	must.False(t, driver.IsRecoverable(err), must.Sprint(err))

	r.config.AuthFile += ".absent"
	_, err = fetch(t, r.task(t, "true", image))
	must.ErrorContains(t, err, ".absent")
	public := testhost.StartRegistry(t, testhost.RegistryOptions{})
	_, err = fetch(t, r.task(t, "true", fmt.Sprintf(`"image": "%s/app:1", "auth_soft_fail": true`, public.Address)))
	must.NoError(t, err)
}

func (r rig) slowPull(t *testing.T) {
	registry := testhost.StartRegistry(t, testhost.RegistryOptions{Stalled: true})
	image := fmt.Sprintf(`"image": "%s/app:1"`, registry.Address)
	task := r.task(t, "true", image)
	d := task.Driver.(*Driver)
	d.images.firstProgress = 0
	ctx, callOff := context.WithCancel(t.Context())
	defer callOff()
	must.ErrorIs(t, d.Fetch(ctx, task.Spec, func(_, text string) {
		if strings.HasPrefix(text, "Docker image pull progress: Pulled 0/1 (") && !strings.Contains(text, "(0B") {
			callOff()
		}
	}), context.Canceled)
	drivertest.Eventually(t, registry.Abandoned.Load)

	_, err := fetch(t, r.task(t, "true", image+`, "image_pull_timeout": "300ms"`))
	must.ErrorContains(t, err, "timeout of 300ms")
	must.True(t, driver.IsRecoverable(err))
	r.config.PullActivityTimeout = 300 * time.Millisecond
	_, err = fetch(t, r.task(t, "true", image))
	must.ErrorContains(t, err, "pull_activity_timeout")
}

func (r rig) imageCollection(t *testing.T) {
	r.config.GC.ImageDelay = 0
	name := testhost.StartRegistry(t, testhost.RegistryOptions{}).Address + "/app:1"
	has := func(name string) bool { return r.Docker("images", "--quiet", name) != "" }
	task := r.task(t, "true", fmt.Sprintf(`"image": %q`, name))
	_, err := fetch(t, task)
	must.NoError(t, err)
	task.WithoutAgent(func() {})

	// An image that the engine had before is neither pulled nor collected.
	r.Import("local/own:1")
	own := task.Spec
	own.ID, own.Config = "own", object(t, `"image": "local/own:1"`)
	must.NoError(t, task.Driver.(*Driver).Fetch(t.Context(), own, func(_, text string) { t.Error(text) }))
	must.NoError(t, task.Driver.Release(t.Context(), own.ID))

	must.True(t, has(name))
	must.NoError(t, task.Driver.Release(t.Context(), task.Spec.ID))
	drivertest.Eventually(t, func() bool { return !has(name) })
	must.True(t, has("local/own:1"))
}

func TestAnImageIsDueOnceNothingHasHeldItForTheDelay(t *testing.T) {
	m := openImages(nil, DefaultConfig(), filepath.Join(t.TempDir(), "list"), nil)
	old, now, delay := image{"app:latest", "old"}, time.Now(), m.config.GC.ImageDelay
	m.brought[old] = time.Time{}
	m.hold("a", old)
	_, due := m.next(now)
	must.True(t, due.IsZero())

	m.hold("a", image{"app:latest", "new"})
	_, due = m.next(now)
	must.Eq(t, now.Add(delay), due)

	m.hold("b", image{Name: "app:latest"}) // a pull may yet find that the name means the old one
	idle, _ := m.next(due)
	must.Eq(t, image{}, idle)
	m.letGo("b")
	idle, _ = m.next(due)
	must.Eq(t, old, idle)
	must.NotNil(t, m.hold("b", image{Name: "app:latest"}))
}

func TestWhereCredentialsComeFrom(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	for name, script := range map[string]string{
		"echo":   `read -r server; echo "{\"Username\": \"helper\", \"Secret\": \"$server\"}"`,
		"token":  `echo '{"Username": "<token>", "Secret": "t"}'`,
		"empty":  `echo credentials not found in native keychain; exit 1`,
		"broken": `echo hush; exit 3`,
	} {
		must.NoError(t, os.WriteFile(filepath.Join(dir, "docker-credential-"+name), []byte("#!/bin/sh\n"+script), 0o700))
	}
	const userAndPassword = `{"auth": "dTpw"}`
	for _, c := range []struct{ image, file, helper, want, fault string }{
		{image: "redis", want: ""},
		{image: "redis", file: "\ufeff{\r\n\"auths\": {\"" + hubServer + `": ` + userAndPassword + `}}`, helper: "echo", want: "u p"},
		{image: "a.test/x", file: `{"auths": {"https://A.test/v2/": ` + userAndPassword + `}}`, want: "u p"},
		{image: "a.test.b.test/x", file: `{"auths": {"a.test": ` + userAndPassword + `}}`, want: ""},
		{image: "a.test/x", file: `{"auths": {"a.test": ` + userAndPassword + `}, "credHelpers": {"a.test": "echo"}}`, want: "helper a.test"},
		{image: "a.test/x", file: `{"auths": {"a.test": {}}, "credsStore": "token"}`, want: "t"},
		{image: "redis", file: `{"credsStore": "empty"}`, helper: "echo", want: "helper " + hubServer},
		{image: "redis", helper: "broken", fault: "docker-credential-broken: exit status 3"},
		{image: "redis", helper: "absent", fault: "docker-credential-absent"},
		{image: "redis", file: `hush`, fault: "not a Docker config file"},
		{image: "a.test/x", file: `{"auths": {"a.test": {"auth": "hush"}}}`, fault: "not user:password"},
	} {
		config := Config{AuthHelper: c.helper}
		if c.file != "" {
			config.AuthFile = writeFile(t, c.file, 0o600)
		}
		request, err := taskConfig{Image: c.image}.imageRequest(time.Minute)
		must.NoError(t, err)
		encoded, err := registryAuth(t.Context(), config, request)
		if c.fault != "" {
			must.ErrorContains(t, err, c.fault)
			must.StrNotContains(t, err.Error(), "hush")
			continue
		}
		must.NoError(t, err)
		auth, err := authconfig.Decode(encoded)
		must.NoError(t, err)
		must.Eq(t, c.want, strings.TrimSpace(auth.Username+" "+auth.Password+auth.IdentityToken), must.Sprint(c))
	}
}
