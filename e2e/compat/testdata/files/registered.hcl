type      = "host"
name      = "adopted"
node_id   = "<node>"
host_path = "<dir>"

capability {
  access_mode     = "single-node-writer"
  attachment_mode = "file-system"
}
