package chaos

import (
	"fmt"
	"path/filepath"
	"time"
)

const (
	nodeMemoryMB = 2500
	// heartbeatTTL is short, so that a fault of a few seconds takes a node down. A server may double it.
	heartbeatTTL = time.Second
)

// agentConfig keeps an agent from contacting anything of its own accord.
const agentConfig = `
name                 = %q
bind_addr            = %q
data_dir             = %q
log_level            = "debug"
enable_debug         = true
disable_update_check = true

consul {
  auto_advertise   = false
  server_auto_join = false
  client_auto_join = false
}
`

var serverList = fmt.Sprintf("[%q, %q, %q]", serverAddress(0), serverAddress(1), serverAddress(2))

// serverConfig compacts the log so often that a server which was away needs a snapshot.
var serverConfig = fmt.Sprintf(`
server {
  enabled                 = true
  bootstrap_expect        = 3
  min_heartbeat_ttl       = %q
  heartbeat_grace         = "3s"
  failover_heartbeat_ttl  = "6s"
  raft_snapshot_threshold = 128
  raft_snapshot_interval  = "3s"
  raft_trailing_logs      = 64

  server_join {
    retry_join     = %s
    retry_interval = "200ms"
  }
}
`, heartbeatTTL, serverList)

func clientConfig(runDir string) string {
	return fmt.Sprintf(`
client {
  enabled           = true
  servers           = %s
  network_interface = "eth0"
  cpu_total_compute = 8000
  memory_total_mb   = %d
  disk_total_mb     = 100000
  disk_free_mb      = 100000
  cgroup_parent     = %q
  options = {
    "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean,consul,vault"
    "driver.allowlist"     = "raw_exec,exec"
  }
}
plugin "raw_exec" {
  config {
    enabled = true
  }
}
`, serverList, nodeMemoryMB, cgroupParent(runDir))
}

// cgroupParent is the run's own, since no namespace hides the host's cgroups.
func cgroupParent(runDir string) string { return "drover-" + filepath.Base(runDir) + ".slice" }
