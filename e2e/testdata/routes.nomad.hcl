# A job with much in it, so that much of the wire's types is seen to cross.
variable "version" { default = "1" }

job "web" {
  priority = 60
  meta { owner = "us" }
  ui {
    description = "A job"
    link {
      label = "Home"
      url   = "https://example.invalid"
    }
  }
  constraint { distinct_hosts = true }
  affinity {
    attribute = "${node.datacenter}"
    value     = "dc1"
  }
  spread { attribute = "${node.datacenter}" }

  group "group" {
    count = 2
    update {
      health_check = "manual"
      max_parallel = 2
    }
    disconnect { lost_after = "1h" }
    ephemeral_disk { size = 110 }
    scaling {
      min = 1
      max = 5
      policy { cooldown = "1m" }
    }
    network {
      port "http" {}
    }
    service {
      name     = "web"
      provider = "nomad"
      port     = "http"
      tags     = ["blue"]
      check {
        name     = "pulse"
        type     = "tcp"
        interval = "1s"
        timeout  = "1s"
      }
    }

    task "task" {
      driver = "raw_exec"
      config {
        command = "/bin/sh"
        args    = ["-c", "trap 'echo signalled' USR1; echo started; while :; do sleep 0.2; done"]
      }
      env { VERSION = var.version }
      resources {
        cpu    = 20
        memory = 64
      }
      identity {
        name = "extra"
        aud  = ["example"]
        ttl  = "1h"
      }
      template {
        destination = "local/word"
        data        = "rendered"
      }
      action "greet" {
        command = "/bin/echo"
        args    = ["hello"]
      }
    }
  }
}
