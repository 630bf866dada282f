package client

import (
	"github.com/drover-sched/drover/client/setup"
	"github.com/drover-sched/drover/client/template"
	"github.com/drover-sched/drover/client/workload"
)

// steps lists a task's set-up. The order is Nomad's: directories, network, root,
// identities and tokens, payload, volumes, artifacts, templates.
func (c *Client) steps() []setup.Step {
	workloads := workload.Steps{
		Sign: c.signIdentity, Variable: c.readVariable, API: c.config.API, Guard: c, Vaults: c.config.Vaults,
		ConsulToken: c.consul.catalogue.Logins.Token,
	}
	if c.config.NoAPISocket {
		workloads.API = nil
	}
	return []setup.Step{
		setup.Directories,
		c.networks.Step,
		c.config.Chroot.Step,
		workloads.Identities,
		workloads.Socket,
		workloads.Consul,
		workloads.Vault,
		workloads.Secrets,
		setup.Payload,
		c.volumes.Step,
		c.config.Artifacts.Step,
		template.Step(c.config.Templates, c.config.API),
		c.config.Users.Step,
	}
}
