package harness

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
	"testing"
)

// Ports are handed out in blocks, below the ranges from which the kernel and
// the scheduler choose. Listening on a block's first port reserves it, against
// other test processes too, and through restarts of the agent that uses it.
const (
	blocks       = 600
	firstPort    = 10000
	blockSize    = 4
	firstDynamic = 20000
	dynamicPorts = 20 // for the tasks of each block's agent
)

// forking is held for reading while the harness starts a process.
var forking sync.RWMutex

type portBlock int

func (b portBlock) port(i int) int    { return firstPort + int(b)*blockSize + i }
func (b portBlock) firstDynamic() int { return firstDynamic + int(b)*dynamicPorts }

func loopback(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }

// FreePort returns a port that is the test's until it ends.
func FreePort(t testing.TB) int { return reservePorts(t).port(1) }

func reservePorts(t testing.TB) portBlock {
	t.Helper()
	for _, n := range rand.Perm(blocks) {
		block := portBlock(n)
		if guard, err := net.Listen("tcp", loopback(block.port(0))); err == nil {
			t.Cleanup(func() { guard.Close() })
			if block.free() {
				return block
			}
		}
	}
	t.Fatal("no free ports")
	return 0
}

func (b portBlock) free() bool {
	// A child forked meanwhile would hold the listener until it executes.
	forking.Lock()
	defer forking.Unlock()
	for i := 1; i < blockSize; i++ {
		listener, err := net.Listen("tcp", loopback(b.port(i)))
		if err != nil {
			return false
		}
		listener.Close()
	}
	return true
}
