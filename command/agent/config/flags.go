package config

import (
	"cmp"
	"errors"
	"flag"
	"slices"
	"strings"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/internal/document"
)

// flagForm is how a flag's arguments become a value.
type flagForm int

const (
	single   flagForm = iota // -name=value
	toggle                   // -name, or -name=false
	repeated                 // each use adds an element to a list
	commas                   // a list in one argument
	pair                     // each use adds key=value to a map
)

// flagKey is a flag that sets a key of the configuration.
type flagKey struct {
	name, path string
	form       flagForm
	usage      string
}

func flagKeys() []flagKey {
	keys := []flagKey{
		{"bind", "bind_addr", single, "The `address` to listen on"},
		{"data-dir", "data_dir", single, "The `directory` that holds the agent's state"},
		{"plugin-dir", "plugin_dir", single, ""},
		{"dc", "datacenter", single, "The agent's `datacenter`"},
		{"region", "region", single, "The agent's `region`"},
		{"node", "name", single, "The agent's `name`, by default the host's"},
		{"log-level", "log_level", single, "The least `level` to log: trace, debug, info, warn, error or off"},
		{"log-json", "log_json", toggle, "Log in JSON"},
		{"log-include-location", "log_include_location", toggle, "Log the source line of each message"},
		{"eventlog", "eventlog.enabled", toggle, ""},
		{"eventlog-level", "eventlog.level", single, ""},

		{"server", "server.enabled", toggle, "Run a server"},
		{"bootstrap-expect", "server.bootstrap_expect", single, "The `number` of servers that form a new cluster"},
		{"encrypt", "server.encrypt", single, "The gossip `key`"},
		{"raft-protocol", "server.raft_protocol", single, "The Raft protocol `version`, which must be 3"},
		{"rejoin", "server.rejoin_after_leave", toggle, "Join the cluster again after having left it"},
		{"join", "server.start_join", repeated, "The `address` of a server to join at start; may be repeated"},
		{"retry-join", "server.retry_join", repeated, "Like -join, but keep trying that `address`"},
		{"retry-max", "server.retry_max", single, "The `number` of attempts to join; 0 is no limit"},
		{"retry-interval", "server.retry_interval", single, "The `time` between attempts to join"},

		{"client", "client.enabled", toggle, "Run a client"},
		{"state-dir", "client.state_dir", single, "The `directory` that holds the client's state"},
		{"alloc-dir", "client.alloc_dir", single, "The `directory` that holds allocations"},
		{"alloc-mounts-dir", "client.alloc_mounts_dir", single, ""},
		{"servers", "client.servers", commas, "The servers' `addresses`, separated by commas"},
		{"node-class", "client.node_class", single, "The node's `class`"},
		{"node-pool", "client.node_pool", single, "The node's `pool`"},
		{"meta", "client.meta", pair, "Node metadata as `key=value`; may be repeated"},
		{"network-interface", "client.network_interface", single, "The `interface` whose addresses tasks get"},
		{"network-speed", "client.network_speed", single, "The interface's speed in `Mbit/s`"},
		{"preferred-address-family", "client.preferred_address_family", single, "The `family` to prefer: ipv4 or ipv6"},
		{"host-volumes-dir", "client.host_volumes_dir", single, "The `directory` that holds dynamic host volumes"},
		{"host-volume-plugin-dir", "client.host_volume_plugin_dir", single, ""},
		{"client-intro-token", "client.intro_token", single, "The `token` that introduces a new node to the servers"},

		{"acl-enabled", "acl.enabled", toggle, "Enforce ACLs"},
		{"acl-replication-token", "acl.replication_token", single, ""},
	}
	// The remaining flags are spelled like their keys.
	for form, names := range map[flagForm]string{
		single: `consul-address consul-auth consul-token consul-ca-file consul-cert-file consul-key-file
			consul-client-service-name consul-client-http-check-name
			consul-client-failures-before-critical consul-client-failures-before-warning
			consul-server-service-name consul-server-http-check-name consul-server-serf-check-name consul-server-rpc-check-name
			consul-server-failures-before-critical consul-server-failures-before-warning
			vault-address vault-token vault-create-from-role vault-namespace
			vault-ca-file vault-ca-path vault-cert-file vault-key-file vault-tls-server-name`,
		toggle: `consul-auto-advertise consul-checks-use-advertise consul-client-auto-join consul-server-auto-join
			consul-ssl consul-verify-ssl vault-enabled vault-allow-unauthenticated vault-tls-skip-verify`,
	} {
		for name := range strings.FieldsSeq(names) {
			path := strings.ReplaceAll(strings.Replace(name, "-", ".", 1), "-", "_")
			keys = append(keys, flagKey{name: name, path: path, form: form})
		}
	}
	return keys
}

// AddFlags declares the agent's flags, which fill in the source as they are
// parsed.
func (s *Source) AddFlags(flags *flag.FlagSet) {
	flags.BoolVar(&s.Dev, "dev", false, "Run a server and a client for development, and keep nothing when they stop.")
	flags.BoolVar(&s.DevConsul, "dev-consul", false, "Like -dev, with the identities that services and tasks log in to Consul with.")
	flags.BoolVar(&s.DevVault, "dev-vault", false, "Like -dev, with the Vault at http://localhost:8200 and a default identity for it.")
	flags.Func("config", "The `path` of a configuration file or directory. May be repeated.", func(path string) error {
		s.Paths = append(s.Paths, path)
		return nil
	})
	for _, key := range flagKeys() {
		declare := flags.Func
		if key.form == toggle {
			declare = flags.BoolFunc
		}
		declare(key.name, key.help(), func(arg string) error {
			root, err := key.setting(arg)
			if err == nil {
				s.flags = append(s.flags, root)
			}
			return err
		})
	}
}

// help follows the table of gaps, so it cannot promise what the agent then warns of.
func (k flagKey) help() string {
	if k.path == "vault.token" || k.path == "vault.allow_unauthenticated" {
		return cmd.NotSupported + "Nomad 1.11 has retired it too."
	}
	if g := classify(k.path); g.treatment != honoured {
		return cmd.NotSupported + "it is for " + g.feature + "."
	}
	return cmp.Or(k.usage, "Sets "+k.path) + "."
}

// setting returns what a file would hold to say the same as the flag.
func (k flagKey) setting(arg string) (*document.Node, error) {
	at := document.Origin{Source: "-" + k.name}
	path := strings.Split(k.path, ".")
	n := &document.Node{Kind: document.String, At: at, Text: arg}
	switch k.form {
	case single, toggle:
	case repeated:
		n = &document.Node{Kind: document.List, At: at, Children: []*document.Node{n}}
	case commas:
		n = &document.Node{Kind: document.List, At: at}
		for _, element := range SplitList(arg) {
			n.Children = append(n.Children, &document.Node{Kind: document.String, At: at, Text: element})
		}
	case pair:
		key, value, ok := strings.Cut(arg, "=")
		if !ok {
			return nil, errors.New("must be key=value")
		}
		path, n.Text = append(path, key), value
	}
	for _, key := range slices.Backward(path) {
		n.Key = key
		n = &document.Node{Kind: document.Block, At: at, Children: []*document.Node{n}}
	}
	return n, nil
}

// SplitList splits a list that is written as one string with commas.
func SplitList(list string) []string {
	var elements []string
	for element := range strings.SplitSeq(list, ",") {
		if element = strings.TrimSpace(element); element != "" {
			elements = append(elements, element)
		}
	}
	return elements
}
