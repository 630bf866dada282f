package agent

import (
	"cmp"

	"github.com/drover-sched/drover/client/template"
	"github.com/drover-sched/drover/command/agent/config"
	"github.com/drover-sched/drover/internal/model"
)

func templateConfig(c *config.Config) template.Config {
	from, consul := c.Client.TemplateConfig, c.DefaultConsul()
	to := template.Config{
		Consul: template.Consul{
			Address: consul.Addr, Namespace: consul.Namespace,
			Auth: model.Credential(consul.Auth), Token: model.Credential(consul.Token), LendToken: from.UseClientConsulToken,
			TLS: consul.EnableSSL, Verify: consul.VerifySSL, CAFile: consul.CAFile, CertFile: consul.CertFile, KeyFile: consul.KeyFile,
		},
		Denylist: *from.FunctionDenylist, Unconfined: from.DisableSandbox, Wait: templateWait(from.Wait),
		MaxStale: from.MaxStale.Value(), BlockQueryWait: from.BlockQueryWaitTime.Value(),
		ConsulRetry: templateRetry(from.ConsulRetry), NomadRetry: templateRetry(from.NomadRetry), VaultRetry: templateRetry(from.VaultRetry),
	}
	if len(from.FunctionBlacklist) > 0 {
		to.Denylist = from.FunctionBlacklist
	}
	if from.WaitBounds != nil {
		to.WaitBounds = new(templateWait(from.WaitBounds))
	}
	return to
}

func templateWait(from *config.Wait) template.Wait {
	var unset config.Duration
	return template.Wait{Min: cmp.Or(from.Min, &unset).Value(), Max: cmp.Or(from.Max, &unset).Value()}
}

func templateRetry(from config.Retry) template.Retry {
	return template.Retry{Attempts: *from.Attempts, Backoff: from.Backoff.Value(), MaxBackoff: from.MaxBackoff.Value()}
}
