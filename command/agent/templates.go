package agent

import (
	"cmp"

	"github.com/drover-sched/drover/client/template"
	"github.com/drover-sched/drover/command/agent/config"
)

func (a *agent) templateConfig(c *config.Config) template.Config {
	from := c.Client.TemplateConfig
	to := template.Config{
		Consul: a.consul, LendConsulToken: from.UseClientConsulToken,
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
