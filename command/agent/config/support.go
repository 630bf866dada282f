package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// treatment is what the agent does about a key that has been set.
type treatment int

const (
	honoured treatment = iota // it has its effect, or switches off what Drover never does
	warned                    // it has no effect, and the agent says so
	refused                   // it concerns security, data or joining, so the agent does not start
)

// gap is something that Nomad has and Drover lacks.
type gap struct {
	treatment treatment
	feature   string
	keys      string // paths, separated by spaces; each covers the paths below it
}

// gaps classifies the keys: the longest path that matches decides, and a key
// that none matches is honoured. `make docs` writes it into the manual.
var gaps = []gap{
	{refused, "audit logs", "audit.enabled"},
	{refused, "federation", "server.authoritative_region acl.replication_token"},
	{refused, "external key management", "keyring"},
	{refused, "Nomad Enterprise's read replicas", "server.non_voting_server"},

	{warned, "Consul Connect", "consul.grpc_address consul.grpc_ca_file consul.share_ssl"},
	{warned, "this in an identity for Consul", `consul.service_identity.env consul.service_identity.file consul.service_identity.filepath
		consul.service_identity.extra_claims consul.task_identity.extra_claims`},
	{warned, "Circonus", `telemetry.circonus_api_app telemetry.circonus_api_token telemetry.circonus_api_url
		telemetry.circonus_broker_id telemetry.circonus_broker_select_tag telemetry.circonus_check_display_name
		telemetry.circonus_check_force_metric_activation telemetry.circonus_check_id telemetry.circonus_check_instance_id
		telemetry.circonus_check_search_tag telemetry.circonus_submission_url telemetry.circonus_check_tags
		telemetry.circonus_submission_interval`},
	{warned, "this setting of the web UI", "ui.consul ui.vault ui.label ui.content_security_policy ui.show_cli_hints"},
	{warned, "artifacts from S3 and GCS", "client.artifact.s3_timeout client.artifact.gcs_timeout"},
	{warned, "external plugins", "plugin_dir client.common_plugin_dir client.client_min_port client.client_max_port client.users client.alloc_mounts_dir"},
	{warned, "external volume plugins", "client.host_volume_plugin_dir"},
	{warned, "CSI", "server.csi_plugin_gc_threshold server.csi_volume_claim_gc_interval server.csi_volume_claim_gc_threshold"},
	{warned, "cloud metadata probes", "client.fingerprint"},
	{warned, "Windows", "eventlog"},
	{warned, "Nomad Enterprise's features", `audit sentinel reporting server.license_path server.redundancy_zone server.upgrade_version
		autopilot.enable_redundancy_zones autopilot.enable_custom_upgrades autopilot.disable_upgrade_migration`},
	{warned, "pacing or ending a client's attempts to join", "client.server_join.retry_max client.server_join.retry_interval"},
	{warned, "tuning RPC connections", "rpc"},
	{warned, "this setting", `server_join server.log_file server.start_timeout
		server.plan_rejection_tracker server.deploy_query_rate_limit client.log_file client.options`},

	{honoured, "", `keyring.aead reporting.disable_product_usage_reporting
		client.options.driver.raw_exec.enable client.options.driver.allowlist client.options.driver.denylist
		client.options.driver.whitelist client.options.driver.blacklist
		client.options.user.denylist client.options.user.blacklist client.options.user.checked_drivers
		client.options.docker.endpoint client.options.docker.auth.config client.options.docker.auth.helper
		client.options.docker.tls.cert client.options.docker.tls.key client.options.docker.tls.ca
		client.options.docker.cleanup.image client.options.docker.cleanup.container client.options.docker.privileged.enabled
		client.options.docker.volumes.enabled client.options.docker.volumes.selinuxlabel
		client.options.docker.caps.allowlist client.options.docker.caps.whitelist
		client.options.env.denylist client.options.env.blacklist
		client.options.docker.cleanup.image.delay client.options.fingerprint.network.disallow_link_local
		client.options.fingerprint.denylist client.options.fingerprint.blacklist`},
}

func classify(path string) gap {
	best, longest := gap{}, 0
	for _, g := range gaps {
		for key := range strings.FieldsSeq(g.keys) {
			if len(key) > longest && (path == key || strings.HasPrefix(path, key+".")) {
				best, longest = g, len(key)
			}
		}
	}
	return best
}

// Unsupported names the settings that Drover lacks. The agent logs the
// warnings, and must not start if there is an error.
func (c *Config) Unsupported() (warnings []string, err error) {
	var errs []error
	for _, path := range slices.Sorted(maps.Keys(c.record.set)) {
		if !c.concernsRole(path) {
			continue
		}
		switch g := classify(path); g.treatment {
		case honoured:
		case warned:
			warnings = append(warnings, c.errorAt(path, "has no effect: Drover does not support %s", g.feature).Error())
		case refused:
			errs = append(errs, c.errorAt(path, "Drover does not support %s", g.feature))
		}
	}
	for _, path := range slices.Sorted(maps.Keys(c.record.unknown)) {
		warnings = append(warnings, fmt.Sprintf("%s: %s: has no effect: the key is unknown or retired", c.record.unknown[path], printable(path)))
	}
	for _, block := range c.Consuls {
		if block.Name != defaultCluster {
			warnings = append(warnings, fmt.Sprintf("the consul block %q has no effect: only Nomad Enterprise uses a second Consul", block.Name))
		}
	}
	if c.Server.Enabled {
		errs = append(errs, c.unsupportedServerValues()...)
	}
	if c.Client.Enabled {
		errs = append(errs, c.unsupportedClientValues()...)
		warnings = append(warnings, c.missingPlugins()...)
		warnings = append(warnings, c.dockerWarnings()...)
	}
	return warnings, errors.Join(errs...)
}

// concernsRole is false for the keys of a role that the agent does not have.
func (c *Config) concernsRole(path string) bool {
	switch block, _, _ := strings.Cut(path, "."); block {
	case "server", "autopilot", "keyring":
		return c.Server.Enabled
	case "client":
		return c.Client.Enabled
	default:
		return true
	}
}

func (c *Config) unsupportedServerValues() []error {
	return c.refuseProviders(map[string][]string{
		"server.retry_join": c.Server.RetryJoin, "server.server_join.retry_join": c.Server.ServerJoin.RetryJoin,
		"server.start_join": c.Server.StartJoin, "server.server_join.start_join": c.Server.ServerJoin.StartJoin,
	})
}

func (c *Config) unsupportedClientValues() (errs []error) {
	return c.refuseProviders(map[string][]string{
		"client.servers":                c.Client.Servers,
		"client.server_join.retry_join": c.Client.ServerJoin.RetryJoin, "client.server_join.start_join": c.Client.ServerJoin.StartJoin,
	})
}

// refuseProviders checks lists of addresses, by path. It quotes none back, since one may hold a provider's credentials.
func (c *Config) refuseProviders(lists map[string][]string) (errs []error) {
	for _, path := range slices.Sorted(maps.Keys(lists)) {
		if slices.ContainsFunc(lists[path], func(a string) bool { return strings.Contains(a, "provider=") || strings.HasPrefix(a, "exec=") }) {
			errs = append(errs, c.errorAt(path, "Drover does not support provider= and exec= addresses: use DNS names or IP addresses"))
		}
	}
	return errs
}

func (c *Config) missingPlugins() (warnings []string) {
	for _, plugin := range c.Plugins {
		settings, _ := plugin.Config.value.Plain().(map[string]any)
		if !slices.Contains([]string{"raw_exec", "exec", "java", "docker"}, plugin.Name) && settings["enabled"] != false {
			warnings = append(warnings, c.errorAt("plugin."+plugin.Name, "has no effect: Drover does not have this plugin").Error())
		}
	}
	return warnings
}
