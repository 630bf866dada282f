package chaos

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// process is an entry of /proc, which shows only the suite's own namespace.
type process struct {
	pid          int
	name         string
	state        string
	leadsSession bool
}

func procFile(pid int, name string) string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name)) // one that has ended shows nothing
	return string(text)
}

func inspect(pid int) (process, bool) {
	stat := procFile(pid, "stat")
	open, end := strings.Index(stat, "("), strings.LastIndex(stat, ")")
	if open < 0 || end < open {
		return process{}, false
	}
	fields := strings.Fields(stat[end+1:])
	return process{pid: pid, name: stat[open+1 : end], state: fields[0], leadsSession: fields[3] == strconv.Itoa(pid)}, true
}

func processes() (all []process) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, ok := inspect(pid); ok {
				all = append(all, p)
			}
		}
	}
	return all
}

func (p process) commandLine() string {
	return strings.ReplaceAll(procFile(p.pid, "cmdline"), "\x00", " ")
}

// signal may come too late, which does no harm.
func (p process) signal(signal syscall.Signal) { _ = syscall.Kill(p.pid, signal) }

// task is the main process of an allocation's one task.
type task struct {
	process
	job, version, alloc, machine string
}

func (t task) String() string {
	return fmt.Sprintf("process %d of %s %.8s on %s", t.pid, t.job, t.alloc, t.machine)
}

// asTask fails for a process that is ending, whose environment is gone.
func (p process) asTask() (task, bool) {
	t := task{process: p}
	if !p.leadsSession {
		return t, false
	}
	for variable := range strings.SplitSeq(procFile(p.pid, "environ"), "\x00") {
		switch name, value, _ := strings.Cut(variable, "="); name {
		case "NOMAD_JOB_ID":
			t.job = value
		case "NOMAD_ALLOC_ID":
			t.alloc = value
		case "VERSION":
			t.version = value
		case "MACHINE":
			t.machine = value
		}
	}
	return t, t.job != "" && t.alloc != "" && t.machine != ""
}

func tasks() (all []task) {
	for _, p := range processes() {
		if t, ok := p.asTask(); ok {
			all = append(all, t)
		}
	}
	return all
}

func tasksOf(job string) (some []task) {
	for _, t := range tasks() {
		if t.job == job {
			some = append(some, t)
		}
	}
	return some
}
