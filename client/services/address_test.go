package services

import (
	"fmt"
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/lifecycle"
	"github.com/drover-sched/drover/internal/model"
)

func TestAddressModes(t *testing.T) {
	bridged := &lifecycle.Network{Status: model.AllocNetworkStatus{Address: "10.0.0.2"}}
	container := &driver.Address{IP: "10.1.0.2", Ports: map[string]int{"own": 6379}}
	advertised := &driver.Address{IP: "10.1.0.2", Advertise: true}
	for _, c := range []struct {
		network                  *lifecycle.Network
		address                  *driver.Address
		owner, mode, label, want string
	}{
		{bridged, nil, "", "auto", "http", "2001:db8::1 20000"},
		{bridged, nil, "", "alloc", "http", "10.0.0.2 80"},
		{bridged, nil, "", "alloc", "99", "10.0.0.2 99"},
		{bridged, nil, "", "alloc", "", "10.0.0.2 0"},
		{bridged, nil, "", "alloc", "other", "port label not found"},
		{bridged, nil, "", "alloc_ipv6", "http", "has no IPv6 address"},
		{bridged, nil, "t", "driver", "http", "10.0.0.2 80"},
		{nil, container, "t", "auto", "own", "192.0.2.2 81"},
		{nil, container, "t", "driver", "own", "10.1.0.2 6379"},
		{nil, container, "t", "driver", "http", "10.1.0.2 80"},
		{nil, advertised, "t", "", "http", "10.1.0.2 80"},
		{nil, advertised, "t", "host", "http", "2001:db8::1 20000"},
		{nil, advertised, "", "auto", "http", "2001:db8::1 20000"},
	} {
		m := machine(c.owner, model.Service{})
		m.State.Network, m.State.Tasks[0].Address = c.network, c.address
		if host, port, err := locate(m, c.owner, "", c.mode, c.label); err != nil {
			must.ErrorContains(t, err, c.want)
		} else {
			must.Eq(t, c.want, fmt.Sprint(host, " ", port))
		}
	}
}

func TestACheckWithNoModeStaysOnTheHost(t *testing.T) {
	m := machine("t", model.Service{})
	m.State.Tasks[0].Address = &driver.Address{IP: "10.1.0.2", Advertise: true}
	host, _, err := locateCheck(m, "t", "", "", "own")
	must.NoError(t, err)
	must.Eq(t, "192.0.2.2", host)
}

func TestServicesWaitForTheNetwork(t *testing.T) {
	m := machine("", model.Service{Name: "s", AddressMode: "alloc"})
	m.Wish.Alloc.Job.TaskGroups[0].Networks = []*model.NetworkResource{{Mode: model.NetworkModeBridge}}
	must.Eq(t, Wanted{}, resolve(m, false))
	m.State.Network = &lifecycle.Network{Status: model.AllocNetworkStatus{Address: "10.0.0.2"}}
	must.Eq(t, "10.0.0.2", resolve(m, false).Services[0].Address)
}
