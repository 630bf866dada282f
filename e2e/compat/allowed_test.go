package compat

// allowance is a deliberate difference.
type allowance struct {
	row         string // the subject of its row in docs/differences.md
	step, field string // regular expressions
}

var allowed = []allowance{
	{"A deployment that succeeds", `evaluations|job status -json`, `\[deployment-watcher web\]$`},
	{"`job status`, `alloc status`", `job status broken`, `^columns.Name$`},
	{"Reading an allocation without `read-job`", `^GET /v1/allocation/<alloc>$`, `^(status|text)$`},
	{"Errors of `fs/cat` and `fs/readat`", `fs/cat/.*none`, `^(status|text|header.X-Xss-Protection)$`},
	{"Version", `/v1/node/|agent/|members`, `(drover.version|\.revision|Version.(Revision|VersionMetadata|BuildDate))$`},
	{"Version", `node status -verbose <node>`, `^columns.cpu.arch$`},
	{"Gossip", `agent/|members`, `Tags.(role|format|pass_digest)$`},
	{"Series", `/v1/metrics$`, `^json.Gauges.nomad.(variables.locks|client.template|nomad.event_broker|nomad.admission|.*held|.*resync)`},
	{"Series", `/v1/metrics\?format`, `^text$`},

	{"Headers that guard browsers", ``, `^header.X-Content-Type-Options$`},
	{"Headers that guard browsers", `/v1/client/|monitor`, `^header.Content-Security-Policy$`},
	{"An unknown route, a preflight request, `/debug/pprof`", `/no/such/route|^OPTIONS|/debug/pprof`, `^header.(Content-Type|X-Site|Vary)$`},
	{"`PUT /v1/client/metadata`", `^PUT /v1/client/metadata`, `^(status|text|json|header.Content-Type)$`},
	{"`/v1/acl/tokens`", `/v1/acl/tokens\?global`, `^json.\[(a reader|brief)\]$`},
	{"`/v1/acl/tokens`", `/v1/acl/tokens$`, `^json.\[brief\].Roles`},
	{"An index of zero", `token/self|acl/login|/actions|submission\?version=9|none/services|type=csi`, `^header.X-Nomad-Index$`},
	{"An index of zero", `/actions`, `^header.X-Nomad-Knownleader$`},
	{"An index of zero", `PUT /v1/var/nomad/other`, `^header.X-Nomad-Index$`},
	{"Fields that Nomad leaves at zero", `deployment|event/stream|job status`, `(^json|\[\w+( \d)?\]|Deployment).ModifyTime$`},
	{"Fields that Nomad leaves at zero", `<system>`, `Metrics.NodePool$`},
	{"Fields that Nomad leaves at zero", `volume/host/(create|register)`, `^json.Volume.((Create|Modify)Index|NodePool)$`},
	{"Fields that Nomad leaves at zero", `/v1/node/`, `^json.(Events.0.CreateIndex|NodeModifyIndex)$`},
	{"Fields that Nomad leaves at zero", `nowhere/plan`, `SnapshotIndex$`},
	{"Hashes", `acl|namespace|pool|event/stream`, `Hash$`},
	{"Hashes", `/v1/node/`, `ComputedClass$`},
	{"The servers' bookkeeping", `nowhere`, `ClassEligibility$`},
	{"The servers' bookkeeping", `/v1/node/`, `LastAllocUpdateIndex$`},
	{"The servers' bookkeeping", `everywhere`, `MigrateDisablePlacement$`},
	{"Error texts", `fs/ls/.*none|acl/login`, `^text$`},
	{"`os.signals`", `/v1/node/`, `os.signals$`},
	{"`raw_exec`: processes", `/v1/node/`, `CgroupParent$`},
	{"Statistics", `/stats$|-stats <alloc>`, `MemoryStats.Measured.[23]$|^columns.(Cache|RSS)$`},
	{"Statistics", `/v1/metrics$`, `allocs.memory.(cache|usage)$`},
	{"Schedulers", `/v1/agent/schedulers$`, `status$`},
	{"Templates, while the servers are out of reach", `agent/self`, `NomadRetry.(Attempts|MaxBackoff)$`},
	{"Submitting a job again", `agent/self`, `ReviveOnResubmit$`},
	{"`/v1/agent/self`", `agent/self`, `(HCL|LicenseEnv|Checksum|KeyLoader|ConnectionRetryIntv|Vaults.0.Token)$`},
	{"`/v1/agent/self`: settings", `agent/self`, `(BridgeNetwork\w+|PluginDir|UseClientConsulToken|DialTimeout|Reporting.\w+|AllowedMetadataKeysInMetrics)$`},
	{"`/v1/agent/host`", `agent/host`, `^json.Network.\d+.(Dial|Listen)`},
	{"`/v1/agent/monitor/export`", `monitor/export`, `^json.Offset$`},
	{"Bind mounts", `client/stats|agent/host`, `^json.(DiskStats.\d+|Disk./etc/(hosts|resolv.conf))$`},
	{"Control characters", `acl auth-method`, `^columns.(JWKS URL|JWT Validation Public Keys)$`},
	{"`nomad init`", `^nomad init$`, `^exit$`},
	{"An unknown option", `status -none`, `^columns`},
}

// variation is a field in which two runs of one binary may differ, and that no mask can recognise.
type variation struct {
	step, field string // regular expressions
	how         func(kind, otherKind string) bool
}

var variable = []variation{
	// Ports.
	{``, `(Ports\.\d+\.Value|(^json|\.\d+|\]|member|Service)\.Port|Tags\.port|config\.Ports\.\w+)$`, inValue},

	// Keys, logs, and what else depends on chance.
	{`jwks`, `\.n$|Cache-Control`, inValue},
	{`monitor/export`, `^json.Data$`, inValue},
	{`agent/schedulers`, `enabled_schedulers.\d$`, inValue},
	{`operator/snapshot`, `Digest`, inValue},

	// Measurements.
	{``, `AllocationTime$|X-Nomad-Lastcontact$`, inValue},
	{`agent/host`, `UsedMB$|Environment.PATH$`, inValue},
	{`/v1/client/stats`, `^json.(AllocDirStats|DiskStats|CPU|Memory|Uptime)`, inValue},
	{`allocation/.*/stats`, `ResourceUsage.\w+.[^M]\w+$|MaxUsage$`, inValue},
	{`allocation/.*/stats`, `Pids.\d+$`, inPresence},
	{`agent/self`, `^json.stats.(raft.\w+_index|runtime.(goroutines|version)|client.(heartbeat_ttl|last_heartbeat|num_allocations))$`, inValue},

	// Series that exist only for a while after something has happened.
	{`/v1/metrics$`, `^json.(Counters|Samples|Gauges.nomad.(raft|memberlist|nomad.blocked_evals|nomad.broker))\.`, inPresence},

	// A client tells the servers of its volumes in its own time.
	{`volume/host/(create|register)`, `^json.Volume.State$`, inValue},
	{`/v1/node|node status`, `HostVolumes.\w+$`, inPresence},
}
