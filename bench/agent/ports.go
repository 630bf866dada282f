package agent

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"syscall"
)

// Ports come in blocks of four, below the range from which the kernel chooses:
// there, thousands of nodes that redial could take the port of a server that restarts.
const (
	firstPort = 17000
	blocks    = 500
)

// ports is a block. Listening on its first port reserves it against other benchmarks.
type ports struct {
	guard           net.Listener
	http, rpc, serf int
}

func loopback(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }

func reservePorts() (*ports, error) {
	for _, block := range rand.Perm(blocks) {
		first := firstPort + 4*block
		guard, err := net.Listen("tcp", loopback(first))
		if err != nil {
			continue
		}
		if p := (&ports{guard: guard, http: first + 1, rpc: first + 2, serf: first + 3}); free(p.http) && free(p.rpc) && free(p.serf) {
			return p, nil
		}
		guard.Close()
	}
	return nil, errors.New("no free ports on loopback")
}

// free binds without listening: a child forked meanwhile holds the socket until it executes, and a listener would keep the agent out.
func free(port int) bool {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return false
	}
	defer syscall.Close(fd)
	syscall.CloseOnExec(fd)
	return syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1) == nil &&
		syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port}) == nil
}
