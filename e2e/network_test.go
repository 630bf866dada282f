package e2e

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
	"github.com/drover-sched/drover/internal/testhost"
)

const cniPlugins = "/usr/lib/cni"

// networkAgent has Debian's plugins, and the given CNI networks by their files' names. It finds plugins among those files too.
// The test must be isolated.
func networkAgent(t *testing.T, config string, networks map[string]string) *harness.Agent {
	testhost.Program(t, cniPlugins+"/bridge")
	testhost.Program(t, "iptables-save")
	a := harness.New(t, harness.Options{Server: true, Client: true})
	dir := filepath.Join(a.Dir, "cni")
	must.NoError(t, os.Mkdir(dir, 0o755))
	for name, text := range networks {
		a.WriteFile("cni/"+name, text)
	}
	a.Config = fmt.Sprintf("client {\n cni_path = %q\n cni_config_dir = %q\n}\n%s", cniPlugins+":"+dir, dir, config)
	a.Start()
	return a
}

// inNamespaces runs a script in the test's own namespaces.
func inNamespaces(t *testing.T, script string) string {
	t.Helper()
	out, err := exec.Command("sh", "-ec", script).CombinedOutput()
	must.NoError(t, err, must.Sprint(string(out)))
	return string(out)
}

// networkTraces lists the namespaces, links, leases and rules of single allocations. What they all share is left out.
func networkTraces(t *testing.T) string {
	return inNamespaces(t, `{
		find /run/netns /run/cni -type f ! -name lock ! -name 'last_reserved*' 2>/dev/null || true
		ip -o link show type veth | grep -v outside || true
		{ iptables-save; ip6tables-save; } 2>/dev/null | grep -E 'CNI-(DN-|[0-9a-f]{8})|CNI-FORWARD -[sd] ' | cut -d[ -f1
	} | sort`)
}

func awaitNoNetworks(t *testing.T) {
	t.Helper()
	harness.Eventually(t, "nothing of a network is left", func() error {
		if traces := networkTraces(t); traces != "" {
			return fmt.Errorf("there is:\n%s", traces)
		}
		return nil
	})
}

// mappedService serves its pid on port 8080 of a network of its own.
func mappedService(a *harness.Agent, id, mode string) *api.Job {
	job := a.WebService(id)
	group := job.TaskGroups[0]
	group.Networks[0].Mode, group.Networks[0].DynamicPorts[0].To = mode, 8080
	group.Tasks[0].Env["NOMAD_ADDR_http"] = ":${NOMAD_PORT_http}"
	group.RestartPolicy.Attempts = new(1)
	return job
}

func mappedURL(alloc *api.Allocation, host string) string {
	return "http://" + net.JoinHostPort(host, strconv.Itoa(alloc.AllocatedResources.Shared.Ports[0].Value))
}

func awaitPage(t *testing.T, url string) (page string) {
	t.Helper()
	harness.Eventually(t, url+" answers", func() (err error) {
		_, page, err = harness.Fetch(http.MethodGet, url, "")
		return err
	})
	return page
}

func awaitServiceAddress(t *testing.T, a *harness.Agent, name, want string) {
	t.Helper()
	harness.WaitForText(t, want, func() string {
		found, _, err := a.API.Services().Get(name, nil)
		if err != nil || len(found) != 1 {
			return fmt.Sprint(found, err)
		}
		return net.JoinHostPort(found[0].Address, strconv.Itoa(found[0].Port))
	})
}

func eventsOfFailure(a *harness.Agent, job *api.Job) (text string) {
	a.Register(job)
	for _, event := range a.WaitForAllocs(*job.ID, api.AllocClientStatusFailed, 1)[0].TaskStates[harness.TaskName].Events {
		text += event.Type + ": " + event.DisplayMessage + "\n"
	}
	return text
}

func TestABridgeNetworkFromStartToStop(t *testing.T) {
	t.Parallel()
	harness.Isolated(t, func(t *testing.T) {
		harness.DroverOnly(t)
		a := networkAgent(t, `client {
			bridge_network_name         = "br-test"
			bridge_network_subnet       = "10.7.0.0/24"
			bridge_network_subnet_ipv6  = "fd00:7::/80"
			bridge_network_hairpin_mode = true
		}`, nil)
		job := mappedService(a, "web", "bridge")
		group := job.TaskGroups[0]
		for _, mode := range []string{"auto", "alloc", "alloc_ipv6"} {
			group.Services = append(group.Services, &api.Service{Name: strings.ReplaceAll(mode, "_", "-"), Provider: "nomad", PortLabel: "http", AddressMode: mode})
		}
		group.Services[1].Checks = []api.ServiceCheck{{Type: "http", Path: "/inside", AddressMode: "alloc", Interval: time.Second, Timeout: time.Second}}
		group.Tasks[0].Config["args"] = []string{"-c", `echo "$NOMAD_ALLOC_INTERFACE_http $NOMAD_ALLOC_IP_http $NOMAD_ALLOC_ADDR_http"; ` + group.Tasks[0].Config["args"].([]string)[1]}
		alloc := a.RunJob(job)
		url := mappedURL(alloc, "127.0.0.1")
		pid := awaitPage(t, url)
		must.Eq(t, &api.AllocNetworkStatus{InterfaceName: "eth0", Address: "10.7.0.2", AddressIPv6: "fd00:7::2"}, alloc.NetworkStatus)
		harness.WaitForText(t, "eth0 10.7.0.2 10.7.0.2:8080\n", func() string { return a.Stdout(alloc) })
		harness.WaitForText(t, "served /inside", func() string { return a.Stdout(alloc) })
		awaitServiceAddress(t, a, "auto", strings.TrimPrefix(url, "http://"))
		awaitServiceAddress(t, a, "alloc", "10.7.0.2:8080")
		awaitServiceAddress(t, a, "alloc-ipv6", "[fd00:7::2]:8080")
		must.StrContains(t, inNamespaces(t, "ip -d link show master br-test"), "hairpin on")

		t.Log("only the mapped port is the host's, and another host reaches it though this one forwards nothing by default")
		_, _, err := harness.Fetch(http.MethodGet, "http://127.0.0.1:8080", "")
		must.ErrorIs(t, err, syscall.ECONNREFUSED)
		must.Eq(t, pid, inNamespaces(t, `iptables -P FORWARD DROP; ip netns add outside
			ip link add outside type veth peer name outside netns outside
			ip addr add 10.8.0.1/24 dev outside; ip link set outside up
			ip -n outside addr add 10.8.0.2/24 dev outside; ip -n outside link set outside up
			ip netns exec outside timeout 30 `+testhost.Program(t, "busybox")+` wget -Y off -qO- `+mappedURL(alloc, "10.8.0.1")+`
			ip netns delete outside`))

		t.Log("it outlives the agent, and a task's restart")
		before := networkTraces(t)
		a.Kill()
		must.Eq(t, pid, awaitPage(t, url))
		a.Start()
		a.Run("alloc", "restart", alloc.ID)
		harness.Eventually(t, "a new process answers", func() error {
			if awaitPage(t, url) == pid {
				return fmt.Errorf("%s does", pid)
			}
			return nil
		})
		must.Eq(t, before, networkTraces(t))

		t.Log("after a reboot it is made again")
		a.Kill()
		tasks := a.Processes("serve-web")
		for _, pid := range append(slices.DeleteFunc(a.Processes(""), func(pid int) bool { return slices.Contains(tasks, pid) }), tasks...) {
			must.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
			harness.WaitForExit(t, pid)
		}
		inNamespaces(t, `ip -all netns delete; ip link delete br-test; rm -r /run/cni
			for p in iptables ip6tables; do for table in nat filter; do $p -t $table -F; $p -t $table -X; done; done
			mkdir -p /run/cni/nomad; printf 10.7.0.8 > /run/cni/nomad/last_reserved_ip.0
			echo another > /run/boot_id; mount --bind /run/boot_id /proc/sys/kernel/random/boot_id
			iptables -N CNI-FORWARD; iptables -A CNI-FORWARD -s 10.7.0.2/32 -j ACCEPT`)
		a.Start()
		awaitPage(t, url)
		awaitServiceAddress(t, a, "alloc", "10.7.0.9:8080")
		inNamespaces(t, "iptables -D CNI-FORWARD -s 10.7.0.2/32 -j ACCEPT") // the rule of whoever has the old address now is still there

		a.Run("job", "stop", "-detach", "web")
		awaitNoNetworks(t)
	})
}

func TestOtherNetworkModes(t *testing.T) {
	t.Parallel()
	harness.Isolated(t, func(t *testing.T) {
		harness.DroverOnly(t)
		list := func(name, rest string) string {
			return `{"cniVersion": "1.0.0", "name": "` + name + `", "plugins": [
				{"type": "ptp", "ipMasq": true, "dns": {"nameservers": ["10.9.0.53"]}, "ipam": {"type": "host-local", "subnet": "10.9.0.0/24", "dataDir": "/run/cni"}},
				{"type": "firewall"}, {"type": "portmap", "capabilities": {"portMappings": true}}` + rest + `]}`
		}
		a := networkAgent(t, "client { bind_wildcard_default_host_network = false }", map[string]string{
			"good.conflist":    list("good", ""),
			"lacking.conflist": list("lacking", `, {"type": "absent"}`),
			"faulty.conflist":  list("faulty", `, {"type": "bandwidth", "ingressRate": 1}`),
		})

		t.Run("a custom network takes arguments", func(t *testing.T) {
			job := mappedService(a, "good", "cni/good")
			job.TaskGroups[0].Networks[0].CNI = &api.CNIConfig{Args: map[string]string{"IP": "10.9.0.4${NOMAD_ALLOC_INDEX}"}}
			alloc := a.RunJob(job)
			must.Eq(t, "10.9.0.40", alloc.NetworkStatus.Address)
			must.Eq(t, []string{"10.9.0.53"}, alloc.NetworkStatus.DNS.Servers)
			awaitPage(t, mappedURL(alloc, "127.0.0.1"))
			_, _, err := harness.Fetch(http.MethodGet, mappedURL(alloc, "127.0.0.2"), "")
			must.ErrorIs(t, err, syscall.ECONNREFUSED)

			inNamespaces(t, "ip netns delete "+alloc.ID) // its rules must go even so
			a.Run("job", "stop", "-detach", "good")
			awaitNoNetworks(t)
		})
		t.Run("none has only loopback", func(t *testing.T) {
			job := harness.Batch("none", "echo $(uname -n; ip -br link show up | cut -d' ' -f1)")
			job.TaskGroups[0].Networks = []*api.NetworkResource{{Mode: "none", Hostname: "box-${NOMAD_ALLOC_INDEX}"}}
			a.Register(job)
			must.Eq(t, "box-0 lo\n", a.Stdout(a.WaitForAllocs("none", api.AllocClientStatusComplete, 1)[0]))
			awaitNoNetworks(t)
		})
		t.Run("a missing plugin is named", func(t *testing.T) {
			must.StrContains(t, eventsOfFailure(a, mappedService(a, "lacking", "cni/lacking")), `Setup Failure: setting up the cni/lacking network: the CNI plugin "absent" is not in cni_path`)
			must.Eq(t, "", networkTraces(t))
		})
		t.Run("a failure half-way leaves nothing", func(t *testing.T) {
			must.StrContains(t, eventsOfFailure(a, mappedService(a, "faulty", "cni/faulty")), `plugin type="bandwidth" failed`)
			must.Eq(t, "", networkTraces(t))
		})
		t.Run("a job waits for its network to be installed", func(t *testing.T) {
			a.Register(mappedService(a, "late", "cni/late"))
			harness.WaitForText(t, `Constraint "missing network": 1 nodes excluded`, func() string { return a.Run("job", "status", "late") })
			a.WriteFile("cni/late.conflist", list("late", ""))
			a.WaitForAllocs("late", api.AllocClientStatusRunning, 1)
		})
	})
}

// gatePlugin passes on the result that it is given. A file beside it makes ADD wait, and another makes DEL fail.
const gatePlugin = `#!/bin/sh
case $CNI_COMMAND in
ADD)
	if rm "$0.hold" 2>/dev/null; then echo $$ > "$0.pid"; exec sleep 600; fi
	sed 's/.*"prevResult"://; s/,"type":"gate"}$//' ;;
DEL) ! test -e "$0.broken" ;;
esac
`

func TestANetworkIsUndoneThoughItsAgentDiesOrAPluginBreaks(t *testing.T) {
	t.Parallel()
	harness.Isolated(t, func(t *testing.T) {
		harness.DroverOnly(t)
		a := networkAgent(t, "", map[string]string{"gate": gatePlugin, "gate.hold": "", "gated.conflist": `{"cniVersion": "0.4.0", "name": "gated", "plugins": [
			{"type": "ptp", "ipMasq": true, "ipam": {"type": "host-local", "subnet": "10.9.0.0/24", "dataDir": "/run/cni"}},
			{"type": "firewall"}, {"type": "portmap", "capabilities": {"portMappings": true}}, {"type": "gate"}]}`})
		gate := filepath.Join(a.Dir, "cni", "gate")
		must.NoError(t, os.Chmod(gate, 0o755))
		a.Register(mappedService(a, "web", "cni/gated"))
		harness.Eventually(t, "the last plugin is reached", func() error {
			_, err := os.Stat(gate + ".pid")
			return err
		})
		a.Kill()
		must.StrContains(t, networkTraces(t), "10.9.0.2")
		a.Start()
		alloc := a.WaitForAllocs("web", api.AllocClientStatusRunning, 1)[0]
		awaitPage(t, mappedURL(alloc, "127.0.0.1"))
		must.StrNotContains(t, networkTraces(t), "10.9.0.2")

		a.WriteFile("cni/gate.broken", "")
		a.Run("job", "stop", "-detach", "web")
		harness.WaitForText(t, `removing the allocation's network: plugin type=\"gate\" failed`, a.Log)
		awaitNoNetworks(t)
		must.NoError(t, os.Remove(gate+".broken"))
		harness.Eventually(t, "the plugin is asked again", func() error {
			if records, _ := filepath.Glob(filepath.Join(a.DataDir(), "client", "networks", "*")); len(records) > 0 {
				return fmt.Errorf("%v is left", records)
			}
			return nil
		})
	})
}
