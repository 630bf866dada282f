#!/bin/sh
# Installs Drover from a channel. It needs curl, gpgv, unzip, and sha256sum or shasum.
set -eu

usage() {
  cat <<'USAGE'
Usage: install.sh --url URL --key FILE [options]
       install.sh --rollback [--bin FILE]

  --url URL       Where the channel is served
  --key FILE      The channel's public key, as from gpg --export
  --channel NAME  stable (the default) or candidate
  --version V     That release, in place of the channel's newest
  --bin FILE      The binary to replace (/usr/bin/nomad)
  --config PATH   The agent's configuration (/etc/nomad.d)
  --rollback      Swap the binary with the one that it replaced
USAGE
}

fail() {
  echo "install.sh: $*" >&2
  exit 1
}

. ./datadir.sh

read_options() {
  url='' key='' channel=stable version='' bin=/usr/bin/nomad config=/etc/nomad.d action=install_release
  while [ $# -gt 0 ]; do
    case $1 in
      --rollback) action=roll_back && shift && continue ;;
      -h | --help) usage && exit 0 ;;
      --url) url=${2:-} ;;
      --key) key=${2:-} ;;
      --channel) channel=${2:-} ;;
      --version) version=${2:-} ;;
      --bin) bin=${2:-} ;;
      --config) config=${2:-} ;;
      *) usage >&2 && fail "unknown option $1" ;;
    esac
    [ -n "${2:-}" ] || fail "$1 needs a value"
    shift 2
  done
  [ ! -d "$bin" ] || fail "--bin names a file, and $bin is a directory"
}

fetch() {
  curl --fail --silent --show-error --location --connect-timeout 20 --speed-time 60 --speed-limit 1 --max-filesize 500000000 \
    --output "$work/${1##*/}" --url "${url%/}/$1" || fail "cannot download $1"
}

# check NAME SUM
check() {
  actual=$(if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi <"$work/$1")
  [ "${actual%% *}" = "$2" ] || fail "$1 is not what the channel signed: its checksum differs"
}

# choose sets version and sums from the signed index, which lists the newest first.
choose() {
  fetch index
  cp "$key" "$work/key.gpg"
  gpgv --quiet --keyring "$work/key.gpg" --output "$work/releases" "$work/index" 2>"$work/gpgv" ||
    fail "the index has no good signature by $key: $(cat "$work/gpgv")"
  {
    read -r header && [ "$header" = "drover-index 1" ] || fail "this script cannot read the channel's index"
    while read -r listed standing sums; do
      if [ "$listed" = "$version" ]; then
        [ "$standing" != withdrawn ] || fail "$version has been withdrawn"
        return
      elif [ -z "$version" ] && { [ "$standing" = stable ] || [ "$standing" = "$channel" ]; }; then
        version=$listed
        return
      fi
    done
  } <"$work/releases"
  fail "the channel has no ${version:-$channel} release"
}

platform() {
  case $(uname -m) in
    x86_64 | amd64) arch=amd64 ;;
    aarch64 | arm64) arch=arm64 ;;
    *) fail "there is no release for $(uname -m)" ;;
  esac
  echo "$(uname -s | tr '[:upper:]' '[:lower:]')_$arch"
}

# swap puts $work/nomad in place with one rename, and keeps what was there.
swap() {
  [ ! -e "$bin" ] || cp -p "$bin" "$work/previous"
  sync
  mv -f "$work/nomad" "$bin"
  [ ! -e "$work/previous" ] || mv -f "$work/previous" "$bin.previous"
  echo "$bin is now $("$bin" version | head -n 1). Restart the agent to use it."
}

# make_work makes a directory on the binary's file system, so that a move from it is a rename.
make_work() {
  work=$(mktemp -d "$(cd "$(dirname "$bin")" && pwd)/.drover.XXXXXX") || fail "cannot write beside $bin"
  trap 'rm -rf "$work"' EXIT
  trap 'exit 1' HUP INT TERM
}

install_release() {
  [ -n "$url" ] && [ -n "$key" ] || fail "--url and --key are needed"
  [ -r "$key" ] || fail "cannot read the key $key"
  [ "$channel" = stable ] || [ "$channel" = candidate ] || fail "--channel is stable or candidate, not $channel"
  for program in curl gpgv unzip; do
    command -v $program >/dev/null || fail "$program is not installed"
  done
  refuse_nomads_data "$config"
  make_work
  choose
  archive=nomad_${version}_$(platform).zip
  fetch "releases/$version/SHA256SUMS"
  check SHA256SUMS "$sums"
  sum=$(awk -v name="$archive" '$2 == name { print $1 }' "$work/SHA256SUMS")
  [ -n "$sum" ] || fail "release $version has no $archive"
  fetch "releases/$version/$archive"
  check "$archive" "$sum"
  unzip -q "$work/$archive" nomad -d "$work"
  chmod 755 "$work/nomad"
  "$work/nomad" version >/dev/null || fail "release $version does not run on this machine"
  if cmp -s "$work/nomad" "$bin"; then
    echo "$bin is already release $version."
  else
    swap
  fi
}

roll_back() {
  [ -e "$bin.previous" ] || fail "there is no $bin.previous to go back to"
  make_work
  cp -p "$bin.previous" "$work/nomad"
  swap
}

# Nothing is done before these braces close, so a script that was cut short does nothing.
{
  read_options "$@"
  "$action"
}
