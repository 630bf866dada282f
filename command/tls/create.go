package tls

import (
	"cmp"
	"context"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/internal/pki"
)

const defaultDomain = "nomad"

type createCA struct {
	subject     pkix.Name
	days        int
	domain      string
	constrain   bool
	moreDomains []string
}

func setupCA(f *cmd.Flags) cmd.Run {
	var c createCA
	f.IntVar(&c.days, "days", 1825, "The `number` of days for which the authority is valid.")
	f.StringVar(&c.domain, "domain", defaultDomain, "The cluster's `domain`. Needs -name-constraint.")
	f.BoolVar(&c.constrain, "name-constraint", false, "Let the authority vouch only for the domain, nomad and localhost.")
	f.StringsVar(&c.moreDomains, "additional-domain", "One more `domain` that -name-constraint allows.")
	f.StringVar(&c.subject.CommonName, "common-name", "", "The authority's `name`, by default Nomad Agent CA and its serial number.")
	for name, part := range map[string]*[]string{
		"country": &c.subject.Country, "province": &c.subject.Province, "locality": &c.subject.Locality,
		"street-address": &c.subject.StreetAddress, "postal-code": &c.subject.PostalCode,
		"organization": &c.subject.Organization, "organizational-unit": &c.subject.OrganizationalUnit,
	} {
		f.StringsVar(part, name, "The `text` of that part of the authority's subject.")
	}
	return c.run
}

func (c *createCA) run(_ context.Context, env *cmd.Env, _ []string) error {
	var domains []string
	if c.constrain {
		domains = slices.Concat([]string{c.domain, "localhost", defaultDomain}, c.moreDomains)
	} else if c.domain != defaultDomain || len(c.moreDomains) > 0 {
		return cmd.UsageError("-domain and -additional-domain need -name-constraint")
	}
	until, err := expiry(c.days)
	if err != nil {
		return err
	}
	ca, err := pki.NewCA(c.subject, domains, until)
	if err != nil {
		return err
	}
	return save(env, ca, c.domain+"-agent-ca", "CA")
}

type createCert struct {
	server, client, cli bool
	caFile, keyFile     string
	region, domain      string
	days                int
	names, addresses    []string
}

func setupCert(f *cmd.Flags) cmd.Run {
	var c createCert
	f.BoolVar(&c.server, "server", false, "Make a server's certificate.")
	f.BoolVar(&c.client, "client", false, "Make a client's certificate.")
	f.BoolVar(&c.cli, "cli", false, "Make a certificate for the command line and other callers of the API.")
	f.StringVar(&c.caFile, "ca", "", "The `file` of the authority, by default <domain>-agent-ca.pem.")
	f.StringVar(&c.keyFile, "key", "", "The `file` of the authority's key, by default <domain>-agent-ca-key.pem.")
	f.StringVar(&c.region, "region", "global", "The holder's `region`.")
	f.StringVar(&c.domain, "domain", defaultDomain, "The cluster's `domain`.")
	f.IntVar(&c.days, "days", 365, "The `number` of days for which the certificate is valid.")
	f.StringsVar(&c.names, "additional-dnsname", "A `name` to include beside localhost.")
	f.StringsVar(&c.addresses, "additional-ipaddress", "An `address` to include beside 127.0.0.1.")
	return c.run
}

func (c *createCert) role() (role, label string, err error) {
	switch [3]bool{c.server, c.client, c.cli} {
	case [3]bool{true, false, false}:
		return "server", "Server", nil
	case [3]bool{false, true, false}:
		return "client", "Client", nil
	case [3]bool{false, false, true}:
		return "cli", "CLI", nil
	default:
		return "", "", cmd.UsageError("Give exactly one of -server, -client and -cli")
	}
}

func (c *createCert) run(_ context.Context, env *cmd.Env, _ []string) error {
	role, label, roleErr := c.role()
	until, daysErr := expiry(c.days)
	if err := cmp.Or(roleErr, daysErr); err != nil {
		return err
	}
	var ips []net.IP
	if !c.cli {
		ips = append(ips, net.IPv4(127, 0, 0, 1))
	}
	for _, address := range c.addresses {
		ip := net.ParseIP(strings.TrimSpace(address))
		if ip == nil {
			return cmd.UsageError(fmt.Sprintf("-additional-ipaddress: %q is not an IP address", address))
		}
		ips = append(ips, ip)
	}

	caFile, keyFile := cmp.Or(c.caFile, c.domain+"-agent-ca.pem"), cmp.Or(c.keyFile, c.domain+"-agent-ca-key.pem")
	caCert, certErr := os.ReadFile(caFile)
	caKey, keyErr := os.ReadFile(keyFile)
	if err := errors.Join(certErr, keyErr); err != nil {
		return fmt.Errorf("Cannot read the authority, which 'nomad tls ca create' makes: %w", err)
	}
	names := append([]string{role + "." + c.region + "." + c.domain, "localhost"}, c.names...)
	pair, err := pki.Pair{Cert: caCert, Key: caKey}.Issue(names, ips, until)
	if err != nil {
		return fmt.Errorf("Cannot sign with %s and %s: %w", caFile, keyFile, err)
	}
	if c.server {
		env.Err.Printf("==> WARNING: whoever holds a server's key can read and change all of the cluster's state. Keep it on servers only.")
	}
	return save(env, pair, c.region+"-"+role+"-"+c.domain, label)
}
