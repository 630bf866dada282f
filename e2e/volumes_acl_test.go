package e2e

import (
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

func TestVolumesNeedTheirCapabilities(t *testing.T) {
	t.Parallel()
	const secured = "acl { enabled = true }"
	a := harness.New(t, harness.Options{Server: true, Client: true, Config: secured})
	a.Launch()
	harness.Eventually(t, "ACLs are bootstrapped", func() error {
		root, _, err := a.API.ACLTokens().Bootstrap(nil)
		if err == nil {
			a.API.SetSecretID(root.SecretID)
		}
		return err
	})
	a.WaitReady()
	rules := "namespace \"default\" { policy = \"write\" }\nhost_volume \"data\" { policy = \"read\" }"
	_, err := a.API.ACLPolicies().Upsert(&api.ACLPolicy{Name: "dev", Rules: rules}, nil)
	must.NoError(t, err)
	_, err = a.API.Namespaces().Register(&api.Namespace{Name: "other"}, nil)
	must.NoError(t, err)
	token, _, err := a.API.ACLTokens().Create(&api.ACLToken{Type: "client", Policies: []string{"dev"}}, nil)
	must.NoError(t, err)
	create := func(namespace, name string) error {
		volume := &api.HostVolume{Namespace: namespace, Name: name, PluginID: "mkdir"}
		_, _, err := a.API.HostVolumes().Create(&api.HostVolumeCreateRequest{Volume: volume}, nil)
		return err
	}
	must.NoError(t, create("other", "hidden"))

	a.API.SetSecretID(token.SecretID)
	must.NoError(t, create("", "data"))
	must.ErrorContains(t, create("other", "more"), "403")
	visible, _, err := a.API.HostVolumes().List(nil, &api.QueryOptions{Namespace: "*"})
	must.NoError(t, err)
	must.Len(t, 1, visible)
	_, _, err = a.API.HostVolumes().Delete(&api.HostVolumeDeleteRequest{ID: visible[0].ID}, nil)
	must.ErrorContains(t, err, "403")

	register := func(readOnly bool, propagation string) error {
		job := withVolume(harness.Service("db", "true"), api.VolumeRequest{Source: "data", ReadOnly: readOnly})
		job.TaskGroups[0].Count = new(0)
		job.TaskGroups[0].Tasks[0].VolumeMounts = []*api.VolumeMount{{Volume: new("v"), Destination: new("/d"), PropagationMode: &propagation}}
		_, _, err := a.API.Jobs().Register(job, nil)
		return err
	}
	must.NoError(t, register(true, "private"))
	must.ErrorContains(t, register(false, "private"), "403")
	must.ErrorContains(t, register(true, "bidirectional"), "403")
}
