variable "release" {
  default = "1"
}

job "web" {
  meta {
    owner = "ops"
  }

  constraint {
    attribute = "${attr.kernel.name}"
    value     = "linux"
  }

  update {
    canary           = 1
    min_healthy_time = "100ms"
    health_check     = "task_states"
  }

  group "front" {
    network {
      port "http" {}
    }

    scaling {
      min = 1
      max = 3
    }

    service {
      name     = "front"
      provider = "nomad"
      port     = "http"
      tags     = ["public"]

      check {
        name     = "open"
        type     = "tcp"
        interval = "1s"
        timeout  = "1s"
      }
    }

    task "app" {
      driver = "raw_exec"

      config {
        command = "/bin/sh"
        args    = ["-c", "echo out; echo err >&2; exec sleep 3600"]
      }

      env {
        RELEASE = var.release
      }

      template {
        destination = "local/greeting"
        data        = "hello from {{ env \"NOMAD_JOB_NAME\" }}\n"
      }

      action "greet" {
        command = "/bin/echo"
        args    = ["hello"]
      }

      resources {
        cpu    = 50
        memory = 64
      }
    }
  }
}
