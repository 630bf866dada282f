package state

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"sync"
	"time"

	"github.com/golang/snappy"

	"github.com/drover-sched/drover/internal/msgpack"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/uuid"
)

// Format is the version of the encoding of entries and snapshots. Servers
// advertise it. A release that adds a kind of entry or a table, or changes what
// an entry does, raises it, and goes on reading the older ones.
const Format = 1

// kinds lists every command under the name that its entries carry. Names are stored, and never change.
var kinds = []kind{
	kindOf[InitCluster]("cluster.init"),
	kindOf[KeepVersions]("cluster.keep_versions"),
	kindOf[AnnounceRestore]("cluster.announce_restore"),
	kindOf[SetAutopilot]("autopilot.set"),

	kindOf[RegisterJob]("job.register"),
	kindOf[DeregisterJob]("job.deregister"),
	kindOf[EvaluateJob]("job.evaluate"),
	kindOf[ScaleJob]("job.scale"),
	kindOf[RevertJob]("job.revert"),
	kindOf[SetJobStability]("job.stability"),
	kindOf[TagJobVersion]("job.tag"),
	kindOf[UntagJobVersion]("job.untag"),

	kindOf[LaunchPeriodic]("periodic.launch"),
	kindOf[ForcePeriodic]("periodic.force"),
	kindOf[DispatchJob]("job.dispatch"),
	kindOf[CollectJobs]("gc.jobs"),
	kindOf[CollectNodes]("gc.nodes"),
	kindOf[ResetTallies]("summary.reset"),

	kindOf[ApplyPlan]("plan.apply"),
	kindOf[GiveUpEval]("eval.give_up"),

	kindOf[ReportAllocs]("alloc.report"),
	kindOf[StopAlloc]("alloc.stop"),

	kindOf[FailDeployment]("deployment.fail"),
	kindOf[ExpireDeployment]("deployment.expire"),
	kindOf[PauseDeployment]("deployment.pause"),
	kindOf[PromoteDeployment]("deployment.promote"),
	kindOf[JudgeAllocs]("deployment.judge"),

	kindOf[AddRootKey]("key.add"),
	kindOf[ActivateRootKey]("key.activate"),
	kindOf[RemoveRootKey]("key.remove"),
	kindOf[SetNodeKey]("key.node"),
	kindOf[RekeyVariables]("key.rekey"),

	kindOf[PutVariable]("variable.put"),
	kindOf[DeleteVariable]("variable.delete"),
	kindOf[AcquireLock]("variable.lock"),
	kindOf[ReleaseLock]("variable.unlock"),

	kindOf[BootstrapACLs]("acl.bootstrap"),
	kindOf[UpsertAuthMethods]("acl_auth_method.upsert"),
	kindOf[DeleteAuthMethods]("acl_auth_method.delete"),
	kindOf[UpsertBindingRules]("acl_binding_rule.upsert"),
	kindOf[DeleteBindingRules]("acl_binding_rule.delete"),
	kindOf[UpsertACLPolicies]("acl_policy.upsert"),
	kindOf[DeleteACLPolicies]("acl_policy.delete"),
	kindOf[UpsertACLRoles]("acl_role.upsert"),
	kindOf[DeleteACLRoles]("acl_role.delete"),
	kindOf[UpsertACLTokens]("acl_token.upsert"),
	kindOf[DeleteACLTokens]("acl_token.delete"),
	kindOf[IssueOneTimeToken]("one_time_token.issue"),
	kindOf[ExchangeOneTimeToken]("one_time_token.exchange"),

	kindOf[RegisterServices]("service.register"),
	kindOf[DeleteService]("service.delete"),

	kindOf[PutHostVolume]("host_volume.put"),
	kindOf[WithdrawHostVolume]("host_volume.withdraw"),
	kindOf[DeleteHostVolume]("host_volume.delete"),
	kindOf[DeleteVolumeClaim]("volume_claim.delete"),

	kindOf[RegisterNode]("node.register"),
	kindOf[ReviveNode]("node.revive"),
	kindOf[ExpireNodes]("node.expire"),
	kindOf[EvaluateNode]("node.evaluate"),
	kindOf[AddNodeEvents]("node.events"),
	kindOf[PurgeNode]("node.purge"),
	kindOf[SetEligibility]("node.eligibility"),
	kindOf[SetDrain]("node.drain"),
	kindOf[StepDrains]("drain.step"),

	kindOf[UpsertNamespaces]("namespace.upsert"),
	kindOf[DeleteNamespaces]("namespace.delete"),
	kindOf[UpsertNodePools]("node_pool.upsert"),
	kindOf[DeleteNodePools]("node_pool.delete"),
	kindOf[SetSchedulerConfig]("scheduler.configure"),
	kindOf[DeleteEvals]("eval.delete"),
}

// Command is one change to the state, with a result of type R. If its apply
// returns an error, nothing changes. The apply owns the command's values.
type Command[R any] interface {
	apply(tx *Txn) (R, error)
}

// Done is the result of a command that has nothing to report.
type Done struct{}

// Log orders entries, and has Store.Apply called with each on every server.
type Log interface {
	// Append returns once the entry is durable, and applied on this server.
	Append(ctx context.Context, entry []byte) (Outcome, error)
}

// Outcome is what came of an entry.
type Outcome struct {
	Index  uint64
	Err    error
	result any
}

// Planned reports whether the entry was a plan.
func (o Outcome) Planned() bool {
	_, ok := o.result.(PlanApplied)
	return ok
}

// Commit applies cmd through log, and returns its result and its index.
func Commit[R any](ctx context.Context, log Log, cmd Command[R]) (result R, index uint64, err error) {
	entry, err := Encode(cmd, time.Now(), uuid.New())
	if err != nil {
		return result, 0, err
	}
	return CommitEntry[R](ctx, log, entry)
}

// CommitEntry is Commit for a command that has been encoded.
func CommitEntry[R any](ctx context.Context, log Log, entry []byte) (result R, index uint64, err error) {
	outcome, err := log.Append(ctx, entry)
	if err = cmp.Or(err, outcome.Err); err != nil {
		return result, 0, err
	}
	return outcome.result.(R), outcome.Index, nil
}

// DryRun applies cmd to a copy of the state, and returns that copy before and after.
func DryRun[R any](ctx context.Context, s *Store, cmd Command[R]) (result R, before, after *Reader, err error) {
	scratch := &Store{}
	scratch.current.Store(&generation{db: s.current.Load().db.Fork()})
	before = scratch.Read()
	result, _, err = Commit(ctx, Unreplicated{scratch}, cmd)
	return result, before, scratch.Read(), err
}

// Unreplicated is the Log of a store that stands alone, as in a dry run or a test.
type Unreplicated struct{ *Store }

// Append implements Log.
func (u Unreplicated) Append(_ context.Context, entry []byte) (Outcome, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.apply(u.Read().Index()+1, Decode(entry))
}

// entryHeader follows an entry's format byte, and comes before its command.
type entryHeader struct {
	Kind string
	Time int64
	Seed string // of the IDs that the apply makes
	// Packed says that the command is compressed with Snappy.
	Packed bool `codec:",omitempty"`
}

// packFrom is the size from which a command is compressed. Large ones are plans and reports, which repeat themselves.
const packFrom = 4 << 10

// Encode returns the entry that carries cmd.
func Encode[R any](cmd Command[R], now time.Time, idSeed string) ([]byte, error) {
	for _, k := range kinds {
		if k.command == reflect.TypeOf(cmd) {
			return encode(entryHeader{Kind: k.name, Time: now.UnixNano(), Seed: idSeed}, cmd)
		}
	}
	return nil, fmt.Errorf("state: %T is not in the list of kinds", cmd)
}

// scratches spare a large plan the garbage of a buffer that grows.
var scratches = sync.Pool{New: func() any { return new(make([]byte, 0, packFrom)) }}

func encode[R any](header entryHeader, cmd Command[R]) ([]byte, error) {
	scratch := scratches.Get().(*[]byte)
	defer scratches.Put(scratch)
	if err := msgpack.MarshalInto(scratch, cmd); err != nil {
		return nil, err
	}
	body := *scratch
	if !msgpack.NestsWithin(body, msgpack.MaxStoredDepth) {
		return nil, fmt.Errorf("the request holds a value that is nested more than %d deep", msgpack.MaxStoredDepth)
	}
	if header.Packed = len(body) >= packFrom; header.Packed {
		packed := scratches.Get().(*[]byte)
		defer scratches.Put(packed)
		*packed = snappy.Encode((*packed)[:cap(*packed)], body)
		body = *packed
	}
	entry, err := msgpack.Marshal(uint8(Format), header)
	return append(entry, body...), err
}

// Apply carries out an entry. An error means that this build cannot read it, and
// that the server must not go on. A command's own error is in the Outcome.
func (s *Store) Apply(index uint64, entry []byte) (Outcome, error) {
	return s.ApplyDecoded(index, Decode(entry))
}

// Decoded is an entry that has been read, for one apply. Reading needs no store, and so can run ahead.
type Decoded struct {
	header entryHeader
	run    applier
	err    error
}

// Decode is the first half of Apply.
func Decode(entry []byte) (d Decoded) {
	d.header, d.run, d.err = decode(entry)
	return d
}

// ApplyDecoded is the second half of Apply.
func (s *Store) ApplyDecoded(index uint64, entry Decoded) (Outcome, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.apply(index, entry)
}

func (s *Store) apply(index uint64, entry Decoded) (Outcome, error) {
	if entry.err != nil {
		return Outcome{}, fmt.Errorf("entry %d: %w", index, entry.err)
	}
	tx := s.begin(index, entry.header)
	result, err := transact(tx, entry.run)
	if err == nil && len(s.subscribers) > 0 {
		tx.changes.After = s.Read()
		for sub := range s.subscribers {
			sub.notify(&tx.changes)
		}
	}
	return Outcome{Index: index, Err: err, result: result}, nil
}

// transact commits what run does, unless it fails. A panic becomes an op.BugError:
// left alone it would stop every server, and again at each replay.
func transact(tx *Txn, run applier) (result any, err error) {
	err = op.Contain(func() (err error) {
		if result, err = run(tx); err == nil {
			tx.commit()
		}
		return err
	})
	return result, err
}

func decode(entry []byte) (header entryHeader, run applier, err error) {
	in := msgpack.NewBytesDecoder(entry)
	var format uint8
	if err := in.Decode(&format); err != nil {
		return header, nil, err
	}
	if format > Format {
		return header, nil, newerFormat(int(format))
	}
	if err := in.Decode(&header); err != nil {
		return header, nil, err
	}
	body := entry[in.NumBytesRead():]
	if header.Packed {
		scratch := scratches.Get().(*[]byte)
		defer scratches.Put(scratch) // decoding copies all that it keeps
		if body, err = snappy.Decode((*scratch)[:cap(*scratch)], body); err != nil {
			return header, nil, err
		}
		*scratch = body
	}
	for _, k := range kinds {
		if k.name == header.Kind {
			run, err = k.decode(body)
			return header, run, err
		}
	}
	return header, nil, fmt.Errorf("unknown kind of entry %q", header.Kind)
}

func newerFormat(format int) error {
	return fmt.Errorf("a newer Drover wrote it, in format %d; this one reads up to %d", format, Format)
}

type applier func(*Txn) (any, error)

type kind struct {
	name    string
	command reflect.Type
	decode  func(body []byte) (applier, error)
}

func kindOf[C Command[R], R any](name string) kind {
	return kind{name: name, command: reflect.TypeFor[C](), decode: func(body []byte) (applier, error) {
		var cmd C
		err := msgpack.Unmarshal(body, &cmd)
		if large, ok := any(cmd).(sharer); ok {
			large.share()
		}
		return func(tx *Txn) (any, error) {
			tx.changes.Command = cmd
			return cmd.apply(tx)
		}, err
	}}
}
