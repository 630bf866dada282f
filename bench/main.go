// Bench measures a server under a fleet of simulated nodes, beside Nomad's if there is one. See README.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/mem"

	"github.com/drover-sched/drover/bench/report"
	"github.com/drover-sched/drover/bench/scenario"
)

func main() {
	scenario.ServeReader()
	// The nodes share the processors with the server, so they spend memory to collect less often.
	debug.SetGCPercent(200)
	ctx, stop := untilInterrupt()
	_, err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// untilInterrupt catches the signals that would end the process before it has ended its agents.
func untilInterrupt() (context.Context, context.CancelFunc) {
	// This one comes from a closed output, and also from every connection that the server has closed.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
}

// settings are what the command line asks for.
type settings struct {
	scenario.Options
	drover, nomad    string
	chosen, compared []scenario.Scenario
}

func parse(args []string, stderr io.Writer) (s settings, err error) {
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(stderr)
	chosen := flags.String("run", "all", "the scenarios to run, with commas between: "+scenario.Names())
	compared := flags.String("compare", "place", "those of them to run against Nomad too")
	gib := flags.Float64("memory", 16, "the GiB of memory at which an agent is stopped")
	flags.StringVar(&s.drover, "bin", "bin/nomad", "Drover's binary")
	flags.StringVar(&s.nomad, "stock", os.Getenv("NOMAD_STOCK_BIN"), "Nomad's binary, if any; NOMAD_STOCK_BIN by default")
	flags.Float64Var(&s.Scale, "scale", 1, "multiplies every size")
	flags.DurationVar(&s.Limit, "limit", 10*time.Minute, "the time after which a step is stopped")
	flags.StringVar(&s.Out, "out", "bench/out", "the directory for the table, the plot, logs and profiles")
	flags.BoolVar(&s.Profile, "profile", false, "save CPU and heap profiles")
	if err := flags.Parse(args); err != nil {
		return s, err
	}
	s.Memory, s.Progress = int64(*gib*(1<<30)), stderr
	switch {
	case flags.NArg() > 0:
		return s, fmt.Errorf("unexpected argument %q: name scenarios with -run", flags.Arg(0))
	case !(s.Scale > 0 && s.Scale <= 100):
		return s, errors.New("-scale must be above 0 and at most 100")
	case s.Limit <= 0 || s.Memory <= 0:
		return s, errors.New("-limit and -memory must be above 0")
	case s.drover == "":
		return s, errors.New("-bin must name a binary")
	}
	if s.chosen, err = scenario.Select(*chosen); err != nil {
		return s, err
	}
	if len(s.chosen) == 0 {
		return s, errors.New("-run names no scenario")
	}
	s.compared, err = scenario.Select(*compared)
	return s, err
}

// run fails if a scenario does, and not for a target that is missed.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) (*report.Report, error) {
	s, err := parse(args, stderr)
	if err != nil {
		return nil, err
	}
	rep := &report.Report{Scale: s.Scale}
	if rep.About, err = about(args, s.drover, s.nomad); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(s.Out, 0o755); err != nil {
		return nil, err
	}
	for _, sc := range s.chosen {
		rep.Results = append(rep.Results, sc.Run(ctx, s.Options, report.Drover, s.drover)...)
		if s.nomad != "" && slices.ContainsFunc(s.compared, func(c scenario.Scenario) bool { return c.Name == sc.Name }) {
			rep.Results = append(rep.Results, sc.Run(ctx, s.Options, report.Nomad, s.nomad)...)
		}
		// After each scenario, so that a run which is cut short leaves what it has.
		if err := errors.Join(save(rep, s.Out), context.Cause(ctx)); err != nil {
			return nil, err
		}
	}
	fmt.Fprint(stdout, rep.Markdown())
	fmt.Fprintf(stderr, "The table, the plot and the logs are in %s.\n", s.Out)
	if slices.ContainsFunc(rep.Results, func(r *report.Result) bool { return r.Failure != "" }) {
		return rep, errors.New("a scenario failed")
	}
	return rep, nil
}

func save(rep *report.Report, dir string) error {
	plot, err := rep.SVG()
	return errors.Join(err,
		os.WriteFile(filepath.Join(dir, "results.md"), []byte(rep.Markdown()), 0o644),
		os.WriteFile(filepath.Join(dir, "plot.svg"), []byte(plot), 0o644),
	)
}

// about describes the command, the machine and those of the binaries that are named.
func about(args []string, binaries ...string) ([]string, error) {
	machine := fmt.Sprintf("%s/%s, %d cores", runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	if cores, err := cpu.Info(); err == nil && len(cores) > 0 {
		machine += " of " + cores[0].ModelName
	}
	if memory, err := mem.VirtualMemory(); err == nil {
		machine += ", " + report.Bytes(int64(memory.Total))
	}
	lines := []string{"`" + strings.Join(append([]string{"bench"}, args...), " ") + "`", machine}
	for _, binary := range binaries {
		if binary == "" {
			continue
		}
		version, err := exec.Command(binary, "version").Output()
		if err != nil {
			return nil, fmt.Errorf("running %s: %w", binary, err)
		}
		lines = append(lines, strings.Join(strings.Fields(string(version)), " "))
	}
	return lines, nil
}
