namespace "default" {
  policy = "read"

  variables {
    path "app/*" {
      capabilities = ["read"]
    }
  }
}

node {
  policy = "read"
}
