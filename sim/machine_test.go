package sim

import (
	"context"
	"net/http"
	"path/filepath"
	"time"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/client"
	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/session"
	"github.com/drover-sched/drover/client/template"
	"github.com/drover-sched/drover/internal/httpapi"
	"github.com/drover-sched/drover/internal/model/modeltest"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/uuid"
)

// machine is a node: its processes, and the client that comes and goes.
type machine struct {
	w      *world
	name   string
	id     string
	link   *link
	kernel *kernel

	agent *client.Client // nil while it is down
	kill  context.CancelFunc
}

func newMachine(w *world, name string) *machine {
	m := &machine{w: w, name: name, id: uuid.Derive(name, 0), link: &link{w: w, name: name}, kernel: &kernel{w: w, name: name}}
	m.start()
	pass(time.Millisecond)
	return m
}

func (m *machine) path(name string) string { return filepath.Join(m.w.dir, m.name, name) }

func (m *machine) start() {
	if m.agent != nil {
		return
	}
	m.w.tell("%s's agent starts", m.name)
	node := modeltest.Node()
	node.ID, node.Name, node.Status = m.id, m.name, ""
	node.Attributes["drover.version"] = "simulated"
	alive, kill := context.WithCancel(context.Background())
	api := &lateAPI{ready: make(chan struct{})}
	agent, err := client.New(client.Config{
		StateDir: m.path("client"), AllocDir: m.path("alloc"), VolumesDir: m.path("volumes"),
		Region: envelope.Region, Node: node, Drivers: []driver.Driver{&fakeDriver{kernel: m.kernel, agent: alive}},
		Servers: []string{serverAddr}, API: api, NoAPISocket: true,
		Dial:           func(ctx context.Context, _ string) (session.Conn, error) { return m.link.dial(ctx, alive) },
		MaxKillTimeout: 30 * time.Second, GC: client.GCConfig{Interval: 20 * time.Second, MaxAllocs: 6},
		Templates: template.Config{
			MaxStale: time.Hour, BlockQueryWait: 5 * time.Minute,
			NomadRetry: template.Retry{Attempts: 12, Backoff: 250 * time.Millisecond, MaxBackoff: time.Minute},
		},
		Logger: m.w.logger(m.name),
	})
	must.NoError(m.w.t, err)
	api.Handler = httpapi.New(httpapi.Config{Caller: agent, Guard: agent, Region: envelope.Region, Logger: m.w.logger(m.name)})
	close(api.ready)
	m.agent, m.kill = agent, kill
}

// crash is kill -9: whatever the client does while it shuts down reaches neither the network, nor a task, nor its database.
func (m *machine) crash() {
	if m.agent == nil {
		return
	}
	m.w.tell("%s's agent crashes", m.name)
	replaceDir(m.w.t, m.path("at-crash"), m.path("client"))
	m.kill()
	must.NoError(m.w.t, m.agent.Shutdown())
	m.agent = nil
	replaceDir(m.w.t, m.path("client"), m.path("at-crash"))
}

func (m *machine) losePower() {
	m.crash()
	m.w.tell("%s loses power", m.name)
	m.kernel.reset()
}

// relabel makes the node register again, so that bad weather can swap two registrations.
func (m *machine) relabel() {
	if m.agent == nil {
		return
	}
	m.w.tell("%s's metadata changes", m.name)
	req := &op.NodeMetaRequest{Meta: map[string]*string{"label": new(time.Since(m.w.began).String())}}
	req.NodeID = m.id
	_, err := op.ApplyNodeMeta.Call(m.w.t.Context(), m.agent, req)
	must.NoError(m.w.t, err)
}

// lateAPI holds the requests that a client's tasks make before it is there to answer them.
type lateAPI struct {
	http.Handler
	ready chan struct{}
}

func (a *lateAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	<-a.ready
	a.Handler.ServeHTTP(w, r)
}
