package agent

import (
	"slices"

	"github.com/drover-sched/drover/client"
	"github.com/drover-sched/drover/client/consul"
	"github.com/drover-sched/drover/command/agent/config"
	"github.com/drover-sched/drover/internal/model"
)

func newConsul(c *config.Config) *consul.Agent {
	from := c.DefaultConsul()
	return consul.New(consul.Settings{
		Address: from.Addr, Namespace: from.Namespace, Timeout: from.Timeout.Value(),
		Auth: model.Credential(from.Auth), Token: model.Credential(from.Token),
		TLS: from.EnableSSL, Verify: from.VerifySSL, CAFile: from.CAFile, CertFile: from.CertFile, KeyFile: from.KeyFile,
	})
}

func (a *agent) clientConsul(c *config.Config) client.ConsulConfig {
	from := c.DefaultConsul()
	return client.ConsulConfig{
		Agent:             a.consul,
		Fingerprint:       !slices.Contains(listOption(c, "fingerprint.denylist", "fingerprint.blacklist"), "consul"),
		ServiceAuthMethod: from.ServiceIdentityAuthMethod, TaskAuthMethod: from.TaskIdentityAuthMethod,
	}
}
