package model

import (
	"path"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

const (
	minMemoryMB = 10

	// MemoryNoLimit, as MemoryMaxMB, lets a task use all the memory that its node has free.
	MemoryNoLimit = -1
)

// blockName matches the names of identities and actions.
var blockName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-zA-Z0-9_-]{1,128}$`) })

func (t *Task) validate(job *Job, group *TaskGroup) Problems {
	problems := t.validateName()
	problems.addIf(t.Driver == "", "Missing task driver")
	problems.addIf(t.KillTimeout < 0, "KillTimeout must be a positive value")
	if update := group.Update; update != nil && job.Type == JobTypeService {
		problems.addIf(update.ProgressDeadline > 0 && t.KillTimeout > update.ProgressDeadline,
			"KillTimeout (%v) longer than the group's ProgressDeadline (%v)", t.KillTimeout, update.ProgressDeadline)
	}
	problems.addIf(t.ShutdownDelay < 0, "ShutdownDelay must be a positive value")
	problems.include(t.Resources.validate())
	problems.include(t.LogConfig.validate(group.EphemeralDisk))
	problems.include(validatePlacement(job.Type, t.Constraints, t.Affinities, nil))
	for i, constraint := range t.Constraints {
		problems.addIf(oneOf(constraint.Operand, OpDistinctHosts, OpDistinctProperty),
			"Constraint %d has disallowed Operand at task level: %s", i+1, constraint.Operand)
	}
	if l := t.Lifecycle; l != nil {
		problems.addIf(l.Hook == HookMain, "Lifecycle validation failed: no lifecycle hook provided")
		problems.addIf(!oneOf(l.Hook, HookMain, HookPrestart, HookPoststart, HookPoststop), "Lifecycle validation failed: invalid hook: %s", l.Hook)
	}
	problems.include(t.validateServices(group))
	problems.include(t.validateFiles(group))
	problems.include(t.validateNamedBlocks())
	return problems
}

// validateName refuses what cannot name the task's directory.
func (t *Task) validateName() (problems Problems) {
	problems.addIf(t.Name == "", "Missing task name")
	problems.addIf(strings.ContainsAny(t.Name, `/\`), "Task name cannot include slashes")
	problems.addIf(hasNull(t.Name), "Task name cannot include null characters")
	problems.addIf(oneOf(t.Name, "alloc", ".", ".."), "Task cannot be named %q", t.Name)
	return problems
}

// maxAsk bounds an amount of CPU, memory or disk, so that no sum of them wraps round to one that fits.
const maxAsk = 1 << 40

func (r *Resources) validate() (problems Problems) {
	problems.addIf(max(r.CPU, r.Cores, r.MemoryMB, r.MemoryMaxMB) > maxAsk, "no resource may be over %d", maxAsk)
	problems.addIf(r.Cores > 0 && r.CPU > 0, "Task can only ask for 'cpu' or 'cores' resource, not both.")
	problems.addIf(r.CPU < 0 || r.CPU == 0 && r.Cores == 0, "minimum CPU value is 1; got %d", r.CPU)
	problems.addIf(r.Cores < 0, "Cores value (%d) cannot be negative", r.Cores)
	problems.addIf(r.MemoryMB < minMemoryMB, "minimum MemoryMB value is %d; got %d", minMemoryMB, r.MemoryMB)
	problems.addIf(!oneOf(r.MemoryMaxMB, 0, MemoryNoLimit) && r.MemoryMaxMB < r.MemoryMB,
		"MemoryMaxMB value (%d) should be larger than MemoryMB value (%d)", r.MemoryMaxMB, r.MemoryMB)
	problems.addIf(r.SecretsMB > r.MemoryMB, "SecretsMB value (%d) cannot be larger than MemoryMB value (%d)", r.SecretsMB, r.MemoryMB)
	problems.addIf(r.SecretsMB < 0, "SecretsMB value (%d) cannot be negative", r.SecretsMB)
	problems.addIf(r.DiskMB > 0, "Task can't ask for disk resources: use the group's ephemeral_disk")
	for i, device := range r.Devices {
		problems.addIf(device.Name == "", "device %d has no name", i+1)
		problems.nest(validatePlacement("", device.Constraints, device.Affinities, nil), "device %d failed validation", i+1)
	}
	return problems
}

func (l *LogConfig) validate(disk *EphemeralDisk) (problems Problems) {
	problems.addIf(l.MaxFiles < 1, "minimum number of files is 1; got %d", l.MaxFiles)
	problems.addIf(l.MaxFileSizeMB < 1, "minimum file size is 1MB; got %d", l.MaxFileSizeMB)
	storage := float64(l.MaxFiles) * float64(l.MaxFileSizeMB) // cannot overflow
	problems.addIf(storage >= float64(disk.SizeMB), "log storage (%.0f MB) must be less than requested disk capacity (%d MB)", storage, disk.SizeMB)
	return problems
}

// validateFiles checks the blocks that put something in the task's file system.
func (t *Task) validateFiles(group *TaskGroup) (problems Problems) {
	if t.DispatchPayload != nil {
		problems.addIf(escapesAlloc("local/"+t.DispatchPayload.File), "Dispatch Payload validation failed: %s", destinationEscapes)
	}
	for i, artifact := range t.Artifacts {
		problems.nest(artifact.validate(), "Artifact %d validation failed", i+1)
	}
	destinations := map[string]int{}
	for i, template := range t.Templates {
		problems.nest(template.validate(), "Template %d validation failed", i+1)
		other, taken := destinations[template.DestPath]
		problems.addIf(taken, "Template %d has same destination as %d", i+1, other)
		destinations[template.DestPath] = i + 1
	}
	problems.include(t.validateMounts(group))
	return problems
}

const destinationEscapes = "destination escapes allocation directory"

// escapesAlloc reports whether a path, taken from a task's directory, leaves the allocation's.
func escapesAlloc(relative string) bool {
	first, _, _ := strings.Cut(path.Join("task", relative), "/")
	return first == ".."
}

func (a *TaskArtifact) validate() (problems Problems) {
	problems.addIf(a.GetterSource == "", "source must be specified")
	problems.addIf(!oneOf(a.GetterMode, "", "any", "file", "dir"), "invalid artifact mode %q; must be one of: any, file, dir", a.GetterMode)
	problems.addIf(escapesAlloc(a.RelativeDest), destinationEscapes)
	return problems
}

func (t *Template) validate() (problems Problems) {
	problems.addIf(t.SourcePath == "" && t.EmbeddedTmpl == "", "Must specify a source path or have an embedded template")
	problems.addIf(t.DestPath == "", "Must specify a destination for the template")
	problems.addIf(escapesAlloc(t.DestPath), destinationEscapes)
	switch t.ChangeMode {
	case ChangeNoop, ChangeRestart:
	case ChangeSignal:
		problems.addIf(t.ChangeSignal == "", "Must specify signal value when change mode is signal")
		problems.addIf(t.Envvars, "cannot use signals with env var templates")
	case ChangeRun:
		problems.addIf(t.ChangeScript == nil, "must specify change script configuration value when change mode is script")
		problems.addIf(t.ChangeScript != nil && t.ChangeScript.Command == "", "must specify script path value when change mode is script")
	default:
		problems.add("Invalid change mode. Must be one of the following: noop, signal, script, restart")
	}
	problems.addIf(t.Splay < 0, "Must specify positive splay value")
	_, err := strconv.ParseUint(t.Perms, 8, 12)
	problems.addIf(t.Perms != "" && err != nil, "Failed to parse %q as octal", t.Perms)
	if w := t.Wait; w != nil && w.Min != nil && w.Max != nil {
		problems.addIf(*w.Min > *w.Max, "wait min %v is greater than max %v", *w.Min, *w.Max)
	}
	return problems
}

func (t *Task) validateNamedBlocks() Problems {
	problems := validateUnique(t.Actions, func(a *Action) string { return a.Name }, "Action", "action")
	for _, action := range t.Actions {
		problems.addIf(action.Command == "", "Action %s validation failed: command cannot be empty", action.Name)
		problems.addIf(!blockName().MatchString(action.Name), "Action %s validation failed: invalid name", action.Name)
	}
	problems.include(validateUnique(t.Secrets, func(s *Secret) string { return s.Name }, "Secret", "secret"))
	for _, secret := range t.Secrets {
		problems.addIf(secret.Provider == "" || secret.Path == "", "Secret %q needs a provider and a path", secret.Name)
		problems.nest(secret.validate(t), "Secret %q is invalid", secret.Name)
	}
	for _, id := range t.AllIdentities() {
		problems.nest(id.validate(), "Identity %q is invalid", id.Name)
	}
	if t.Vault != nil {
		problems.nest(t.Vault.validate(), "Vault validation failed")
	}
	return problems
}

func (id *WorkloadIdentity) validate() Problems {
	problems := validateTokenChange(id.ChangeMode, id.ChangeSignal)
	problems.addIf(!blockName().MatchString(id.Name), "invalid name %q. Must match regex %s", id.Name, blockName())
	problems.addIf(id.TTL < 0, "ttl must be >= 0")
	problems.addIf(id.TTL > 0 && id.Name == DefaultIdentityName, "ttl for default identity not yet supported")
	problems.addIf(id.Filepath != "" && !id.File, "file parameter must be true in order to specify filepath")
	problems.addIf(escapesAlloc(id.Filepath), "filepath escapes allocation directory")
	return problems
}

func validateTokenChange(mode ChangeMode, signal string) (problems Problems) {
	problems.addIf(!oneOf(mode, "", ChangeNoop, ChangeRestart, ChangeSignal), "invalid change_mode: %s", mode)
	problems.addIf(mode == ChangeSignal && signal == "", "change_signal must be specified when using change_mode=%q", mode)
	return problems
}
