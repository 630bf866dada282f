package op

import "github.com/drover-sched/drover/internal/model"

// What an agent says of its own process and host.
var (
	MonitorLogs = stream[*MonitorRequest]("Agent.Monitor", Agent, AgentRead)
	ExportLogs  = stream[*ExportLogsRequest]("Agent.MonitorExport", Agent, AgentRead)
	GetHostData = onAgent[*OnAgent, HostDataReply]("Agent.Host", AgentRead)
	GetProfile  = onAgent[*ProfileRequest, ProfileReply]("Agent.Profile", AgentWrite)

	// Nomad has these three over HTTP alone.

	ListWorkers     = onAgent[*OnServer, WorkersReply]("Agent.SchedulerWorkers", AgentRead)
	GetWorkerConfig = onAgent[*OnServer, WorkerConfigReply]("Agent.SchedulerWorkerConfig", AgentRead)
	SetWorkerConfig = onAgent[*WorkerConfigRequest, WorkerConfigReply]("Agent.SetSchedulerWorkerConfig", AgentWrite)
)

func onAgent[Req AgentBound, Reply any](name string, access Access) Op[Req, Reply] {
	return Op[Req, Reply]{declare[Req, Reply](Decl{Name: name, Answerer: Agent, Access: access})}
}

// TheLeader, as a ServerID, names whichever server leads.
const TheLeader = "leader"

// AgentBound is a Request that one particular agent answers. It is NodeBound too, if that may be a client.
type AgentBound interface {
	Request
	Server() string
}

// OnServer is embedded in the requests that go to one server.
type OnServer struct {
	QueryOptions
	ServerID string // its name with its region, its Raft ID, or TheLeader; if empty, the one that is asked
}

// Server implements AgentBound.
func (r *OnServer) Server() string { return r.ServerID }

// OnAgent is embedded in the requests that go to a client, to a server, or else to the agent that is asked.
type OnAgent struct {
	OnServer
	NodeID string
}

// Target implements NodeBound.
func (r *OnAgent) Target() Target { return Target{NodeID: r.NodeID} }

// MonitorRequest follows an agent's log. Payloads are as for FileStreamRequest.
type MonitorRequest struct {
	OnAgent
	LogLevel           string
	LogJSON            bool
	LogIncludeLocation bool
	PlainText          bool
}

// ExportLogsRequest reads what an agent has logged: from its log file, or from a unit's journal.
type ExportLogsRequest struct {
	OnAgent
	OnDisk      bool
	ServiceName string
	LogsSince   string // a duration
	Follow      bool
	PlainText   bool
}

// ProfileKind is a way of profiling.
type ProfileKind string

const (
	ProfileCommandLine ProfileKind = "cmdline"
	ProfileCPU         ProfileKind = "cpu"
	ProfileTrace       ProfileKind = "trace"
	ProfileNamed       ProfileKind = "lookup"
)

type ProfileRequest struct {
	OnAgent
	ReqType ProfileKind
	Profile string // for ProfileNamed
	Seconds int
	Debug   int // above 0 for text
	GC      int // above 0 to collect before a heap profile
}

type ProfileReply struct {
	AgentID     string
	Payload     []byte
	HTTPHeaders map[string]string
}

type HostDataReply struct {
	AgentID  string
	HostData *HostData
}

// HostData describes the machine that an agent runs on.
type HostData struct {
	OS          string
	Network     []map[string]string
	ResolvConf  string
	Hosts       string
	Environment map[string]string
	Disk        map[string]DiskUsage // by mount point
}

type DiskUsage struct{ DiskMB, UsedMB int64 }

// WorkerConfig is how a server schedules while it leads.
type WorkerConfig struct {
	NumSchedulers     int             `json:"num_schedulers"`
	EnabledSchedulers []model.JobType `json:"enabled_schedulers"`
}

type WorkerConfigRequest struct {
	OnServer
	WorkerConfig
}

type WorkerConfigReply struct {
	ServerID string `json:"server_id"`
	WorkerConfig
}

type WorkersReply struct {
	ServerID   string   `json:"server_id"`
	Schedulers []Worker `json:"schedulers"`
}

// Worker is one core's share of scheduling.
type Worker struct {
	ID                string          `json:"id"`
	EnabledSchedulers []model.JobType `json:"enabled_schedulers"`
	Started           string          `json:"started"`
	Status            string          `json:"status"`
	WorkloadStatus    string          `json:"workload_status"`
}
