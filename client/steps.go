package client

import (
	"github.com/drover-sched/drover/client/setup"
	"github.com/drover-sched/drover/client/template"
)

// steps lists a task's set-up. The order is Nomad's: directories, identities
// and tokens, payload, artifacts, templates.
func (c *Client) steps() []setup.Step {
	return []setup.Step{
		setup.Directories,
		setup.Payload,
		c.config.Artifacts.Step,
		template.Step(c.config.Templates, c.config.API),
	}
}
