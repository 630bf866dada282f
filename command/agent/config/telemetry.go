package config

import (
	"net"
	"strings"
)

// Prefixes splits prefix_filter into the prefixes that it allows and those that it blocks.
func (t *Telemetry) Prefixes() (allowed, blocked []string) {
	for _, rule := range t.PrefixFilter {
		if prefix, ok := strings.CutPrefix(rule, "+"); ok {
			allowed = append(allowed, prefix)
		} else if prefix, ok := strings.CutPrefix(rule, "-"); ok {
			blocked = append(blocked, prefix)
		}
	}
	return allowed, blocked
}

func (v *validator) telemetry() {
	t := &v.Telemetry
	window := t.InMemoryCollectionInterval.Value()
	v.require(t.CollectionInterval.Value() > 0, "telemetry.collection_interval", "must be greater than zero")
	v.require(window > 0, "telemetry.in_memory_collection_interval", "must be greater than zero")
	v.require(t.InMemoryRetentionPeriod.Value() >= window, "telemetry.in_memory_retention_period",
		"must not be less than in_memory_collection_interval")
	for _, rule := range t.PrefixFilter {
		v.require(rule == "" || rule[0] == '+' || rule[0] == '-', "telemetry.prefix_filter", "%q must begin with + or -", rule)
	}
	v.hostAndPort("telemetry.statsd_address", t.StatsdAddr)
	v.hostAndPort("telemetry.statsite_address", t.StatsiteAddr)
	if !strings.HasPrefix(t.DataDogAddr, "unix://") {
		v.hostAndPort("telemetry.datadog_address", t.DataDogAddr)
	}
}

// hostAndPort lets a value be unset, too.
func (v *validator) hostAndPort(path, address string) {
	if address != "" {
		_, _, err := net.SplitHostPort(address)
		v.check(path, err)
	}
}
