package consul

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/hashicorp/consul/api"
)

// Description is what Consul adds to a node.
type Description struct{ Attributes, Links map[string]string }

// self is the part of /v1/agent/self that describes a node.
type self struct {
	Config struct {
		Datacenter, NodeName, Revision, Version, Partition string
		Server                                             bool
	}
	DebugConfig struct {
		ConnectEnabled                 bool
		GRPCPort, GRPCTLSPort, DNSPort int
		DNSAddrs                       []string
	}
	Member struct {
		Addr string
		Tags map[string]string
	}
}

// describe is told whether Consul is reached by TLS.
func (s self) describe(tls bool) Description {
	c, debug := s.Config, s.DebugConfig
	enterprise := strings.Contains(c.Version, "+ent") || strings.Contains(s.Member.Tags["build"], "+ent")
	grpc := debug.GRPCPort
	if tls && debug.GRPCTLSPort > 0 {
		grpc = debug.GRPCTLSPort
	}
	attributes := map[string]string{
		"consul.version": c.Version, "consul.revision": c.Revision, "consul.datacenter": c.Datacenter, "unique.consul.name": c.NodeName,
		"consul.server": strconv.FormatBool(c.Server), "consul.connect": strconv.FormatBool(debug.ConnectEnabled),
		"consul.grpc": strconv.Itoa(grpc), "consul.dns.port": strconv.Itoa(debug.DNSPort), "unique.consul.dns.addr": s.dnsAddress(),
		"consul.sku": "oss", "consul.ft.namespaces": strconv.FormatBool(enterprise), "consul.segment": s.Member.Tags["segment"],
	}
	if enterprise {
		attributes["consul.sku"], attributes["consul.partition"] = "ent", cmp.Or(c.Partition, "default")
	}
	maps.DeleteFunc(attributes, func(_, value string) bool { return value == "" })
	return Description{attributes, map[string]string{"consul": c.Datacenter + "." + c.NodeName}}
}

// dnsAddress returns where Consul's DNS answers from outside the host's loopback, or "".
func (s self) dnsAddress() string {
	for _, listener := range s.DebugConfig.DNSAddrs {
		_, hostPort, _ := strings.Cut(listener, "://")
		switch bound, err := netip.ParseAddrPort(hostPort); {
		case err != nil || bound.Addr().IsLoopback():
		case bound.Addr().IsUnspecified():
			return s.Member.Addr
		default:
			return bound.Addr().String()
		}
	}
	return ""
}

func (a *Agent) describe(ctx context.Context) (Description, error) {
	var found self
	err := a.do(ctx, a.Token(), func(client *api.Client) error {
		untyped, err := client.Agent().Self()
		if err != nil {
			return err
		}
		text, err := json.Marshal(untyped)
		return cmp.Or(err, json.Unmarshal(text, &found))
	})
	if err != nil {
		return Description{}, err
	}
	config, err := a.resolve()
	return found.describe(config.Scheme == "https"), err
}

// Absent reports whether an error says only that nothing listens at Consul's address.
func Absent(err error) bool {
	failed, ok := errors.AsType[*net.OpError](err)
	return ok && failed.Op == "dial"
}
