package operator

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
)

var schedulerGroup = cmd.Command{
	Name:     "operator scheduler",
	Synopsis: "Read and change the scheduler's configuration",
	Help:     "The configuration holds for the whole cluster, and a change takes effect at once.",
}

// schedulerSwitches are the settings that are on or off, in the order in which they are shown.
var schedulerSwitches = []struct {
	label, flag, usage string
	field              func(*api.SchedulerConfiguration) *bool
}{
	{
		"Memory Oversubscription", "memory-oversubscription", "let tasks use memory up to their memory_max",
		func(c *api.SchedulerConfiguration) *bool { return &c.MemoryOversubscriptionEnabled },
	},
	{
		"Reject Job Registration", "reject-job-registration", "refuse to register, revert, dispatch and scale jobs",
		func(c *api.SchedulerConfiguration) *bool { return &c.RejectJobRegistration },
	},
	{
		"Pause Eval Broker", "pause-eval-broker", "leave evaluations pending",
		func(c *api.SchedulerConfiguration) *bool { return &c.PauseEvalBroker },
	},
	{
		"Preemption System Scheduler", "preempt-system-scheduler", "let system jobs evict others",
		func(c *api.SchedulerConfiguration) *bool { return &c.PreemptionConfig.SystemSchedulerEnabled },
	},
	{
		"Preemption Service Scheduler", "preempt-service-scheduler", "let service jobs evict others",
		func(c *api.SchedulerConfiguration) *bool { return &c.PreemptionConfig.ServiceSchedulerEnabled },
	},
	{
		"Preemption Batch Scheduler", "preempt-batch-scheduler", "let batch jobs evict others",
		func(c *api.SchedulerConfiguration) *bool { return &c.PreemptionConfig.BatchSchedulerEnabled },
	},
	{
		"Preemption SysBatch Scheduler", "preempt-sysbatch-scheduler", "let sysbatch jobs evict others",
		func(c *api.SchedulerConfiguration) *bool { return &c.PreemptionConfig.SysBatchSchedulerEnabled },
	},
}

var schedulerGetCommand = cmd.Command{
	Name:     "operator scheduler get-config",
	Synopsis: "Show the scheduler's configuration",
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var format cmd.Format
		f.Format(&format)
		return func(ctx context.Context, env *cmd.Env, _ []string) error {
			reply, err := readScheduler(ctx, env)
			switch {
			case err != nil:
				return err
			case format.Wanted():
				return env.Data(format, reply)
			}
			var pairs cmd.Pairs
			pairs.Add("Scheduler Algorithm", reply.SchedulerConfig.SchedulerAlgorithm)
			for _, s := range schedulerSwitches {
				pairs.Add(s.label, *s.field(reply.SchedulerConfig))
			}
			pairs.Add("Modify Index", reply.SchedulerConfig.ModifyIndex)
			env.Pairs(pairs)
			return nil
		}
	},
}

func readScheduler(ctx context.Context, env *cmd.Env) (*api.SchedulerConfigurationResponse, error) {
	reply, _, err := env.Client.Operator().SchedulerGetConfiguration(cmd.Query(ctx, ""))
	if err != nil {
		return nil, fmt.Errorf("Error querying scheduler configuration: %w", err)
	}
	if reply.SchedulerConfig == nil {
		return nil, errors.New("The agent sent no scheduler configuration")
	}
	return reply, nil
}

var schedulerSetCommand = cmd.Command{
	Name:     "operator scheduler set-config",
	Synopsis: "Change the scheduler's configuration",
	Help:     "A setting that is not named keeps its value.",
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c schedulerSet
		f.OptionalUintVar(&c.index, "check-index", "Change nothing unless the configuration's modify index is this `index`.")
		f.StringVar(&c.algorithm, "scheduler-algorithm", "", "Use this `algorithm`: binpack fills nodes, and spread levels them.")
		for _, s := range schedulerSwitches {
			f.Setting(s.flag, "Whether to "+s.usage+".", func(on bool) {
				c.edits = append(c.edits, func(config *api.SchedulerConfiguration) { *s.field(config) = on })
			})
		}
		return c.run
	},
}

type schedulerSet struct {
	index     *uint64
	algorithm string
	edits     []func(*api.SchedulerConfiguration)
}

func (c *schedulerSet) run(ctx context.Context, env *cmd.Env, _ []string) error {
	current, err := readScheduler(ctx, env)
	if err != nil {
		return err
	}
	config := current.SchedulerConfig
	if c.index != nil && *c.index != config.ModifyIndex {
		return fmt.Errorf("Error performing check index set: check-index %d does not match current state value %d", *c.index, config.ModifyIndex)
	}
	if c.algorithm != "" {
		config.SchedulerAlgorithm = api.SchedulerAlgorithm(c.algorithm)
	}
	for _, edit := range c.edits {
		edit(config)
	}
	reply, _, err := env.Client.Operator().SchedulerCASConfiguration(config, cmd.Write(ctx, ""))
	switch {
	case err != nil:
		return fmt.Errorf("Error setting scheduler configuration: %w", err)
	case !reply.Updated:
		return errors.New("Someone else changed the scheduler configuration meanwhile. Nothing was set.")
	}
	env.Printf("Scheduler configuration updated!")
	return nil
}
