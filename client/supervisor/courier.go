package supervisor

import (
	"net"
	"os"
	"syscall"
)

// courier carries open files along with the first bytes on a connection.
type courier struct {
	conn  *net.UnixConn
	files []*os.File // to be sent, or received so far
}

func (c *courier) Write(data []byte) (int, error) {
	var fds []int
	for _, file := range c.files {
		fds = append(fds, int(file.Fd())) // which also makes it block, as programs expect
	}
	c.files = nil
	n, _, err := c.conn.WriteMsgUnix(data, syscall.UnixRights(fds...), nil)
	if err != nil || n == len(data) {
		return n, err
	}
	rest, err := c.conn.Write(data[n:])
	return n + rest, err
}

func (c *courier) Read(data []byte) (int, error) {
	const maxFiles, fdBytes = 3, 4
	control := make([]byte, syscall.CmsgSpace(maxFiles*fdBytes))
	n, controlBytes, _, _, err := c.conn.ReadMsgUnix(data, control)
	messages, _ := syscall.ParseSocketControlMessage(control[:controlBytes])
	for _, message := range messages {
		fds, _ := syscall.ParseUnixRights(&message)
		for _, fd := range fds {
			c.files = append(c.files, os.NewFile(uintptr(fd), "stdio"))
		}
	}
	return max(n, 0), err
}
