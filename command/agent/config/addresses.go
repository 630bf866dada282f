package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/hashicorp/go-sockaddr"
	"github.com/hashicorp/go-sockaddr/template"
)

// Binds are the addresses, as host:port, that the agent listens on.
type Binds struct {
	HTTP      []string
	RPC, Serf string
}

// ResolveAddresses evaluates the address templates and fills in every address
// that was left to its default. Afterwards Addresses holds hosts, and
// AdvertiseAddrs holds host:port pairs.
func (c *Config) ResolveAddresses() (Binds, error) {
	return c.resolveAddresses(sync.OnceValues(sockaddr.GetPrivateIP))
}

// resolveAddresses calls privateIP only if it must, since that runs a program.
func (c *Config) resolveAddresses(privateIP func() (string, error)) (Binds, error) {
	var errs []error
	check := func(path string, err error) {
		if err != nil {
			errs = append(errs, c.errorAt(path, "%v", err))
		}
	}
	expand := func(path string, value *string, fallback string) {
		host, err := expandOne(*value)
		*value = cmp.Or(host, fallback)
		check(path, err)
	}
	expand("bind_addr", &c.BindAddr, "")
	expand("addresses.rpc", &c.Addresses.RPC, c.BindAddr)
	expand("addresses.serf", &c.Addresses.Serf, c.BindAddr)
	expand("advertise.http", &c.AdvertiseAddrs.HTTP, "")
	expand("advertise.rpc", &c.AdvertiseAddrs.RPC, "")
	expand("advertise.serf", &c.AdvertiseAddrs.Serf, "")
	expand("client.network_interface", &c.Client.NetworkInterface, "")
	for i := range c.Client.HostNetworks {
		network := &c.Client.HostNetworks[i]
		expand("client.host_network."+network.Name+".cidr", &network.CIDR, "")
		expand("client.host_network."+network.Name+".interface", &network.Interface, "")
	}
	httpHosts, err := expandAll(cmp.Or(strings.TrimSpace(c.Addresses.HTTP), c.BindAddr))
	check("addresses.http", err)
	if len(errs) > 0 {
		return Binds{}, errors.Join(errs...)
	}
	c.Addresses.HTTP = strings.Join(httpHosts, " ")

	advertise := func(path string, addr *string, bind string, port int) {
		if len(errs) > 0 {
			return // the first failure has said it
		}
		if *addr == "" {
			*addr, err = c.defaultAdvertise(bind, privateIP)
			check(path, err)
		}
		*addr = WithPort(*addr, port)
	}
	advertise("advertise.http", &c.AdvertiseAddrs.HTTP, httpHosts[0], c.Ports.HTTP)
	advertise("advertise.rpc", &c.AdvertiseAddrs.RPC, c.Addresses.RPC, c.Ports.RPC)
	if c.Server.Enabled {
		advertise("advertise.serf", &c.AdvertiseAddrs.Serf, c.Addresses.Serf, c.Ports.Serf)
	}

	binds := Binds{RPC: joinPort(c.Addresses.RPC, c.Ports.RPC), Serf: joinPort(c.Addresses.Serf, c.Ports.Serf)}
	for _, host := range httpHosts {
		binds.HTTP = append(binds.HTTP, joinPort(host, c.Ports.HTTP))
	}
	return binds, errors.Join(errs...)
}

// defaultAdvertise picks the host that others should use to reach a listener.
func (c *Config) defaultAdvertise(bind string, privateIP func() (string, error)) (string, error) {
	ips, err := net.LookupIP(strings.Trim(bind, "[]"))
	if err != nil {
		return "", err
	}
	for _, ip := range ips {
		switch {
		case ip.IsGlobalUnicast() || ip.IsLinkLocalUnicast() || ip.IsLoopback() && c.DevMode:
			return ip.String(), nil
		case ip.IsLoopback():
			return "", fmt.Errorf("must be set, since other machines cannot reach the bind address %s", bind)
		}
	}
	switch ip, err := privateIP(); {
	case err == nil && ip != "":
		return ip, nil
	case c.Server.Enabled && !c.DevMode:
		return "", errors.New("must be set, since this machine has no private IP address")
	default:
		return "127.0.0.1", nil // nobody depends on reaching this agent
	}
}

// expandAll evaluates a go-sockaddr template to its distinct words.
func expandAll(text string) ([]string, error) {
	expanded := text
	if strings.Contains(text, "{{") {
		var err error
		if expanded, err = template.Parse(text); err != nil {
			return nil, err
		}
	}
	var words []string
	for word := range strings.FieldsSeq(expanded) {
		if !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	if len(words) == 0 {
		return nil, fmt.Errorf("%q gives no address", text)
	}
	return words, nil
}

func expandOne(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	words, err := expandAll(text)
	if err != nil {
		return "", err
	}
	if len(words) > 1 {
		return "", fmt.Errorf("%q gives several addresses (%s), and must give one", text, strings.Join(words, ", "))
	}
	return words[0], nil
}

// WithPort adds the port to an address that has none.
func WithPort(addr string, port int) string {
	if _, _, err := net.SplitHostPort(addr); err == nil {
		return addr
	}
	return joinPort(addr, port)
}

func joinPort(host string, port int) string {
	return net.JoinHostPort(strings.Trim(host, "[]"), strconv.Itoa(port))
}
