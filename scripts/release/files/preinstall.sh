#!/bin/sh
set -eu

. ./datadir.sh

refuse_nomads_data /etc/nomad.d
