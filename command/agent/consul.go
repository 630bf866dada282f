package agent

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"sync"

	capi "github.com/hashicorp/consul/api"
	"github.com/hashicorp/go-hclog"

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

func consulIdentities(from config.Consul) model.ConsulIdentities {
	return model.ConsulIdentities{Service: workloadIdentity(from.ServiceIdentity), Task: workloadIdentity(from.TaskIdentity)}
}

// workloadIdentity returns nil for nil.
func workloadIdentity(from *config.Identity) *model.WorkloadIdentity {
	if from == nil {
		return nil
	}
	return &model.WorkloadIdentity{
		Audience: from.Audience, Env: valueOr(from.Env, false), File: valueOr(from.File, false), Filepath: from.Filepath, TTL: from.TTL.Value(),
	}
}

// joinConsul advertises the agent's ports, and looks for servers whenever it has none. It waits for neither.
func (a *agent) joinConsul(c *config.Config, logger hclog.Logger) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	a.onStop(func() error {
		cancel()
		running.Wait()
		return nil
	})
	from := c.DefaultConsul()
	if valueOr(from.AutoAdvertise, true) {
		running.Go(func() { a.consul.Advertise(ctx, endpoints(c, a.binds), logger) })
	}
	search := func(tag string, needed func() bool, found func(context.Context, []string)) {
		s := consul.Search{Service: serverServiceName(from), Tag: tag, Needed: needed, Found: found, Logger: logger}
		running.Go(func() { a.consul.Discover(ctx, s) })
	}
	if a.server != nil && valueOr(from.ServerAutoJoin, true) {
		search("serf", func() bool { return !a.server.HasLeader() }, func(ctx context.Context, addresses []string) {
			if _, err := a.server.Gossip().Join(ctx, addresses); err != nil {
				logger.Debug("cannot join the servers that Consul has", "error", err)
			}
		})
	}
	if a.client != nil && valueOr(from.ClientAutoJoin, true) {
		search("rpc", func() bool { return !a.client.Session().Synced }, func(_ context.Context, addresses []string) { a.client.Discovered(addresses) })
	}
}

func serverServiceName(from config.Consul) string { return cmp.Or(from.ServerServiceName, "nomad") }

// endpoints returns what auto_advertise registers.
func endpoints(c *config.Config, binds config.Binds) (all []consul.Endpoint) {
	from, advertised := c.DefaultConsul(), c.AdvertiseAddrs
	if valueOr(from.ChecksUseAdvertise, false) {
		binds = config.Binds{HTTP: []string{advertised.HTTP}, RPC: advertised.RPC, Serf: advertised.Serf}
	}
	add := func(role, tag, address string, check *capi.AgentServiceCheck) {
		service, warning, critical := serverServiceName(from), from.ServerFailuresBeforeWarning, from.ServerFailuresBeforeCritical
		if role == "client" {
			service, warning, critical = cmp.Or(from.ClientServiceName, "nomad-client"), from.ClientFailuresBeforeWarning, from.ClientFailuresBeforeCritical
		}
		if check != nil {
			check.Interval, check.Timeout, check.FailuresBeforeWarning, check.FailuresBeforeCritical = "10s", "5s", warning, critical
		}
		all = append(all, consul.Endpoint{Role: role, Service: service, Tags: append([]string{tag}, from.Tags...), Address: address, Check: check})
	}
	health := func(role, name string) *capi.AgentServiceCheck {
		target, secure := url.URL{Scheme: "http", Host: binds.HTTP[0], Path: "/v1/agent/health", RawQuery: "type=" + role}, c.TLSConfig.EnableHTTP
		if secure && c.TLSConfig.VerifyHTTPSClient {
			return nil // Consul has no certificate that the agent would accept
		} else if secure {
			target.Scheme = "https"
		}
		return &capi.AgentServiceCheck{Name: name, HTTP: target.String(), TLSSkipVerify: secure}
	}
	if c.Server.Enabled {
		add("server", "http", advertised.HTTP, health("server", cmp.Or(from.ServerHTTPCheckName, "Nomad Server HTTP Check")))
		add("server", "rpc", advertised.RPC, &capi.AgentServiceCheck{Name: cmp.Or(from.ServerRPCCheckName, "Nomad Server RPC Check"), TCP: binds.RPC})
		add("server", "serf", advertised.Serf, &capi.AgentServiceCheck{Name: cmp.Or(from.ServerSerfCheckName, "Nomad Server Serf Check"), TCP: binds.Serf})
	}
	if c.Client.Enabled {
		add("client", "http", advertised.HTTP, health("client", cmp.Or(from.ClientHTTPCheckName, "Nomad Client HTTP Check")))
	}
	return all
}
