// Release builds Drover's releases, and keeps a channel: a directory of them
// that any web server can serve. It is a module of its own, so that what it
// needs stays out of the binary's. docs/releasing.md is its manual.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
)

const usage = "usage, at the top of the checkout: release release|publish|promote|withdraw [options]"

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) == 0 {
		return errors.New(usage)
	}
	flags := flag.NewFlagSet(args[0], flag.ExitOnError)
	name := flags.String("version", "", "the release, such as 0.1.0")
	dist := flags.String("dist", "", "the directory of built releases")
	platforms := flags.String("platforms", "", "os/arch pairs, separated by spaces")
	keyPath := flags.String("key", "", "the OpenPGP secret key; RELEASE_KEY_PASSPHRASE unlocks it")
	root := flags.String("channel-dir", "", "the directory to serve")
	track := flags.String("channel", "", "stable or candidate")
	if err := flags.Parse(args[1:]); err != nil {
		return err
	}
	v, err := parseVersion(*name)
	if err != nil {
		return err
	}
	key, err := readKey(*keyPath, os.Getenv("RELEASE_KEY_PASSPHRASE"))
	if err != nil {
		return err
	}
	served := channel{root: *root, key: key}
	switch args[0] {
	case "release":
		return build(*dist, v, strings.Fields(*platforms), key)
	case "publish":
		return served.publish(*dist, v, standing(*track))
	case "promote":
		return served.move(v, stable)
	case "withdraw":
		return served.move(v, withdrawn)
	}
	return errors.New(usage)
}
