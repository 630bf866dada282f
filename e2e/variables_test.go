package e2e

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

// keyedServer returns a server that can encrypt. Only Nomad's needs the wait.
func keyedServer(t *testing.T) *harness.Agent {
	a := harness.Start(t, harness.Options{Server: true})
	harness.WaitForText(t, "kid", func() string {
		_, keys := a.HTTP(http.MethodGet, "/.well-known/jwks.json", "")
		return keys
	})
	return a
}

func TestVariablesOverHTTP(t *testing.T) {
	t.Parallel()
	a := keyedServer(t)
	_, meta, err := a.API.Variables().Peek("later", nil)
	must.NoError(t, err)
	must.Eq(t, 1, meta.LastIndex)
	_, meta, err = a.API.Variables().List(nil)
	must.NoError(t, err)
	must.Eq(t, 1, meta.LastIndex)
	woken := make(chan *api.Variable, 1)
	go func() {
		v, _, _ := a.API.Variables().Peek("later", (&api.QueryOptions{WaitIndex: 1}).WithContext(t.Context()))
		woken <- v
	}()

	const items, mine = `{"Items":{"k":"v"}}`, `{"Lock":{"ID":"mine"}}`
	sized := func(size int) string { return `{"Items":{"k":"` + strings.Repeat("x", size-1) + `"}}` }
	type exchange struct {
		request, body string
		status        int
		want          string
	}
	check := func(exchanges ...exchange) {
		for _, e := range exchanges {
			method, path, _ := strings.Cut(e.request, " ")
			status, body := a.HTTP(method, "/v1/"+path, e.body)
			must.Eq(t, e.status, status, must.Sprint(e.request, ": ", body))
			must.StrContains(t, body, e.want, must.Sprint(e.request))
		}
	}
	check(exchange{"PUT var/later?cas=0", items, 200, `"k":"v"`})
	must.NotNil(t, <-woken)
	check([]exchange{
		{"PUT var/later?cas=0", `{"Items":{"k":"new"}}`, 409, `"k":"v"`},
		{"DELETE var/later?cas=1", "", 409, `"k":"v"`},
		{"DELETE var/later", "", 204, ""},
		{"GET var/later", "", 404, "variable not found"},
		{"PUT var/later?cas=5", items, 409, `"ModifyIndex":0`},

		{"PUT var/", items, 400, "missing variable path"},
		{"PUT var/a", "{}", 400, "missing required Items"},
		{"PUT var/a.b", items, 400, "invalid path"},
		{"PUT var/" + strings.Repeat("a", 129), items, 400, "invalid path"},
		{"PUT var/nomad/other", items, 400, "only paths at"},
		{"PUT var/a?namespace=*", items, 400, "wildcard"},
		{"PUT var/nomad/jobs/a", sized(65_537), 400, "64KiB"},
		{"PUT var/nomad/jobs/a", sized(65_536), 200, ""},

		{"PUT var/l?lock-acquire", `{"Lock":{"TTL":"1s"}}`, 400, "TTL must be between"},
		{"PUT var/l?lock-acquire", `{"Lock":{"ID":"mine","TTL":"1h"}}`, 200, `"TTL":"1h0m0s"`},
		{"PUT var/l?lock-acquire", "{}", 409, ""},
		{"PUT var/l", items, 409, ""},
		{"DELETE var/l", "", 409, ""},
		{"PUT var/l", `{"Lock":{"ID":"mine"},"Items":{"k":"held"}}`, 200, `"ID":"mine"`},
		{"PUT var/l?lock-renew", `{"Lock":{"ID":"other"}}`, 409, ""},
		{"PUT var/l?lock-release", `{"Lock":{"ID":"other"}}`, 409, ""},
		{"PUT var/l?lock-renew", mine, 200, `"ID":"mine"`},
		{"PUT var/l?lock-release", mine, 200, ""},
		{"PUT var/l?lock-renew", mine, 409, "doesn't hold a lock"},
		{"GET var/l", "", 200, `"k":"held"`},

		{"GET vars?prefix=nomad/&namespace=*", "", 200, `"Path":"nomad/jobs/a"`},
		{"GET vars?per_page=1&next_token=default.m", "", 200, `"Path":"nomad/jobs/a"`},
		{`GET vars?filter=VariableMetadata.Path=="none"`, "", 200, "[]"},
	}...)
}

func TestVariableCommands(t *testing.T) {
	t.Parallel()
	a := keyedServer(t)
	a.Run("var", "init")
	a.WriteFile("secret.txt", "two\nlines")
	a.Run("var", "put", "app/db", "@spec.nv.hcl", "key2=@secret.txt")
	must.Eq(t, "two\nlines", a.Run("var", "get", "-item=key2", "app/db"))
	must.StrContains(t, a.Command("var", "put", "app/db", "k=v").Expect(1).Stderr(), "Check-and-Set conflict")

	for _, format := range []string{"hcl", "json"} {
		file := "@" + a.WriteFile("edit."+format, a.Run("var", "get", "-out="+format, "app/db"))
		a.Run("var", "put", file, "last="+format)
		a.Command("var", "put", file).Expect(1)
		must.Eq(t, "value 1 "+format+"\n", a.Run("var", "get", "-out=go-template", "-template={{.Items.key1}} {{.Items.last}}", "app/db"))
	}
	must.StrContains(t, a.Run("var", "put", "-force", "-out=table", "app/web", "k=v"), "k = v")
	must.Eq(t, "app/db\napp/web\n", a.Run("var", "list", "-out=terse", "app"))
	must.StrContains(t, a.Command("var", "list", "-out=table", "-per-page=1").Expect(0).Stderr(), "Next page token: default.app/web")

	a.Command("var", "purge", "-check-index=1", "app/db").Expect(1)
	a.Run("var", "purge", "app/db")
	must.StrContains(t, a.Command("var", "get", "app/db").Expect(1).Stderr(), "Variable not found")
}

func TestVarLockRunsOneCommandAtATime(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	a := keyedServer(t)
	a.Run("var", "put", "job", "k=kept")
	first := a.Command("var", "lock", "job", "echo first; sleep 600")
	harness.WaitForText(t, "first", first.Stdout)
	must.Eq(t, "", a.Run("var", "lock", "-early-return", "job", "echo", "second"))

	second := a.Command("var", "lock", "-backoff=50ms", "-shell=false", "job", "echo", "$second")
	first.Signal(syscall.SIGTERM)
	first.Expect(1)
	must.Eq(t, "$second\n", second.Expect(0).Stdout())
	must.Eq(t, "kept", a.Run("var", "get", "-item=k", "job"))

	loser := a.Command("var", "lock", "-ttl=10s", "job", "sleep 600 & echo pid $!; wait")
	harness.WaitForText(t, "\n", loser.Stdout)
	v, _, err := a.API.Variables().Read("job", nil)
	must.NoError(t, err)
	_, _, err = a.API.Variables().ReleaseLock(&api.Variable{Path: v.Path, Lock: v.Lock}, nil)
	must.NoError(t, err)
	must.StrContains(t, loser.Expect(1).Stderr(), "the lock was lost")
	var pid int
	_, err = fmt.Sscanf(loser.Stdout(), "pid %d", &pid)
	must.NoError(t, err)
	harness.WaitForExit(t, pid)
}

func TestVariablesAndLocksOutliveTheLeader(t *testing.T) {
	t.Parallel()
	cluster := harness.StartCluster(t, 3, 0, "")
	leader := cluster.Leader()
	const secret = "a-value-that-no-disk-may-see"
	var held *api.Variable
	harness.Eventually(t, "a lock", func() (err error) {
		asked := &api.Variable{Path: "a", Items: api.VariableItems{"k": secret}, Lock: &api.VariableLock{ID: "mine", TTL: "1h"}}
		held, _, err = leader.API.Variables().AcquireLock(asked, nil)
		return err
	})
	leader.Kill()
	must.NoError(t, filepath.WalkDir(leader.DataDir(), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var data []byte
			if data, err = os.ReadFile(path); strings.Contains(string(data), secret) {
				return errors.New("the value is in " + path)
			}
		}
		return err
	}))

	for _, server := range cluster.Servers {
		if server == leader {
			continue
		}
		harness.Eventually(t, "a renewal", func() error {
			_, _, err := server.API.Variables().RenewLock(held, nil)
			return err
		})
		must.Eq(t, secret, server.Run("var", "get", "-item=k", "a"))
		status, _ := server.HTTP(http.MethodPut, "/v1/var/a?lock-acquire", "{}")
		must.Eq(t, http.StatusConflict, status)
	}
}
