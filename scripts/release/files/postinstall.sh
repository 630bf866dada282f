#!/bin/sh
set -eu

configured() {
  for file in /etc/nomad.d/*.hcl /etc/nomad.d/*.json; do
    [ ! -e "$file" ] || return 0
  done
  return 1
}

if ! configured; then
  mkdir -p /etc/nomad.d
  cp /usr/share/drover/nomad.hcl /etc/nomad.d/nomad.hcl
fi
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload
fi
