# A first job. It needs only a shell, and an agent with the raw_exec driver on,
# such as the one that `nomad agent -dev` starts.
#
#   nomad job run hello.nomad.hcl      starts it, or applies your changes
#   nomad job status hello             shows its allocations
#   nomad alloc logs -job hello        prints its output
#   nomad job plan hello.nomad.hcl     previews a change
#   nomad job stop hello               stops it
job "hello" {
  # A service is kept running. A "batch" job runs until it has succeeded.
  type = "service"

  # The tasks of a group run together on one node.
  group "greeter" {
    # Each instance of the group is an allocation.
    count = 1

    # An update goes on once the new allocation has run for this long.
    update {
      min_healthy_time = "1s"
    }

    task "hello" {
      # raw_exec starts a program on the node, without isolation.
      driver = "raw_exec"

      config {
        command = "/bin/sh"
        args    = ["-c", "while true; do echo \"$GREETING from $NOMAD_ALLOC_NAME\"; sleep 5; done"]
      }

      # Asks the task to stop. A shell would put off the default, SIGINT, until its sleep ends.
      kill_signal = "SIGTERM"

      env {
        GREETING = "Hello"
      }

      # What the scheduler sets aside for the task, in MHz and MiB.
      resources {
        cpu    = 50
        memory = 32
      }
    }
  }
}
