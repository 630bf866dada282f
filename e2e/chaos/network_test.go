package chaos

import (
	"fmt"
	"os/exec"
)

// The suite reaches every machine over the bridge, whatever partitions there are between them.
const bridgeAddress = "10.77.0.1"

func serverAddress(i int) string { return fmt.Sprint("10.77.0.", 11+i) }
func clientAddress(i int) string { return fmt.Sprint("10.77.0.", 21+i) }

func (w *world) command(name string, args ...string) {
	if out, err := exec.Command(name, args...).CombinedOutput(); err != nil {
		w.rig(fmt.Errorf("%s %q: %w: %s", name, args, err, out))
	}
}

func (w *world) layBridge() {
	w.command("ip", "link", "add", "name", "lan", "up", "type", "bridge")
	w.command("ip", "address", "add", bridgeAddress+"/24", "dev", "lan")
}

// plugIn makes the machine's network namespace, whose only way out is the bridge.
func (m *machine) plugIn() {
	m.w.command("ip", "netns", "add", m.name)
	m.w.command("ip", "link", "add", "name", m.name, "master", "lan", "up", "type", "veth", "peer", "name", "eth0", "netns", m.name)
	m.ip("address", "add", m.address+"/24", "dev", "eth0")
	m.ip("link", "set", "eth0", "up")
	m.ip("link", "set", "lo", "up")
}

func (m *machine) ip(args ...string) { m.w.command("ip", append([]string{"-n", m.name}, args...)...) }

// mute loses all that the machine sends to some others, and tells neither side: its frames go to a card that nobody has.
func (m *machine) mute(to ...*machine) (heal func()) {
	for _, other := range to {
		m.ip("neighbour", "replace", other.address, "lladdr", "02:00:00:00:00:00", "dev", "eth0", "nud", "permanent")
	}
	return func() {
		for _, other := range to {
			m.ip("neighbour", "flush", "to", other.address, "dev", "eth0", "nud", "all")
		}
	}
}

// sever is mute in both directions.
func (m *machine) sever(from ...*machine) (heal func()) {
	heals := []func(){m.mute(from...)}
	for _, other := range from {
		heals = append(heals, other.mute(m))
	}
	return func() {
		for _, heal := range heals {
			heal()
		}
	}
}
