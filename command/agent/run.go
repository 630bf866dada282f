package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/coreos/go-systemd/v22/daemon"
	"github.com/hashicorp/go-hclog"

	"github.com/drover-sched/drover/command/agent/config"
	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/internal/version"
)

// run is the agent's life, from reading its configuration to its exit code.
func run(ctx context.Context, env *cmd.Env, source *config.Source) error {
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer signal.Stop(signals)
	// SIGPIPE is caught and dropped. Ignoring it instead would be inherited by tasks.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	c, err := load(source)
	if err != nil {
		return err
	}
	warnings, err := c.Unsupported()
	if err != nil {
		return err
	}
	logger, closeLogs, err := openLogs(c, env.Raw.Out)
	if err != nil {
		return err
	}
	defer closeLogs()
	for _, warning := range warnings {
		logger.Named("agent").Warn(warning)
	}
	a, err := start(c, logger)
	if err != nil {
		return fmt.Errorf("Error starting agent: %w", err)
	}
	a.announce(env)
	a.notify(daemon.SdNotifyReady)

	leave, failure := a.wait(ctx, signals, source)
	a.notify(daemon.SdNotifyStopping)
	if err := errors.Join(failure, a.stopUnlessHurried(signals, leave)); err != nil {
		return err
	}
	a.logger.Info("shutdown complete")
	if !leave {
		return cmd.Exit(1) // as in Nomad, only an agent that was asked to leave exits with 0
	}
	return nil
}

// wait returns when the agent must stop, and says whether it is to leave gracefully.
func (a *agent) wait(ctx context.Context, signals <-chan os.Signal, source *config.Source) (leave bool, err error) {
	for {
		select {
		case <-ctx.Done():
			return false, nil
		case err := <-a.joinFailed:
			return false, err
		case err := <-a.http.failed:
			return false, err
		case sig := <-signals:
			a.logger.Info("caught signal", "signal", sig)
			if sig != syscall.SIGHUP {
				c := a.config.Load()
				return sig == syscall.SIGINT && c.LeaveOnInt || sig == syscall.SIGTERM && c.LeaveOnTerm, nil
			}
			a.notify(daemon.SdNotifyReloading + "\n" + daemon.SdNotifyMonotonicUsec())
			if err := a.reload(source); err != nil {
				a.logger.Error("reload failed, so the old configuration stays in force", "error", err)
			}
			a.notify(daemon.SdNotifyReady)
		}
	}
}

// stopUnlessHurried stops the agent, but gives up on that at a second signal.
func (a *agent) stopUnlessHurried(signals <-chan os.Signal, leave bool) error {
	stopped := make(chan error, 1)
	go func() { // if abandoned, it ends with the process
		var err error
		if leave {
			err = a.drainNode()
			a.leaveCluster()
		}
		stopped <- errors.Join(err, a.stop())
	}()
	for {
		select {
		case err := <-stopped:
			return err
		case sig := <-signals:
			if sig != syscall.SIGHUP {
				return errors.New("Shutdown was cut short by a second signal")
			}
		}
	}
}

// reload applies the log level and the TLS settings: both, or neither.
func (a *agent) reload(source *config.Source) error {
	fresh, err := load(source)
	if err != nil {
		return err
	}
	if _, err := fresh.Unsupported(); err != nil {
		return err
	}
	level, err := logLevel(fresh)
	if err != nil {
		return err
	}
	next := *a.config.Load()
	next.LogLevel, next.TLSConfig = fresh.LogLevel, fresh.TLSConfig
	if err := a.tls.Reload(tlsSettings(&next)); err != nil {
		return err
	}
	a.logger.SetLevel(level)
	a.config.Store(&next)
	a.logger.Info("reloaded the log level and TLS settings; other changes need a restart")
	return nil
}

// notify tells systemd of a change of state, if systemd asked for that.
func (a *agent) notify(state string) {
	if _, err := daemon.SdNotify(false, state); err != nil {
		a.logger.Warn("cannot notify systemd", "error", err)
	}
}

// announce prints the banner, or logs its facts if the output must be JSON.
func (a *agent) announce(env *cmd.Env) {
	c := a.config.Load()
	advertised, bound := "HTTP: "+c.AdvertiseAddrs.HTTP, fmt.Sprint("HTTP: ", a.binds.HTTP)
	if a.server != nil {
		advertised, bound = advertised+"; RPC: "+c.AdvertiseAddrs.RPC, bound+"; RPC: "+a.binds.RPC
		advertised, bound = advertised+"; Serf: "+c.AdvertiseAddrs.Serf, bound+"; Serf: "+a.binds.Serf
	}
	facts := [][2]string{
		{"Advertise Addrs", advertised},
		{"Bind Addrs", bound},
		{"Client", fmt.Sprint(c.Client.Enabled)},
		{"Config Files", strings.Join(c.Files, ", ")},
		{"Log Level", c.LogLevel},
		{"Node Id", a.NodeID()},
		{"Region", fmt.Sprintf("%s (DC: %s)", c.Region, c.Datacenter)},
		{"Server", fmt.Sprint(c.Server.Enabled)},
		{"Version", version.Full},
	}
	var lines strings.Builder
	var fields []any
	for _, fact := range facts {
		if fact[1] != "" {
			fmt.Fprintf(&lines, "%22s: %s\n", fact[0], fact[1])
			fields = append(fields, strings.ReplaceAll(strings.ToLower(fact[0]), " ", "_"), fact[1])
		}
	}
	if c.LogJSON {
		a.logger.Log(hclog.Info, "Nomad agent started!", fields...)
		return
	}
	env.Printf("==> Nomad agent configuration:\n\n%s\n==> Nomad agent started!\n", lines.String())
}
