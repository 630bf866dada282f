package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/drover-sched/drover/internal/op"
)

func (a *Agent) export(ctx context.Context, req *op.ExportLogsRequest, send func([]byte) error) error {
	since, err := time.ParseDuration(cmp.Or(req.LogsSince, "72h"))
	switch {
	case err != nil:
		return op.BadRequest("Unknown value for logs-since: %v", err)
	case req.OnDisk && req.ServiceName != "":
		return op.BadRequest("Cannot target journald and nomad log file simultaneously")
	case req.OnDisk && req.Follow:
		return op.BadRequest("Cannot follow log file")
	case req.OnDisk:
		return a.exportFile(frames{send, req.PlainText})
	case req.ServiceName == "":
		return op.BadRequest("Either -service-name or -on-disk must be set")
	}
	args, err := journalArgs(req.ServiceName, time.Now().Add(-since.Abs()), req.Follow)
	if err != nil {
		return err
	}
	return exportJournal(ctx, args, frames{send, req.PlainText})
}

// exportFile stops at the size that the file had, so a busy log cannot keep it going.
func (a *Agent) exportFile(out io.Writer) error {
	if a.LogFile == "" {
		return op.BadRequest("No nomad log file defined: the agent has no log_file")
	}
	file, err := os.Open(a.LogFile)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err == nil {
		_, err = io.Copy(out, io.LimitReader(file, info.Size()))
	}
	return err
}

// journalArgs keeps a caller to the agent's units: the journal has the whole host's logs, and takes patterns.
func journalArgs(unit string, since time.Time, follow bool) ([]string, error) {
	if !strings.Contains(unit, "nomad") {
		return nil, op.Errorf(http.StatusUnprocessableEntity, "service name must include 'nomad'")
	}
	if !regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9:_.@-]{0,254}$`).MatchString(unit) {
		return nil, op.Errorf(http.StatusUnprocessableEntity, "%q is not the name of a systemd unit", unit)
	}
	args := []string{"--no-pager", "--no-tail", "--unit=" + unit, "--since=@" + strconv.FormatInt(max(since.Unix(), 0), 10)}
	if follow {
		args = append(args, "--follow")
	}
	return args, nil
}

func exportJournal(ctx context.Context, args []string, out io.Writer) error {
	journal := exec.CommandContext(ctx, "journalctl", args...)
	complaints := &backlog{}
	journal.Stdout, journal.Stderr = out, complaints
	if err := journal.Run(); err != nil {
		return fmt.Errorf("cannot read the journal: %w\n%s", err, complaints.take(false))
	}
	return nil
}
