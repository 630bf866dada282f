package monitor

import (
	"context"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/view"
)

// rollbackWait bounds the wait for a rollback's deployment. A rollback that changes no allocation has none.
const rollbackWait = 10 * time.Second

// Deployment follows a deployment, and its rollback if it fails and has one.
// The result is exit code 1 unless the deployment itself succeeds.
func (m Monitor) Deployment(ctx context.Context, id string) error {
	deployment, err := m.follow(ctx, id)
	switch {
	case err != nil:
		return err
	case deployment.Status == api.DeploymentStatusSuccessful:
		return nil
	case strings.Contains(deployment.StatusDescription, "rolling back"):
		if rollback := m.successor(ctx, deployment); rollback != nil {
			if _, err := m.follow(ctx, rollback.ID); err != nil {
				return err
			}
		}
	}
	m.stalled(deployment.Namespace, deployment.JobID)
	return cmd.Exit(1)
}

func (m Monitor) follow(ctx context.Context, id string) (*api.Deployment, error) {
	m.Headline("Monitoring deployment %q", m.ID(id))
	screen, changed := display{out: m.Env.Printer}, time.Now()
	deployment, err := watch(ctx, m, id, m.Env.Client.Deployments().Info, func(d *api.Deployment) (bool, error) {
		text := fmt.Sprintf("%s\n\nDeployed\n%s", view.Deployment(d, m.Detail), view.DeploymentGroups(d))
		if m.Verbose {
			allocs, _, err := m.Env.Client.Deployments().Allocations(id, cmd.Query(ctx, m.Namespace))
			if err != nil {
				return false, err
			}
			text += fmt.Sprintf("\n\nAllocations\n%s", view.Allocs(allocs, m.Detail))
		}
		title, ended := m.title(d)
		if text == screen.text && time.Since(changed) >= stallTime && m.stalled(d.Namespace, d.JobID) {
			screen.rows = 0 // what was printed must not be erased
		} else if text != screen.text {
			changed = time.Now()
		}
		screen.show(title, text)
		return ended, nil
	})
	if err != nil {
		return nil, fmt.Errorf("Error reading deployment %q: %w", m.ID(id), err)
	}
	return deployment, nil
}

func (m Monitor) title(d *api.Deployment) (title cmd.Span, ended bool) {
	name := fmt.Sprintf("Deployment %q ", m.ID(d.ID))
	switch d.Status {
	case api.DeploymentStatusSuccessful:
		return cmd.Span{Style: cmd.Green, Text: "  ✓ " + name + d.Status}, true
	case api.DeploymentStatusFailed, api.DeploymentStatusCancelled:
		return cmd.Span{Style: cmd.Red, Text: "  ! " + name + d.Status}, true
	default:
		return cmd.Span{Style: cmd.Yellow, Text: "  … " + name + "in progress"}, false
	}
}

// successor waits for the job's next deployment, and returns nil if none is seen.
func (m Monitor) successor(ctx context.Context, failed *api.Deployment) *api.Deployment {
	ctx, cancel := context.WithTimeout(ctx, rollbackWait)
	defer cancel()
	m.Pause = 0 // it shows nothing
	next, err := watch(ctx, m, failed.JobID, m.Env.Client.Jobs().LatestDeployment, func(d *api.Deployment) (bool, error) {
		return d != nil && d.ID != failed.ID, nil
	})
	if err != nil {
		return nil
	}
	return next
}

// display shows a changing text: in place on a terminal, and elsewhere once for each change.
type display struct {
	out  *cmd.Printer
	text string
	rows int // that the text takes on the terminal
}

func (d *display) show(title cmd.Span, text string) {
	if text == d.text {
		return
	}
	d.text = text
	text = "\n" + cmd.Time(time.Now()) + "\n" + text
	width, height, terminal := d.out.Terminal()
	if !terminal {
		d.out.Printf("%s", text)
		return
	}
	if d.rows < height { // what has scrolled away cannot be erased
		d.out.Erase(d.rows)
	}
	text = strings.ReplaceAll("\n"+text, "\n", "\n    ")
	d.out.Line(title, cmd.Span{Text: text})
	d.rows = rowsTaken(title.Text+text, max(width, 1))
}

func rowsTaken(text string, width int) (rows int) {
	for line := range strings.SplitSeq(text, "\n") {
		rows += max(1, (utf8.RuneCountInString(line)+width-1)/width)
	}
	return rows
}
