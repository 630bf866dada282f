package state

import "github.com/drover-sched/drover/internal/model"

// Cluster tells this cluster from others.
type Cluster struct {
	ClusterID  string
	CreateTime int64

	KeptVersions int `codec:",omitempty"` // 0 for the default
}

var (
	clusterTable         = newTable("cluster", func(*Cluster) key { return onlyRow })
	schedulerConfigTable = newTable("scheduler_config", func(*model.SchedulerConfiguration) key { return onlyRow })
)

// Cluster returns the cluster's identity, once a first leader has made it.
func (r *Reader) Cluster() (*Cluster, bool) { return clusterTable.get(r, onlyRow) }

// SchedulerConfig returns the cluster-wide settings of the scheduler.
func (r *Reader) SchedulerConfig() *model.SchedulerConfiguration {
	if config, ok := schedulerConfigTable.get(r, onlyRow); ok {
		return config
	}
	return new(model.DefaultSchedulerConfiguration())
}

// InitCluster gives a new cluster its identity and its first settings. It does nothing to an older one.
type InitCluster struct {
	Scheduler model.SchedulerConfiguration
	Autopilot model.AutopilotConfig
}

func (c InitCluster) apply(tx *Txn) (Done, error) {
	if _, exists := tx.Cluster(); !exists {
		clusterTable.put(tx, &Cluster{ClusterID: tx.newID(), CreateTime: tx.now.UnixNano()})
		c.Scheduler.CreateIndex, c.Scheduler.ModifyIndex = tx.index, tx.index
		schedulerConfigTable.put(tx, &c.Scheduler)
		c.Autopilot.CreateIndex, c.Autopilot.ModifyIndex = tx.index, tx.index
		autopilotTable.put(tx, &c.Autopilot)
	}
	return Done{}, nil
}
