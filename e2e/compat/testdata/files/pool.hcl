node_pool "edge" {
  description = "At the edge"

  meta {
    zone = "a"
  }
}
