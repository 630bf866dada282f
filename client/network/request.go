package network

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"unicode"

	cni "github.com/containerd/go-cni"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/uuid"
)

// maxHostname is the kernel's limit.
const maxHostname = 64

// request is a group's network block with its references resolved.
type request struct {
	owner    driver.Owner
	mode     string
	hostname string
	dns      *model.DNSConfig
	args     map[string]string
	ports    []cni.PortMapping
	maker    string // as in a record
}

// containerName is the host name of the allocation's containers. They must be able to look it up, so it is not left to their driver.
func (r request) containerName() string { return cmp.Or(r.hostname, uuid.Short(r.owner.AllocID)) }

// resolve checks the values that only a node can give their final form.
func resolve(asked *model.NetworkResource, owner driver.Owner, expand func(string) string) (request, error) {
	owner.Task = ""
	req := request{owner: owner, mode: cmp.Or(asked.Mode, model.NetworkModeHost), hostname: expand(asked.Hostname)}
	var faults []error
	if strings.ContainsFunc(req.hostname, breaksWord) || len(req.hostname) > maxHostname {
		faults = append(faults, fmt.Errorf("hostname %q is not one word of at most %d bytes", req.hostname, maxHostname))
	}
	if dns := asked.DNS; dns != nil && len(dns.Servers)+len(dns.Searches)+len(dns.Options) > 0 {
		req.dns = &model.DNSConfig{Servers: words(dns.Servers, expand), Searches: words(dns.Searches, expand), Options: words(dns.Options, expand)}
		for _, server := range req.dns.Servers {
			if _, err := netip.ParseAddr(server); err != nil {
				faults = append(faults, fmt.Errorf("DNS server %q is not an IP address", server))
			}
		}
	}
	req.args = map[string]string{
		"IgnoreUnknown": "true", "NOMAD_REGION": expand("${NOMAD_REGION}"), "NOMAD_NAMESPACE": owner.Namespace,
		"NOMAD_JOB_ID": owner.JobID, "NOMAD_GROUP_NAME": owner.Group, "NOMAD_ALLOC_ID": owner.AllocID,
	}
	reserved := slices.Collect(maps.Keys(req.args))
	// CNI_ARGS has no escapes, and a job's name must neither add an argument nor fail the plugins.
	maps.DeleteFunc(req.args, func(_, value string) bool { return strings.ContainsAny(value, ";=") })
	own := cmp.Or(asked.CNI, &model.CNIConfig{}).Args
	for _, key := range slices.Sorted(maps.Keys(own)) {
		name, value := expand(key), expand(own[key])
		if strings.Contains(name+value, ";") {
			faults = append(faults, fmt.Errorf("CNI argument %q has a ';' once its references are resolved", key))
		}
		if slices.Contains(reserved, name) {
			faults = append(faults, fmt.Errorf("CNI argument %q is the client's to set", name))
		}
		req.args[name] = value
	}
	return req, errors.Join(faults...)
}

func breaksWord(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }

// words splits what would otherwise be a second line of resolv.conf.
func words(texts []string, expand func(string) string) (all []string) {
	for _, text := range texts {
		all = append(all, strings.FieldsFunc(expand(text), breaksWord)...)
	}
	return all
}

func mappings(ports []model.AllocatedPortMapping, wildcard bool) (all []cni.PortMapping) {
	for _, port := range ports {
		mapping := cni.PortMapping{HostPort: int32(port.Value), ContainerPort: int32(port.Inner())}
		if !wildcard {
			mapping.HostIP = port.HostIP
		}
		for _, mapping.Protocol = range []string{"tcp", "udp"} {
			all = append(all, mapping)
		}
	}
	return all
}
