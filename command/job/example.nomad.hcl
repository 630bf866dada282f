# A first job: Redis in a container. It needs a node with Docker.
#
#   nomad job run example.nomad.hcl    starts it, or applies your changes
#   nomad job status example           shows its allocations
#   nomad alloc logs -job example      prints its output
#   nomad job plan example.nomad.hcl   previews a change
#   nomad job stop example             stops it
job "example" {
  # Where it may run. A name may hold wildcards.
  datacenters = ["*"]

  # A service is kept running. A "batch" job runs until it has succeeded,
  # and a "system" job runs on every node.
  type = "service"

  # Only nodes that meet every constraint are used.
  # constraint {
  #   attribute = "${attr.kernel.name}"
  #   value     = "linux"
  # }

  # How a new version replaces the old one.
  update {
    # So many allocations change at a time.
    max_parallel = 1

    # Each must become healthy within the deadline, and stay so for the minimum.
    min_healthy_time = "10s"
    healthy_deadline = "3m"

    # The deployment fails if none becomes healthy for this long.
    progress_deadline = "10m"

    # Whether a failed deployment goes back to the last stable version.
    auto_revert = false

    # Canaries run beside the old version until you promote them.
    canary = 0
  }

  # How allocations leave a node that is drained.
  migrate {
    max_parallel     = 1
    health_check     = "checks"
    min_healthy_time = "10s"
    healthy_deadline = "5m"
  }

  # The tasks of a group run together on one node.
  group "cache" {
    # Each instance of the group is an allocation.
    count = 1

    # A free port of the node leads to port 6379 of the container.
    network {
      port "db" {
        to = 6379
      }
    }

    # `nomad service info redis-cache` shows where it runs.
    # With the provider "consul", it is registered in Consul instead.
    service {
      name     = "redis-cache"
      tags     = ["global", "cache"]
      port     = "db"
      provider = "nomad"

      # An update waits for the checks to pass.
      # check {
      #   type     = "tcp"
      #   interval = "10s"
      #   timeout  = "2s"
      # }
    }

    # A task that ends is started again on its node, so many times in each
    # interval. After that it fails, and the scheduler replaces the allocation.
    restart {
      attempts = 2
      interval = "30m"
      delay    = "15s"
      mode     = "fail"
    }

    # Room for the tasks' files and logs, in MiB.
    ephemeral_disk {
      size = 300
    }

    task "redis" {
      # Other drivers are "exec", "java" and "raw_exec".
      driver = "docker"

      # Each driver has settings of its own.
      config {
        image = "redis:7"
        ports = ["db"]

        # If the node's credentials for the registry fail, pull without them.
        auth_soft_fail = true
      }

      # Gives the task a token that proves who it is, as NOMAD_TOKEN and as a file.
      identity {
        env  = true
        file = true
      }

      # A template writes a file for the task, and restarts it when that changes.
      # template {
      #   destination = "local/redis.conf"
      #   data        = "maxmemory {{ env \"NOMAD_MEMORY_LIMIT\" }}mb"
      # }

      # What the scheduler sets aside for the task, in MHz and MiB.
      resources {
        cpu    = 500
        memory = 256
      }
    }
  }
}
