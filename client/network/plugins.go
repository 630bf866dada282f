package network

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	cni "github.com/containerd/go-cni"
	"github.com/containernetworking/cni/libcni"
	types "github.com/containernetworking/cni/pkg/types/100"

	"github.com/drover-sched/drover/client/boot"
	"github.com/drover-sched/drover/internal/model"
)

const (
	// pluginTimeout bounds one run of a plugin. Short of it none is killed, as that could leave what no one knows to undo.
	pluginTimeout = time.Minute
	// mainInterface is the name that go-cni asks the plugins for.
	mainInterface = "eth0"
	// runDir holds the bridge's leases, as under Nomad, and the CNI library's copies of results. A reboot empties it.
	runDir = "/var/run/cni"
)

// moveCache keeps the library from handing plugins a result from before a reboot.
var moveCache = sync.OnceFunc(func() { libcni.CacheDir = runDir })

// The plugins of a chain are run one by one, and not as a list. A list that fails
// half-way forgets the result so far, without which the firewall plugin cannot find
// its rules; and the removal of a list ends at the first plugin that fails.

func (m *Manager) plugin(r *record, i int) (cni.CNI, error) {
	moveCache()
	list, err := r.Plugins.link(i, r.Result)
	if err != nil {
		return nil, err
	}
	return cni.New(cni.WithPluginDir(m.config.PluginDirs), cni.WithConfListBytes(list))
}

func (r *record) options() []cni.NamespaceOpts {
	return []cni.NamespaceOpts{cni.WithCapabilityPortMap(r.Ports), cni.WithLabels(r.Args)}
}

// attach runs the plugins, and returns the addresses that they gave.
func (m *Manager) attach(ctx context.Context, r *record) (*model.AllocNetworkStatus, error) {
	result := &types.Result{}
	for i := range r.Plugins.Plugins {
		r.Begun = append(r.Begun, i)
		err := cmp.Or(ctx.Err(), m.save(r))
		if err == nil {
			result, err = m.add(ctx, r, i)
		}
		if err != nil {
			return nil, err
		}
	}
	return statusOf(result)
}

func (m *Manager) add(ctx context.Context, r *record, i int) (*types.Result, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), pluginTimeout)
	defer cancel()
	plugin, err := m.plugin(r, i)
	if err != nil {
		return nil, err
	}
	answer, err := plugin.SetupSerially(ctx, r.AllocID, r.Namespace, r.options()...)
	if err != nil {
		r.Refused = true
		return nil, err
	}
	result := answer.Raw()[0]
	versioned, err := result.GetAsVersion(r.Plugins.Version)
	if err != nil {
		return nil, err
	}
	r.Result, err = json.Marshal(versioned)
	return result, err
}

// detach has the plugins undo their work, the last one first. lives says that the namespace is still
// there. None that has succeeded is asked again, as the address may be another allocation's by then.
func (m *Manager) detach(ctx context.Context, r *record, lives bool) (faults error) {
	namespace, refused := "", r.Refused
	if lives {
		namespace = r.Namespace
	}
	if now, err := boot.ID(); err == nil && now != r.Boot {
		r.Result = nil // its rules have gone, and any for its address are another allocation's
	}
	for n, i := range slices.Backward(r.Begun) {
		// What a plugin refused to add, as for a fault in its settings, it may for ever refuse to delete.
		if err := m.del(ctx, r, i, namespace); err == nil || r.Refused {
			r.Begun, r.Refused = slices.Delete(r.Begun, n, n+1), false
		} else {
			faults = errors.Join(faults, err)
		}
	}
	if r.Plugins != nil && (!lives || refused) {
		faults = errors.Join(faults, sweepMasquerades(context.WithoutCancel(ctx), r.AllocID))
	}
	if faults == nil {
		r.Result = nil
	}
	return faults
}

func (m *Manager) del(ctx context.Context, r *record, i int, namespace string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), pluginTimeout)
	defer cancel()
	plugin, err := m.plugin(r, i)
	if err != nil {
		return err
	}
	return plugin.Remove(ctx, r.AllocID, namespace, r.options()...)
}

// statusOf picks the first interface in the namespace that has an address; failing that, any.
func statusOf(result *types.Result) (*model.AllocNetworkStatus, error) {
	status := &model.AllocNetworkStatus{}
	for _, mustBeInside := range []bool{true, false} {
		for _, ip := range result.IPs {
			name, inside := interfaceOf(result, ip)
			if ip.Address.IP.IsLoopback() || mustBeInside && !inside || cmp.Or(status.InterfaceName, name) != name {
				continue
			}
			if status.InterfaceName = name; ip.Address.IP.To4() != nil {
				status.Address = cmp.Or(status.Address, ip.Address.IP.String())
			} else {
				status.AddressIPv6 = cmp.Or(status.AddressIPv6, ip.Address.IP.String())
			}
		}
	}
	if status.Address = cmp.Or(status.Address, status.AddressIPv6); status.Address == "" {
		return nil, errors.New("its CNI plugins gave no interface an address")
	}
	if dns := result.DNS; len(dns.Nameservers) > 0 {
		status.DNS = &model.DNSConfig{Servers: dns.Nameservers, Searches: dns.Search, Options: dns.Options}
	}
	return status, nil
}

func interfaceOf(result *types.Result, ip *types.IPConfig) (name string, inside bool) {
	if i := ip.Interface; i != nil && *i >= 0 && *i < len(result.Interfaces) {
		return result.Interfaces[*i].Name, result.Interfaces[*i].Sandbox != ""
	}
	return mainInterface, true
}
