enable_debug = true
log_file     = "agent-file.log"

acl {
  enabled = true
}

server {
  encrypt     = "MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY="
  oidc_issuer = "https://nomad.example"
}

client {
  min_dynamic_port = 20000
  max_dynamic_port = 32000
  memory_total_mb  = 4096
  node_class       = "small"

  # The host's disk is not the scenario's concern.
  gc_disk_usage_threshold  = 100
  gc_inode_usage_threshold = 100

  meta {
    rack = "r1"
  }
}

telemetry {
  prometheus_metrics         = true
  publish_allocation_metrics = true # or Nomad does not measure tasks
}

http_api_response_headers {
  X-Site = "test"
}
