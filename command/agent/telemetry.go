package agent

import (
	"fmt"
	"os"

	"github.com/drover-sched/drover/client"
	"github.com/drover-sched/drover/command/agent/config"
	"github.com/drover-sched/drover/internal/telemetry"
)

// startTelemetry comes before the server and the client, so that nothing they record is missed.
func (a *agent) startTelemetry(c *config.Config) (err error) {
	from := &c.Telemetry
	to := telemetry.Config{
		Host: a.name, HostLabel: !from.DisableHostname, HostPrefix: from.UseNodeName,
		AllowOthers: valueOr(from.FilterDefault, true),
		Interval:    from.CollectionInterval.Value(),
		Window:      from.InMemoryCollectionInterval.Value(), Retention: from.InMemoryRetentionPeriod.Value(),
		Prometheus: from.PrometheusMetrics,
		Push: telemetry.PushConfig{
			Statsd: from.StatsdAddr, Statsite: from.StatsiteAddr, DogStatsd: from.DataDogAddr, DogStatsdTags: from.DataDogTags,
		},
	}
	to.Allowed, to.Blocked = from.Prefixes()
	if !from.UseNodeName {
		if to.Host, err = os.Hostname(); err != nil {
			return fmt.Errorf("telemetry.use_node_name is not set, and the host's name is unknown: %w", err)
		}
	}
	if a.metrics, err = telemetry.Start(to); err != nil {
		return err
	}
	a.onStop(func() error {
		a.metrics.Stop()
		return nil
	})
	return nil
}

func clientMetrics(from *config.Telemetry) client.MetricsConfig {
	return client.MetricsConfig{
		Host: from.PublishNodeMetrics, Tasks: from.PublishAllocationMetrics,
		Meta: from.IncludeAllocMetadataInMetrics, MetaKeys: from.AllowedMetadataKeysInMetrics,
	}
}
