package model_test

import (
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
)

func TestVaultAndSecretBlocksAreValidated(t *testing.T) {
	const secret = `"Secrets": [{"Provider": "vault", "Path": "p", `
	for members, want := range map[string]string{
		`"Vault": {"ChangeMode": "script"}`:                                   "invalid change_mode",
		`"Vault": {"Cluster": "a/b"}`:                                         "invalid cluster name",
		`"Vault": {"Namespace": "a\nb"}`:                                      "invalid namespace",
		secret + `"Name": "a"}]`:                                              "no vault block",
		`"Vault": {}, ` + secret + `"Name": "a-b"}]`:                          "secret name must match",
		`"Vault": {}, ` + secret + `"Name": "a", "Env": {"A": "b"}}]`:         "cannot use the env block",
		`"Vault": {}, ` + secret + `"Name": "a", "Config": {"x": "y"}}]`:      `config has "x"`,
		`"Vault": {}, ` + secret + `"Name": "a", "Config": {"engine": "v"}}]`: "engine must be",
	} {
		job, err := model.JobFromAPI(submit(t, "task", members))
		must.NoError(t, err)
		must.NoError(t, job.Normalize())
		must.ErrorContains(t, job.Validate(), want)
	}
}

func TestTasksGetTheDefaultIdentityForVaultOnce(t *testing.T) {
	job := modeltest.Resolve(submit(t, "task", `"Vault": {}`))
	_, err := job.AddVaultIdentities(nil)
	must.ErrorContains(t, err, `Vault "default" not enabled`)
	warnings, err := job.AddVaultIdentities(map[string]model.VaultCluster{"default": {}})
	must.NoError(t, err)
	must.StrContains(t, model.FormatWarnings(warnings), "no default_identity")

	for _, audience := range []string{"first", "second"} {
		_, err = job.AddVaultIdentities(map[string]model.VaultCluster{"default": {DefaultIdentity: &model.WorkloadIdentity{Audience: []string{audience}}}})
		must.NoError(t, err)
	}
	group := job.TaskGroups[0]
	must.Eq(t, []*model.WorkloadIdentity{{Name: "vault_default", Audience: []string{"first"}}}, group.Tasks[0].Identities)
	must.SliceContainsAll(t, []*model.Constraint{
		{LTarget: "${attr.vault.version}", Operand: model.OpSemver, RTarget: ">= 0.6.1"},
		{LTarget: "${attr.nomad.version}", Operand: model.OpSemver, RTarget: ">= 1.7.0-a"},
	}, group.Constraints)
}
