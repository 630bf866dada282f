package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

// roamerScript notes each start on its disk, and then prints what it has been given whenever that changes.
const roamerScript = `cd "$NOMAD_TASK_DIR"
echo "$NODE" >>../../alloc/data/nodes
mkdir -p deep/empty; [ -L link ] || { echo kept >deep/tool; chmod 750 deep/tool; ln -s deep/tool link; }
cp ../secrets/nomad_extra.jwt "$OUT/token"
while :; do
  now=$(echo $(cat ../../alloc/data/nodes link) $(stat -c %a deep/tool) $(cat word peers) .)
  [ "$now" = "$last" ] || echo "$now"
  last=$now; sleep 0.1
done`

// roamer returns a job that needs a disk, a host volume, a variable, a service and an identity wherever it runs.
func roamer(out string) *api.Job {
	job := withVolume(movable("app", roamerScript), api.VolumeRequest{Source: "data"})
	group := job.TaskGroups[0]
	group.EphemeralDisk.Migrate, group.EphemeralDisk.Sticky = new(true), new(true)
	group.Volumes["static"] = &api.VolumeRequest{Name: "static", Type: "host", Source: "static"}
	group.Networks = []*api.NetworkResource{{DynamicPorts: []api.Port{{Label: "http"}}}}
	group.Services = []*api.Service{native("roamer", "${node.unique.name}")}
	task := group.Tasks[0]
	task.Env = map[string]string{"NODE": "${node.unique.name}", "OUT": out}
	task.Identities = []*api.WorkloadIdentity{{Name: "extra", Audience: []string{"example"}, TTL: time.Hour, File: true}}
	task.Templates = []*api.Template{
		promptTemplate(itemOf("nomad/jobs/app"), "local/word", "noop"),
		promptTemplate(`{{ range nomadService "roamer" }} :{{ .Port }}{{ end }}`, "local/peers", "noop"),
	}
	return job
}

// roam drains a job from Nomad's client to ours, and back.
func roam(t *testing.T, serverBinary string) {
	c := newSecureCluster(t, serverBinary, 1, "")
	static := fmt.Sprintf("client {\n host_volume \"static\" { path = %q }\n}\n", t.TempDir())
	server, theirs, ours := c.servers[0], c.addClient(harness.Stock(t), static), c.addClient("", static)
	for _, client := range []*harness.Agent{theirs, ours} {
		server.Pipe(fmt.Sprintf("%snode_id = %q", dataVolume, nodeOf(t, client).ID), "volume", "create", "-").Expect(0)
	}
	ours.Run("node", "eligibility", "-self", "-disable")
	setVariable(t, server, "nomad/jobs/app", "first")
	out := t.TempDir()
	server.Register(roamer(out))

	var visited, tokens []string
	for i, host := range []*harness.Agent{theirs, ours, theirs} {
		if i > 0 {
			host.Run("node", "eligibility", "-self", "-enable")
			server.Run("node", "drain", "-enable", "-detach", server.WaitForAllocs("app", "running", 1)[0].NodeID)
			server.WaitForAllocs("app", "complete", i)
		}
		alloc := server.WaitForAllocs("app", "running", 1)[0]
		visited = append(visited, host.Name)
		waitForServices(t, server, "roamer "+host.Name)
		for _, word := range []string{"one", "two"} {
			setVariable(t, server, "nomad/jobs/app", word)
			want := fmt.Sprintf("%s kept 750 %s :%d .", strings.Join(visited, " "), word, alloc.AllocatedResources.Shared.Ports[0].Value)
			harness.WaitForText(t, want, func() string { return server.Stdout(alloc) })
		}
		token, err := os.ReadFile(filepath.Join(out, "token"))
		must.NoError(t, err)
		must.SliceNotContains(t, tokens, string(token))
		tokens = append(tokens, string(token))
		must.Eq(t, "global:default:app:group:task:extra", verified(t, server, string(token)).Subject)
	}
}

func TestAJobRoamsBetweenBothClientsUnderNomad(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	harness.Isolated(t, func(t *testing.T) { roam(t, harness.Stock(t)) })
}

func TestAJobRoamsBetweenBothClientsUnderUs(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	harness.Isolated(t, func(t *testing.T) { roam(t, "") })
}
