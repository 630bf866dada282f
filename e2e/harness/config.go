package harness

import (
	"fmt"
	"runtime"
	"strings"
)

// baseConfig keeps an agent on loopback, and from contacting anything of its own accord.
const baseConfig = `
name                 = %q
bind_addr            = "127.0.0.1"
log_level            = "debug"
disable_update_check = true

ports {
  http = %d
  rpc  = %d
  serf = %d
}
advertise {
  http = "127.0.0.1"
  rpc  = "127.0.0.1"
  serf = "127.0.0.1"
}
consul {
  auto_advertise   = false
  server_auto_join = false
  client_auto_join = false
}
plugin "raw_exec" {
  config {
    enabled = true
  }
}
client {
  enabled           = %t
  servers           = [%s]
  network_interface = %q
  cpu_total_compute = 8000
  min_dynamic_port  = %d
  max_dynamic_port  = %d
  options = {
    "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean,consul,vault"
    "driver.allowlist"     = "raw_exec,exec"
  }
}
`

func (a *Agent) config() string {
	var quoted []string
	for _, address := range a.Join {
		quoted = append(quoted, fmt.Sprintf("%q", address))
	}
	servers, peers := strings.Join(quoted, ", "), ""
	if a.Server {
		servers, peers = peers, servers
	}
	text := fmt.Sprintf(baseConfig, a.Name, a.ports.port(1), a.ports.port(2), a.ports.port(3),
		a.Client || a.dev(), servers, loopbackInterface(), a.ports.firstDynamic(), a.ports.firstDynamic()+dynamicPorts-1)
	if !a.dev() {
		text += fmt.Sprintf("data_dir = %q\n", a.DataDir())
	}
	if a.Server {
		text += fmt.Sprintf("server {\n  enabled = true\n  bootstrap_expect = %d\n", max(a.Expect, 1))
		if peers != "" {
			text += fmt.Sprintf("  server_join {\n    retry_join = [%s]\n    retry_interval = \"200ms\"\n  }\n", peers)
		}
		text += "}\n"
	}
	return text + a.tlsConfig()
}

func loopbackInterface() string {
	if runtime.GOOS == "darwin" {
		return "lo0"
	}
	return "lo"
}
