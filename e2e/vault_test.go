package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

func TestVaultGivesSecretsToTheJobsThatSetupAllows(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	r := newVaultRig(t, "")
	r.write("secret/data/default/shop/db", fields{"data": fields{"password": "sesame"}})
	job := vaultJob("shop", &api.Vault{}, `{{ with secret "secret/default/shop/db" }}{{ .Data.data.password }}{{ end }} {{ secrets "secret/default/shop" }}`)
	task := job.TaskGroups[0].Tasks[0]
	task.Secrets = []*api.Secret{{Name: "late", Provider: "vault", Path: "secret/data/default/${NOMAD_JOB_ID}/late", Config: fields{"engine": "kv_v2"}}}
	task.Env = map[string]string{"PASSWORD": "${secret.late.word}"}
	r.Register(job)
	r.awaitEvent("shop", `Missing: secret "late": no secret exists at secret/data/default/shop/late`)
	r.write("secret/data/default/shop/late", fields{"data": fields{"word": "please"}})
	alloc := r.WaitForAllocs("shop", "running", 1)[0]
	r.awaitOutput(alloc, "start "+r.token(alloc)+" please.")
	must.Eq(t, "sesame [db late]", r.file(alloc, "local/out"))

	hidden := r.RunJob(vaultJob("hidden", &api.Vault{Env: new(false), DisableFile: new(true)}, ""))
	r.awaitOutput(hidden, "start  .")
	must.StrContains(t, r.token(hidden), "no such file")

	r.write("secret/data/default/typo", fields{"data": fields{"password": "sesame"}})
	for id, c := range map[string]struct{ role, template, event string }{
		"other":  {template: `{{ secret "secret/data/default/shop/db" }}`, event: "permission denied"},
		"absent": {template: `{{ secret "secret/data/default/absent" }}`, event: "no secret exists at secret/data/default/absent"},
		"typo":   {template: `{{ with secret "secret/default/typo" }}{{ parseInt .Data.data.password }}{{ end }}`, event: `parsing "[redacted]"`},
		"nobody": {role: "nope", event: `Killing: Vault: failed to derive vault token: Vault refused PUT auth/jwt-nomad/login (400): role "nope"`},
	} {
		r.Register(vaultJob(id, &api.Vault{Role: c.role}, c.template))
		r.awaitEvent(id, c.event)
		r.WaitForAllocs(id, "failed", 1)
	}
	_, _, err := r.API.Jobs().Register(vaultJob("elsewhere", &api.Vault{Cluster: "far"}, ""), nil)
	must.ErrorContains(t, err, `Vault "far" not enabled`)
	must.StrNotContains(t, r.Log(), "sesame")
	must.StrNotContains(t, r.Log(), r.token(alloc))

	must.StrContains(t, r.CommandWith(r.setup, "setup", "vault", "-y").Expect(0).Stdout(), "Left auth/jwt-nomad/config as it is")
	r.CommandWith(r.setup, "setup", "vault", "-destroy").Expect(1) // nobody agrees
	r.CommandWith(r.setup, "setup", "vault", "-y", "-destroy").Expect(0)
	methods, err := r.root.Sys().ListAuth()
	must.NoError(t, err)
	must.MapNotContainsKey(t, methods, "jwt-nomad/")
}

func TestVaultTokensAreRenewedAndReplaced(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	r := newVaultRig(t, `create_from_role = "short"`)
	r.role("short", fields{"token_period": "14s"})
	r.role("bounded", fields{"token_ttl": "3s", "token_max_ttl": "5s", "bound_claims": fields{"/extra_claims/place": "dc1/*/bounded", "vault_role": "bounded"}, "bound_claims_type": "glob"})
	expiring := r.RunJob(vaultJob("expiring", &api.Vault{Role: "bounded", AllowTokenExpiration: new(true)}, ""))
	bounded := r.RunJob(vaultJob("bounded", &api.Vault{Role: "bounded", ChangeMode: new("noop")}, `{{ env "VAULT_TOKEN" }}`))
	signalled := r.RunJob(vaultJob("signalled", &api.Vault{ChangeMode: new("signal")}, ""))
	restarted := r.RunJob(vaultJob("restarted", &api.Vault{}, ""))
	expired, boundedFirst, token, pid := r.token(expiring), r.token(bounded), r.token(restarted), r.PID(restarted)

	r.awaitRenewal(token)
	r.Kill()
	r.Start()
	r.awaitRenewal(token)
	must.Eq(t, token, r.token(restarted))
	must.True(t, harness.Alive(pid))

	must.NoError(t, r.root.Auth().Token().RevokeTree(token))
	must.NoError(t, r.root.Auth().Token().RevokeTree(r.token(signalled)))
	r.awaitOutput(restarted, "start "+r.awaitChange(restarted, "secrets/vault_token", token))
	r.awaitEvent("restarted", "Restart Signaled: Vault: new Vault token acquired")
	r.awaitOutput(signalled, "hup")
	must.Eq(t, 1, strings.Count(r.Stdout(signalled), "start"))

	r.awaitChange(bounded, "secrets/vault_token", boundedFirst)
	r.awaitChange(bounded, "local/out", boundedFirst)
	must.Eq(t, 1, strings.Count(r.Stdout(bounded), "\n"))
	must.Eq(t, expired, r.token(expiring))
}

func TestAVaultOutageStopsNoTask(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	r := newVaultRig(t, "")
	r.role("short", fields{"token_period": "3s"})
	r.write("sys/mounts/old", fields{"type": "kv"})
	r.write("old/db", fields{"password": "one", "ttl": "1s"})
	job := vaultJob("steady", &api.Vault{Role: "short", ChangeMode: new("signal")}, `{{ with secret "old/db" }}{{ .Data.password }}{{ end }}`)
	job.Type, job.TaskGroups[0].Update, job.TaskGroups[0].ReschedulePolicy = new("system"), nil, nil
	job.TaskGroups[0].Tasks[0].Secrets = []*api.Secret{{Name: "db", Provider: "vault", Path: "old/db"}}
	job.TaskGroups[0].Tasks[0].Env = map[string]string{"PASSWORD": "${secret.db.password}"}
	alloc := r.RunJob(job)
	pid := r.PID(alloc)
	r.write("old/db", fields{"password": "two", "ttl": "1s"})
	r.awaitFile(alloc, "local/out", "two")

	r.link.Cut()
	r.awaitEvent("steady", "Vault: cannot log in, and will keep trying") // so the token has expired, and the retries would have run out
	token := r.token(alloc)
	r.Kill()
	r.Start()
	r.Register(vaultJob("newcomer", &api.Vault{}, "")) // it is placed only if the node still tells of Vault
	r.awaitEvent("newcomer", "Vault: cannot log in, and will keep trying")
	must.Eq(t, "one\n", r.Run("alloc", "exec", "-i=false", "-t=false", alloc.ID, "/bin/sh", "-c", "echo $PASSWORD"))
	r.write("old/db", fields{"password": "three", "ttl": "1s"})

	r.link.Heal()
	r.awaitChange(alloc, "secrets/vault_token", token)
	r.awaitOutput(alloc, "hup")
	r.awaitFile(alloc, "local/out", "three")
	r.WaitForAllocs("newcomer", "running", 1)
	must.True(t, harness.Alive(pid))
}

func TestTemplatesHoldVaultsLeasesAndCertificates(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	r := newVaultRig(t, "")
	r.role("any", fields{"token_period": "1h"})
	r.write("sys/mounts/pki", fields{"type": "pki"})
	r.write("pki/root/generate/internal", fields{"common_name": "root", "key_type": "ec", "ttl": "48h"})
	r.write("pki/roles/web", fields{"allow_any_name": true, "key_type": "ec"})
	const issue = `{{ with pkiCert "pki/issue/web" "common_name=web" "ttl=%s" }}{{ .Cert }}{{ .Key }}{{ .CA }}{{ end }}`
	lasting := r.RunJob(vaultJob("lasting", &api.Vault{Role: "any"}, fmt.Sprintf(issue, "1h")))
	brief := r.RunJob(vaultJob("brief", &api.Vault{Role: "any"}, fmt.Sprintf(issue, "2s")))
	leased := r.RunJob(vaultJob("leased", &api.Vault{Role: "any"}, `{{ with secret "auth/token/create" "period=10s" }}{{ .Auth.ClientToken }}{{ end }}`))
	certificate, child := r.file(lasting, "local/out"), r.file(leased, "local/out")
	must.Eq(t, 2, strings.Count(certificate, "BEGIN CERTIFICATE"))
	must.StrContains(t, certificate, "PRIVATE KEY")

	r.awaitRenewal(child)
	must.Eq(t, child, r.file(leased, "local/out"))
	must.NoError(t, r.root.Auth().Token().RevokeTree(child))
	r.awaitChange(leased, "local/out", child)

	r.Kill()
	r.Start()
	r.awaitChange(brief, "local/out", r.awaitChange(brief, "local/out", r.file(brief, "local/out")))
	must.Eq(t, certificate, r.file(lasting, "local/out"))
	r.Run("job", "stop", "-detach", "lasting")
	r.WaitForAllocs("lasting", "complete", 1)
	r.Stop() // it returns only if no lookup sleeps on
}
