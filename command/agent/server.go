package agent

import (
	"cmp"

	"github.com/hashicorp/go-hclog"

	"github.com/drover-sched/drover/command/agent/config"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/nomad"
	"github.com/drover-sched/drover/nomad/search"
)

// serverConfig lays what the agent's configuration sets over the server's defaults.
func (a *agent) serverConfig(c *config.Config, dirs dirs, logger hclog.Logger) nomad.Config {
	s, to := &c.Server, nomad.DefaultConfig()
	to.Name, to.Region, to.Datacenter, to.Logger = a.name, c.Region, c.Datacenter, logger
	to.DataDir, to.BootstrapExpect = dirs.server, s.BootstrapExpect
	to.RPC = nomad.RPCConfig{
		Bind: a.binds.RPC, Advertise: c.AdvertiseAddrs.RPC,
		HandshakeTimeout: c.Limits.RPCHandshakeTimeout.Value(), MaxConnsPerHost: *c.Limits.RPCMaxConnsPerClient,
		ListenTLS: a.tls.RPCListener, DialTLS: a.tls.RPCDialer, AllowPlain: a.tls.AllowPlainRPC, HasRole: a.tls.HasRole,
	}
	to.Gossip, to.Autopilot = a.gossipConfig(c), autopilotConfig(c.Autopilot)

	override(&to.Raft.Multiplier, valueOr(s.RaftMultiplier, 0))
	override(&to.Raft.SnapshotThreshold, uint64(valueOr(s.RaftSnapshotThreshold, 0)))
	override(&to.Raft.SnapshotInterval, valueOr(s.RaftSnapshotInterval, "").Value())
	override(&to.Raft.TrailingLogs, uint64(valueOr(s.RaftTrailingLogs, 0)))

	override(&to.Heartbeat.MinTTL, s.MinHeartbeatTTL.Value())
	override(&to.Heartbeat.Grace, s.HeartbeatGrace.Value())
	override(&to.Heartbeat.FailoverTTL, s.FailoverHeartbeatTTL.Value())
	override(&to.Heartbeat.MaxPerSecond, s.MaxHeartbeatsPerSecond)

	override(&to.GC.Interval, s.JobGCInterval.Value())
	to.GC.Ages.Job = s.JobGCThreshold.Or(to.GC.Ages.Job)
	to.GC.Ages.Eval = s.EvalGCThreshold.Or(to.GC.Ages.Eval)
	to.GC.Ages.BatchEval = s.BatchEvalGCThreshold.Or(to.GC.Ages.BatchEval)
	to.GC.Ages.Deployment = s.DeploymentGCThreshold.Or(to.GC.Ages.Deployment)
	to.GC.Ages.Node = s.NodeGCThreshold.Or(to.GC.Ages.Node)

	override(&to.Keyring.RotationThreshold, s.RootKeyRotationThreshold.Value())
	override(&to.Keyring.GCInterval, s.RootKeyGCInterval.Value())
	to.Keyring.GCThreshold = s.RootKeyGCThreshold.Or(to.Keyring.GCThreshold)

	to.Jobs.MaxCount = valueOr(s.JobMaxCount, to.Jobs.MaxCount)
	to.Jobs.DefaultPriority = valueOr(s.JobDefaultPriority, to.Jobs.DefaultPriority)
	to.Jobs.MaxPriority = valueOr(s.JobMaxPriority, to.Jobs.MaxPriority)
	to.Jobs.MaxSourceSize = int(s.JobMaxSourceSize.Bytes())
	to.Jobs.KeptVersions = *s.JobTrackedVersions
	to.Jobs.ReviveOnResubmit = *s.ReviveOnResubmit

	to.Events = nomad.EventConfig{Enabled: *s.EnableEventBroker, BufferSize: *s.EventBufferSize}

	to.Search = search.Config{
		FuzzyEnabled: *s.Search.FuzzyEnabled, LimitQuery: s.Search.LimitQuery, LimitResults: s.Search.LimitResults, MinTermLength: s.Search.MinTermLength,
	}
	to.Diagnostics = a.diagnostics

	to.SkipDispatchedSummaries = c.Telemetry.DisableDispatchedJobSummaryMetrics
	to.ACL.Enabled = c.ACL.Enabled
	override(&to.ACL.TokenLifetimes.Min, c.ACL.TokenMinExpirationTTL.Value())
	override(&to.ACL.TokenLifetimes.Max, c.ACL.TokenMaxExpirationTTL.Value())
	to.GC.Ages.Token = s.ACLTokenGCThreshold.Or(to.GC.Ages.Token)

	override(&to.Introduction.Enforcement, nomad.Enforcement(s.ClientIntroduction.Enforcement))
	override(&to.Introduction.DefaultTTL, s.ClientIntroduction.DefaultIdentityTTL.Value())
	override(&to.Introduction.MaxTTL, s.ClientIntroduction.MaxIdentityTTL.Value())

	to.ConsulIdentities = consulIdentities(c.DefaultConsul())
	to.OIDCIssuer = s.OIDCIssuer
	to.Vaults = vaultsForServer(c)
	to.Schedulers = valueOr(s.NumSchedulers, to.Schedulers)
	for _, name := range s.EnabledSchedulers {
		to.ScheduledTypes = append(to.ScheduledTypes, model.JobType(name))
	}
	if from := s.DefaultSchedulerConfig; from != nil { // as in Nomad, the block replaces the defaults whole
		override(&to.Scheduler.SchedulerAlgorithm, model.SchedulerAlgorithm(from.SchedulerAlgorithm))
		to.Scheduler.PreemptionConfig = model.PreemptionConfig(from.PreemptionConfig)
		to.Scheduler.MemoryOversubscriptionEnabled = from.MemoryOversubscriptionEnabled
		to.Scheduler.RejectJobRegistration = from.RejectJobRegistration
		to.Scheduler.PauseEvalBroker = from.PauseEvalBroker
	}
	return to
}

// override replaces a default, unless the setting is zero.
func override[T comparable](target *T, setting T) { *target = cmp.Or(setting, *target) }

func valueOr[T any](setting *T, fallback T) T {
	if setting == nil {
		return fallback
	}
	return *setting
}
