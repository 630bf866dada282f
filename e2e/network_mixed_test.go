package e2e

import (
	"fmt"
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
	"github.com/drover-sched/drover/internal/testhost"
)

const mixedGroup = `job "mixed" {
  group "group" {
    network {
      mode     = "bridge"
      hostname = "box-${NOMAD_ALLOC_INDEX}"
      port "http" { to = 8080 }
      dns {
        servers  = ["${attr.unique.network.ip-address}"]
        searches = ["corp.invalid"]
        options  = ["ndots:1"]
      }
    }
    task "back" {
      driver = "docker"
      config {
        image   = "` + testhost.BusyboxImage + `"
        command = "/bin/sh"
        args    = ["-c", "{ hostname; grep box /etc/hosts; cat /etc/resolv.conf; } > /local/index.html; exec httpd -f -p 127.0.0.1:9000 -h /local"]
      }
      kill_timeout = "10ms"
    }
    task "front" {
      driver = "exec"
      config {
        command = "/busybox"
        args = ["sh", "-c", <<-END
          until /busybox wget -Y off -qO /local/index.html http://127.0.0.1:9000; do /busybox sleep .1; done
          { /busybox hostname; /busybox grep box /etc/hosts; /busybox cat /etc/resolv.conf; } >> /local/index.html
          exec /busybox httpd -f -p $NOMAD_PORT_http -h /local
          END
        ]
      }
      kill_timeout = "10ms"
    }
  }
}`

func TestDockerAndExecTasksShareANetwork(t *testing.T) {
	t.Parallel()
	harness.Isolated(t, func(t *testing.T) {
		harness.DroverOnly(t)
		engine := testhost.StartEngine(t)
		a := networkAgent(t, engine.PluginConfig("")+fmt.Sprintf(`client {
			chroot_env { %q = "/busybox" }
		}`, testhost.Program(t, "busybox")), nil)
		a.Run("job", "run", "-detach", a.WriteFile("mixed.hcl", mixedGroup))
		alloc := a.WaitForAllocs("mixed", api.AllocClientStatusRunning, 1)[0]
		awaitBothAt := func(address string) {
			t.Helper()
			view := "box-0\n" + address + " box-0\nnameserver 127.0.0.1\nsearch corp.invalid\noptions ndots:1\n"
			harness.WaitForText(t, view+view, func() string { return awaitPage(t, mappedURL(alloc, "127.0.0.1")) })
		}
		awaitBothAt("172.26.64.2")

		t.Log("without its pause container the network is made anew, and the other task follows")
		a.Kill()
		a.Start()
		engine.Docker("kill", "nomad_init_"+alloc.ID)
		harness.Eventually(t, "the container is restarted", func() error { return a.API.Allocations().Restart(alloc, "back", nil) })
		awaitBothAt("172.26.64.3")
		must.StrNotContains(t, networkTraces(t), "172.26.64.2")

		a.Run("job", "stop", "-detach", "mixed")
		awaitNoNetworks(t)
		harness.WaitForText(t, "[]", func() string { return fmt.Sprint(engine.Containers()) })
	})
}
