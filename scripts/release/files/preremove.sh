#!/bin/sh
set -eu

# dpkg says "remove" and rpm says 0, unless this is an upgrade.
case ${1:-} in
  remove | 0) [ ! -d /run/systemd/system ] || systemctl disable --now nomad.service ;;
esac
