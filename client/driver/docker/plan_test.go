package docker

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/client/driver"
)

// object reads the members of a JSON object.
func object(t *testing.T, members string) (block map[string]any) {
	must.NoError(t, json.Unmarshal([]byte("{"+members+"}"), &block))
	return block
}

func writeFile(t *testing.T, text string, mode fs.FileMode) string {
	path := filepath.Join(t.TempDir(), "file")
	must.NoError(t, os.WriteFile(path, []byte(text), mode))
	return path
}

func aSpec(t *testing.T, members string) driver.Spec {
	top, err := filepath.EvalSymlinks(t.TempDir())
	must.NoError(t, err)
	spec := driver.Spec{
		Dir: allocdir.New(top, "id").Task("t"), Config: object(t, `"image": "app:1", `+members),
		Resources: driver.Resources{CPUMHz: 500, MemoryMB: 1}, Owner: driver.Owner{JobName: "job", Task: "t"},
		Network: driver.Network{Ports: []driver.Port{{Label: "web", HostIP: "127.0.0.1", Value: 2000, To: 80}, {Label: "other", Value: 2001}}},
	}
	must.NoError(t, os.MkdirAll(spec.Dir.Local(), 0o755))
	return spec
}

func TestWhatTheEngineIsAskedFor(t *testing.T) {
	agent := DefaultConfig()
	agent.AllowVolumes, agent.AllowPrivileged, agent.ExtraLabels, agent.TotalMHz, agent.Cores = true, true, []string{"job*"}, 4000, 2
	profile := writeFile(t, "{\n}", 0o600)
	for members, want := range map[string]string{
		`"image": "https://a.test/app"`:                    `"Image":"a.test/app:latest"`,
		`"command": "a", "args": [1]`:                      `"Cmd":["a","1"]`,
		`"entrypoint": ["e"]`:                              `"Entrypoint":["e"]`,
		`"interactive": true`:                              `"OpenStdin":true`,
		`"healthchecks": [{"disable": true}]`:              `"Healthcheck":{"Test":["NONE"]}`,
		`"labels": [{"a.b": "c"}]`:                         `{"a.b":"c","com.hashicorp.nomad.alloc_id":"id","com.hashicorp.nomad.job_name":"job"}`,
		`"logging": {"driver": "x", "config": [{"a": 1}]}`: `"LogConfig":{"Type":"x","Config":{"a":"1"}}`,
		`"ports": ["web"]`:                                 `"PortBindings":{"80/tcp":[{"HostIp":"127.0.0.1","HostPort":"2000"}],"80/udp"`,
		`"ports": ["web"], "network_mode": "host"`:         `"NetworkMode":"host","PortBindings":null`,
		`"dns_search_domains": ["a.test"]`:                 `"DnsSearch":["a.test"]`,
		`"ipv4_address": "192.0.2.1"`:                      `"IPv4Address":"192.0.2.1"`,
		`"privileged": true`:                               `"Privileged":true`,
		`"cap_add": ["Chown"]`:                             `"CapAdd":["chown"],"CapDrop":["net_raw"]`,
		`"security_opt": ["seccomp=` + profile + `"]`:      `"SecurityOpt":["seccomp={}"]`,
		`"runtime": "nvidia"`:                              `"Runtime":"nvidia"`,
		`"ipc_mode": "host"`:                               `"IpcMode":"host"`,
		`"pid_mode": "host"`:                               `"PidMode":"host"`,
		`"userns_mode": "host", "shm_size": 9`:             `"UsernsMode":"host","ShmSize":9`,
		`"cpu_hard_limit": true`:                           `"CpuPeriod":100000,"CpuQuota":25000`,
		`"memory_hard_limit": 2`:                           `"MemoryReservation":1048576,"MemorySwap":2097152`,
		`"ulimit": [{"nproc": 5}]`:                         `"Hard":5,"Soft":5`,
		`"volumes": ["/a:/b:ro", "local/c:/d"]`:            `"Binds":["/a:/b:ro","TASK/local/c:/d"]`,
		`"volumes": ["v:/d"], "volume_driver": "local"`:    `"Binds":["v:/d"]`,

		`"mounts": [{"type": "bind", "source": "local", "target": "/l", "readonly": true}]`:           `"Source":"TASK/local","Target":"/l","ReadOnly":true`,
		`"mount": {"target": "/v", "volume_options": [{"driver_config": [{"options": [{"a": 1}]}]}]}`: `"DriverConfig":{"Options":{"a":"1"}}`,
	} {
		spec := aSpec(t, members)
		p, err := planTask(agent, spec)
		must.NoError(t, err, must.Sprint(members))
		request, err := json.Marshal([]any{p.config, p.host, p.endpoint})
		must.NoError(t, err)
		must.StrContains(t, strings.ReplaceAll(string(request), spec.Dir.Path(), "TASK"), want)
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	agent := DefaultConfig()
	agent.PidsLimit = 10
	outside := t.TempDir()
	for members, want := range map[string]string{
		`"image": ""`:                                  `"image" is required`,
		`"image": "a b"`:                               `"a b" is not the name of an image`,
		`"image_pull_timeout": "5"`:                    "image_pull_timeout",
		`"mount": [{"sorce": "a"}]`:                    `"sorce"`,
		`"mount": [{"type": "x", "target": "/t"}]`:     `not "x"`,
		`"volumes": ["/only"]`:                         `"/only" is not`,
		`"ports": ["nope"]`:                            `port "nope" not found`,
		`"port_map": {"web": 80}`:                      "use ports",
		`"port_map": {"web": 70000}`:                   "70000",
		`"dns_servers": ["a.test"]`:                    `"a.test" is not an IP address`,
		`"ulimit": {"nofile": "many"}`:                 `"many"`,
		`"pids_limit": 11`:                             "allows 10",
		`"privileged": true`:                           "allow_privileged",
		`"runtime": "other"`:                           "allow_runtimes",
		`"cap_add": ["NET_RAW", "chown", "sys_admin"]`: "capabilities: net_raw, sys_admin",
		`"cap_add": ["ALL"]`:                           "capabilities: all",
		`"volumes": ["` + outside + `:/h"]`:            "volumes are not enabled",
		`"volumes": ["../../id2:/h"]`:                  "volumes are not enabled",
		`"volumes": ["local/link/new:/h"]`:             "volumes are not enabled",
		`"volumes": ["v:/h"], "volume_driver": "x"`:    "volumes are not enabled",
		`"mount": [{"target": "/v"}]`:                  "volumes are not enabled",

		`"mounts": [{"type": "bind", "source": "local/link", "target": "/h"}]`: "volumes are not enabled",
	} {
		spec := aSpec(t, members)
		must.NoError(t, os.Symlink(outside, filepath.Join(spec.Dir.Local(), "link")))
		_, err := planTask(agent, spec)
		must.ErrorContains(t, err, want, must.Sprint(members))
		must.False(t, driver.IsRecoverable(err))
	}
}

func TestOddTaskNamesGetContainersOfTheirOwn(t *testing.T) {
	names := map[string]bool{}
	for _, task := range []string{"a_b", "a b", "a:b", "_a_b", "é"} {
		name := containerName(allocdir.New("/", "id").Task(task))
		must.Eq(t, "", strings.Trim(name, "0123456789abcdefi_-"))
		must.StrNotHasPrefix(t, "_", name)
		names[name] = true
	}
	must.MapLen(t, 5, names)
	must.MapContainsKey(t, names, "a_b-id")
}

// The manual's security page warns of these.
func TestWhatNeedsNoConsent(t *testing.T) {
	device := writeFile(t, "", 0o600)
	p, err := planTask(DefaultConfig(), aSpec(t,
		`"pid_mode": "host", "ipc_mode": "host", "security_opt": ["apparmor=unconfined"], "devices": [{"host_path": "`+device+`"}]`))
	must.NoError(t, err)
	must.True(t, p.host.PidMode.IsHost() && p.host.IpcMode.IsHost())
	must.Eq(t, []string{"apparmor=unconfined"}, p.host.SecurityOpt)
	must.Eq(t, device, p.host.Devices[0].PathOnHost)
}
