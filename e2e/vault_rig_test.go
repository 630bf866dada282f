package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/nomad/api"
	vaultapi "github.com/hashicorp/vault/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
	"github.com/drover-sched/drover/internal/testhost"
)

// vaultRig is a real Vault behind TLS, and an agent that reaches it through a link that can be cut.
type vaultRig struct {
	*harness.Agent
	t     *testing.T
	root  *vaultapi.Client
	link  *harness.Proxy
	setup []string // the environment of "setup vault"
}

func newVaultRig(t *testing.T, moreConfig string) *vaultRig {
	dir, address := t.TempDir(), fmt.Sprint("127.0.0.1:", harness.FreePort(t))
	server := exec.CommandContext(t.Context(), testhost.Named(t, "VAULT_BIN"), "server", "-dev-tls", "-dev-tls-cert-dir="+dir,
		"-dev-no-store-token", "-dev-root-token-id=root", "-dev-listen-address="+address)
	server.Env = []string{"HOME=" + dir, "TMPDIR=" + dir}
	must.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // the test's end has killed it

	authority := filepath.Join(dir, "vault-ca.pem")
	r := &vaultRig{t: t, link: harness.NewProxy(t, address)}
	r.setup = []string{"VAULT_ADDR=https://" + address, "VAULT_CACERT=" + authority, "VAULT_TOKEN=root"}
	harness.Eventually(t, "Vault is up", func() (err error) {
		config := &vaultapi.Config{Address: "https://" + address}
		if err := config.ConfigureTLS(&vaultapi.TLSConfig{CACert: authority}); err != nil {
			return err
		}
		if r.root, err = vaultapi.NewClient(config); err != nil {
			return err
		}
		r.root.SetToken("root")
		_, err = r.root.Logical().Write("secret/data/ready", fields{"data": fields{"a": "b"}})
		return err
	})
	r.Agent = harness.Start(t, harness.Options{Server: true, Client: true, Config: fmt.Sprintf(`
		client {
		  options = { "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean,consul" }
		  template {
		    wait { min = "0s" }
		    vault_retry {
		      attempts    = 3
		      backoff     = "200ms"
		      max_backoff = "500ms"
		    }
		  }
		}
		vault {
		  enabled = true
		  address = "https://%s"
		  ca_file = %q
		  %s
		  default_identity {
		    aud = ["vault.io"]
		    ttl = "1h"
		    extra_claims { place = "${node.datacenter}/${job.id}/${vault.role}" }
		  }
		}`, r.link.Addr, authority, moreConfig)})
	r.CommandWith(r.setup, "setup", "vault", "-y", "-jwks-url="+r.URL("/.well-known/jwks.json")).Expect(0)
	return r
}

func (r *vaultRig) write(path string, body fields) *vaultapi.Secret {
	r.t.Helper()
	answer, err := r.root.Logical().Write(path, body)
	must.NoError(r.t, err)
	return answer
}

// role adds one whose tokens may do anything.
func (r *vaultRig) role(name string, settings fields) {
	r.write("sys/policies/acl/all", fields{"policy": `path "*" { capabilities = ["create", "read", "update", "list", "sudo"] }`})
	settings["role_type"], settings["bound_audiences"], settings["user_claim"], settings["token_policies"] = "jwt", "vault.io", "sub", "all"
	r.write("auth/jwt-nomad/role/"+name, settings)
}

// vaultJob returns a job that prints its token at each start, and "hup" for that signal.
func vaultJob(id string, block *api.Vault, template string) *api.Job {
	job := harness.Service(id, `trap 'echo hup' HUP; echo "start $VAULT_TOKEN $PASSWORD."; while :; do sleep 600 & wait; done`)
	task := job.TaskGroups[0].Tasks[0]
	if task.Vault = block; template != "" {
		task.Templates = []*api.Template{{EmbeddedTmpl: &template, DestPath: new("local/out"), ChangeMode: new("noop")}}
	}
	return job
}

// file returns a task's file, or why it cannot be read.
func (r *vaultRig) file(alloc *api.Allocation, path string) string {
	content, err := os.ReadFile(filepath.Join(r.DataDir(), "alloc", alloc.ID, harness.TaskName, path))
	if err != nil {
		return err.Error()
	}
	return string(content)
}

func (r *vaultRig) token(alloc *api.Allocation) string { return r.file(alloc, "secrets/vault_token") }

func (r *vaultRig) awaitFile(alloc *api.Allocation, path, want string) {
	r.t.Helper()
	harness.WaitForText(r.t, want, func() string { return r.file(alloc, path) })
}

func (r *vaultRig) awaitChange(alloc *api.Allocation, path, old string) (now string) {
	r.t.Helper()
	harness.Eventually(r.t, path+" changes", func() error {
		if now = r.file(alloc, path); now == old {
			return fmt.Errorf("it is still %q", old)
		}
		return nil
	})
	return now
}

func (r *vaultRig) awaitOutput(alloc *api.Allocation, want string) {
	r.t.Helper()
	harness.WaitForText(r.t, want, func() string { return r.Stdout(alloc) })
}

// awaitRenewal waits until a token's life has been extended.
func (r *vaultRig) awaitRenewal(token string) {
	r.t.Helper()
	expiry := func() string {
		info, err := r.root.Auth().Token().Lookup(token)
		must.NoError(r.t, err)
		return fmt.Sprint(info.Data["expire_time"])
	}
	first := expiry()
	harness.WaitForText(r.t, "true", func() string { return fmt.Sprint(expiry() != first) })
}

func (r *vaultRig) awaitEvent(jobID, want string) {
	r.t.Helper()
	harness.WaitForText(r.t, want, func() string {
		var events []string
		allocs, _, _ := r.API.Jobs().Allocations(jobID, true, nil)
		for _, alloc := range allocs {
			for _, state := range alloc.TaskStates {
				for _, event := range state.Events {
					events = append(events, event.Type+": "+event.DisplayMessage)
				}
			}
		}
		return strings.Join(events, "\n")
	})
}
