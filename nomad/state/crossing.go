package state

import (
	"slices"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/nomadstate"
)

// crossing is how one table comes from a snapshot in Nomad's format, and goes into one.
type crossing struct {
	table anyTable
	in    func(*importer)
	out   func(*Reader, *nomadstate.State)
}

// crossings has a row for every table. A table is imported after those above it.
func crossings() []crossing {
	type nomads = nomadstate.State
	notIn, notOut := func(*importer) {}, func(*Reader, *nomads) {}
	return []crossing{
		{watermarkTable, (*importer).watermark, exportIndexes},
		{clusterTable, (*importer).cluster, exportCluster},
		asItIs(schedulerConfigTable, func(s *nomads) *[]*model.SchedulerConfiguration { return &s.SchedulerConfig }),
		{autopilotTable, (*importer).autopilot, notOut}, // Nomad does not save it
		asItIs(namespaceTable, func(s *nomads) *[]*model.Namespace { return &s.Namespaces }),
		asItIs(nodePoolTable, func(s *nomads) *[]*model.NodePool { return &s.NodePools }),
		{nodeTable, (*importer).nodes, exportNodes},
		{rootKeyTable, (*importer).rootKeys, exportRootKeys},
		{variableTable, (*importer).variables, exportVariables},

		{evalTable, (*importer).evals, exportEvals},
		{allocTable, (*importer).allocs, exportAllocs},
		{nodeLoadTable, (*importer).nodeLoads, notOut}, // Nomad counts when it needs to
		{scalingPolicyTable, (*importer).scalingPolicies, exportScalingPolicies},
		{jobTable, (*importer).jobs, exportJobs},
		{olderJobTable, (*importer).olderJobs, exportJobVersions},
		asItIs(submissionTable, func(s *nomads) *[]*model.JobSubmission { return &s.JobSubmissions }),
		{scalingEventTable, (*importer).scalingEvents, exportScalingEvents},
		{summaryTable, (*importer).summaries, exportSummaries},
		{scheduleTable, (*importer).schedules, exportLaunches},
		{deploymentTable, (*importer).deployments, exportDeployments},
		{serviceTable, (*importer).services, exportServices},
		{hostVolumeTable, (*importer).hostVolumes, exportHostVolumes},
		{volumeClaimTable, (*importer).volumeClaims, notOut}, // Nomad does not save them

		asItIs(aclPolicyTable, func(s *nomads) *[]*model.ACLPolicy { return &s.ACLPolicies }),
		asItIs(aclRoleTable, func(s *nomads) *[]*model.ACLRole { return &s.ACLRoles }),
		asItIs(aclTokenTable, func(s *nomads) *[]*model.ACLToken { return &s.ACLTokens }),
		asItIs(authMethodTable, func(s *nomads) *[]*model.ACLAuthMethod { return &s.ACLAuthMethods }),
		asItIs(bindingRuleTable, func(s *nomads) *[]*model.ACLBindingRule { return &s.ACLBindingRules }),
		{oneTimeTokenTable, notIn, notOut}, // Nomad does not save them
		{aclBootstrapTable, (*importer).aclBootstrap, exportACLBootstrap},
	}
}

// asItIs is the crossing of a table whose rows are Nomad's records.
func asItIs[T any](t *table[T], records func(*nomadstate.State) *[]*T) crossing {
	return crossing{
		table: t,
		in:    func(im *importer) { t.putAll(im.tx, *records(im.from)) },
		out:   func(r *Reader, to *nomadstate.State) { *records(to) = t.all(r) },
	}
}

func (t *table[T]) putAll(tx *Txn, rows []*T) {
	for _, row := range rows {
		t.put(tx, row)
	}
}

func (t *table[T]) all(r *Reader) []*T { return slices.Collect(t.scan(r, keyOf())) }
