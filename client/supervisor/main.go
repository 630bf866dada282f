package supervisor

import (
	"fmt"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strconv"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/sys/unix"
)

// Command is the first argument that makes the binary a supervisor.
const Command = "internal-supervisor"

// Main is the supervisor process; args follow Command. It returns the exit
// code once it has neither a running task nor an agent.
func Main(args []string) int {
	listener, err := inheritedListener()
	if err != nil || len(args) != 1 {
		fmt.Fprintf(os.Stderr, "%s is started by the agent, not by hand\n", Command)
		return 1
	}
	defer listener.Close()
	prepareProcess()

	logger := hclog.New(&hclog.LoggerOptions{Name: "supervisor"})
	runs, err := loadTable(filepath.Join(args[0], runsName), logger)
	if err != nil {
		logger.Error("cannot read the records of tasks", "error", err)
		return 1
	}
	serve(listener, runs)
	return 0
}

func inheritedListener() (net.Listener, error) {
	if _, err := unix.Getsockname(listenerFD); err != nil {
		return nil, err
	}
	file := os.NewFile(listenerFD, socketName)
	defer file.Close()
	return net.FileListener(file)
}

// prepareProcess makes this process a clean and small parent for tasks.
func prepareProcess() {
	// Catching every signal has two uses. One meant for the agent cannot end the
	// supervisor; and tasks start with default dispositions, since exec resets a
	// caught signal but keeps an ignored one, as under nohup.
	signal.Notify(make(chan os.Signal, 1))

	unix.CloseOnExec(lockFD)
	closeInherited()
	becomeSupervisor()

	runtime.GOMAXPROCS(min(runtime.GOMAXPROCS(0), 4))
	debug.SetGCPercent(50)
}

// closeInherited drops the descriptors that leaked in from whatever started the
// agent. They are the ones that would survive another exec.
func closeInherited() {
	entries, _ := os.ReadDir("/dev/fd")
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); fd > unix.Stderr && err == nil && flags&unix.FD_CLOEXEC == 0 {
			unix.Close(fd)
		}
	}
}
