package network

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	cni "github.com/containerd/go-cni"
	types "github.com/containernetworking/cni/pkg/types/100"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/internal/model"
)

var expand = strings.NewReplacer("${ip}", "192.0.2.53", "${lines}", "a\nb", "${two}", "1;B=2", "${NOMAD_REGION}", "global").Replace

func TestValuesAreCheckedOnceResolved(t *testing.T) {
	for want, asked := range map[string]*model.NetworkResource{
		`hostname "a\nb" is not one word`:      {Hostname: "${lines}"},
		"at most 64 bytes":                     {Hostname: strings.Repeat("x", 65)},
		`DNS server "${nothing}" is not an IP`: {DNS: &model.DNSConfig{Servers: []string{"${ip}", "${nothing}"}}},
		`"NOMAD_JOB_ID" is the client's`:       {CNI: &model.CNIConfig{Args: map[string]string{"NOMAD_JOB_ID": "other"}}},
		`CNI argument "A" has a ';'`:           {CNI: &model.CNIConfig{Args: map[string]string{"A": "${two}"}}},
	} {
		_, err := resolve(asked, driver.Owner{}, expand)
		must.ErrorContains(t, err, want)
	}
}

func TestAJobCannotForgeArgumentsOrLines(t *testing.T) {
	req, err := resolve(&model.NetworkResource{
		DNS: &model.DNSConfig{Searches: []string{"${lines}"}},
		CNI: &model.CNIConfig{Args: map[string]string{"IP": "${ip}"}},
	}, driver.Owner{Namespace: "n", JobID: "j;IP=1", Group: "g", AllocID: "a"}, expand)
	must.NoError(t, err)
	must.Eq(t, map[string]string{
		"IP": "192.0.2.53", "IgnoreUnknown": "true", "NOMAD_REGION": "global", "NOMAD_NAMESPACE": "n", "NOMAD_GROUP_NAME": "g", "NOMAD_ALLOC_ID": "a",
	}, req.args)
	must.Eq(t, "search a b\n", resolvConf(*req.dns, model.DNSConfig{}))
}

func TestPortsAreMappedForBothProtocols(t *testing.T) {
	ports := []model.AllocatedPortMapping{{Value: 20000, To: 80, HostIP: "192.0.2.1"}, {Value: 53}}
	must.Eq(t, []cni.PortMapping{
		{HostPort: 20000, ContainerPort: 80, Protocol: "tcp", HostIP: "192.0.2.1"},
		{HostPort: 20000, ContainerPort: 80, Protocol: "udp", HostIP: "192.0.2.1"},
		{HostPort: 53, ContainerPort: 53, Protocol: "tcp"},
		{HostPort: 53, ContainerPort: 53, Protocol: "udp"},
	}, mappings(ports, false))
	must.Eq(t, "", mappings(ports, true)[0].HostIP)
}

func TestTheHostFillsTheGapsInDNS(t *testing.T) {
	const own, upstream = "\ufeffnameserver 127.0.0.53 # stub\r\nsearch a.test b.test\r\noptions edns0\r\n", "nameserver 192.0.2.1\n"
	given := model.DNSConfig{Options: []string{"ndots:1"}}
	must.Eq(t, "nameserver 127.0.0.53\nsearch a.test b.test\noptions ndots:1\n", resolvConf(given, hostDNS(own, upstream, false)))
	must.Eq(t, "nameserver 192.0.2.1\nsearch a.test b.test\noptions ndots:1\n", resolvConf(given, hostDNS(own, upstream, true)))
}

func TestTheAddressIsThatOfTheFirstInterfaceInside(t *testing.T) {
	const interfaces = `"interfaces": [{"name": "br"}, {"name": "lo", "sandbox": "ns"}, {"name": "net1", "sandbox": "ns"}, {"name": "net2", "sandbox": "ns"}]`
	for ips, want := range map[string]*model.AllocNetworkStatus{
		`{"interface": 0, "address": "10.0.0.1/8"}, {"interface": 1, "address": "127.0.0.1/8"}, {"interface": 2, "address": "10.0.0.2/8"},
		 {"interface": 3, "address": "fd00::3/64"}, {"interface": 2, "address": "fd00::2/64"}`: {InterfaceName: "net1", Address: "10.0.0.2", AddressIPv6: "fd00::2"},
		`{"address": "fd00::2/64"}`:                  {InterfaceName: "eth0", Address: "fd00::2", AddressIPv6: "fd00::2"},
		`{"interface": 0, "address": "10.0.0.1/8"}`:  {InterfaceName: "br", Address: "10.0.0.1"},
		`{"interface": 1, "address": "127.0.0.1/8"}`: nil,
	} {
		var result types.Result
		must.NoError(t, json.Unmarshal([]byte(`{`+interfaces+`, "ips": [`+ips+`]}`), &result))
		got, err := statusOf(&result)
		must.Eq(t, want, got)
		must.Eq(t, want == nil, err != nil)
	}
}

func TestVersions(t *testing.T) {
	for about, want := range map[string]string{
		"CNI bridge plugin v1.5.1\nCNI protocol versions supported: 0.4.0, 1.0.0\n":          "v1.5.1",
		"CNI bridge plugin version unknown\nCNI protocol versions supported: 0.4.0, 1.0.0\n": "1.0.0",
		"usage: tool takes 2 arguments\n":                                                    "",
	} {
		must.Eq(t, want, versionIn(about))
	}
}

func TestABadFileHidesNoOtherNetwork(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"1.conflist": "\ufeff{\"name\": \"list\", \"cniVersion\": \"1.0.0\",\r\n \"plugins\": [{\"type\": \"ptp\"}]}",
		"2.CONF":     `{"name": "single", "cniVersion": "0.4.0", "type": "ptp"}`,
		"3.json":     `{"name": "list", "type": "ptp"}`,
		"4.conf":     `{`,
		"5.txt":      `{"name": "text", "type": "ptp"}`,
	} {
		must.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	lists, err := readLists(dir)
	must.Len(t, 2, lists)
	must.Eq(t, "list single", lists[0].Name+" "+lists[1].Name)
	must.ErrorContains(t, err, `3.json: an earlier file defines the network "list"`)
	must.ErrorContains(t, err, "4.conf: unexpected end")

	config := Config{ConfigDir: dir, PluginDirs: []string{dir}}
	_, err = config.pluginsOf("cni/single")
	must.ErrorContains(t, err, `the CNI plugin "ptp" is not in cni_path`)
	_, err = config.pluginsOf("cni/text")
	must.ErrorContains(t, err, `defines the network "text"`)
}

func TestASweepTakesOnlyTheAllocationsRules(t *testing.T) {
	must.Eq(t, [][]string{
		{"-D", "POSTROUTING", "-s", "10.0.0.2/32", "-m", "comment", "--comment", `name: "n" id: "a"`, "-j", "CNI-1"},
		{"-F", "CNI-1"}, {"-X", "CNI-1"},
	}, removals(`-P POSTROUTING ACCEPT
-A POSTROUTING -m comment --comment "CNI portfwd requiring masquerade" -j CNI-HOSTPORT-MASQ
-A POSTROUTING -s 10.0.0.2/32 -m comment --comment "name: \"n\" id: \"a\"" -j CNI-1
-A POSTROUTING -s 10.0.0.3/32 -m comment --comment "name: \"a\" id: \"b\"" -j CNI-2
`, "a"))
}
