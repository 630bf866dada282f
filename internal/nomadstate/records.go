package nomadstate

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/drover-sched/drover/internal/deep"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/msgpack"
	"github.com/drover-sched/drover/internal/snapshot"
)

// recordType is one type of record, and its place in a State.
type recordType struct {
	code byte
	name string // as `operator snapshot inspect` shows it

	read  func(*loader, []byte) error
	write func(*State, func(record any) error) error
}

const rootKeyCode = 30

// recordTypes returns the types in the order in which they are written.
func recordTypes() []recordType {
	return []recordType{
		plain(2, "Index", func(s *State) *[]*Index { return &s.Indexes }),
		plain(14, "ClusterMetadata", func(s *State) *[]*Cluster { return &s.Cluster }),
		plain(13, "SchedulerConfig", func(s *State) *[]*model.SchedulerConfiguration { return &s.SchedulerConfig }),
		plain(64, "Namespace", func(s *State) *[]*model.Namespace { return &s.Namespaces }),
		plain(28, "NodePool", func(s *State) *[]*model.NodePool { return &s.NodePools }),
		listed(0, "Node", (*loader).node, func(s *State) *[]*model.Node { return &s.Nodes }),
		listed(1, "Job", (*loader).job, func(s *State) *[]*model.Job { return &s.Jobs }),
		listed(9, "JobVersion", (*loader).job, func(s *State) *[]*model.Job { return &s.JobVersions }),
		plain(29, "JobSubmission", func(s *State) *[]*model.JobSubmission { return &s.JobSubmissions }),
		plain(7, "JobSummary", func(s *State) *[]*model.JobSummary { return &s.JobSummaries }),
		plain(6, "PeriodicLaunch", func(s *State) *[]*PeriodicLaunch { return &s.PeriodicLaunches }),
		plain(16, "ScalingPolicy", func(s *State) *[]*model.ScalingPolicy { return &s.ScalingPolicies }),
		plain(19, "ScalingEvents", func(s *State) *[]*ScalingEvents { return &s.ScalingEvents }),
		plain(3, "Eval", func(s *State) *[]*model.Evaluation { return &s.Evals }),
		plain(10, "Deployment", func(s *State) *[]*model.Deployment { return &s.Deployments }),
		listed(4, "Alloc", (*loader).alloc, func(s *State) *[]*model.Allocation { return &s.Allocs }),
		plain(21, "ServiceRegistration", func(s *State) *[]*model.ServiceRegistration { return &s.Services }),
		plain(31, "HostVolumeSnapshot", func(s *State) *[]*model.HostVolume { return &s.HostVolumes }),
		plain(17, "CSIPlugin", func(s *State) *[]*Named { return &s.CSIPlugins }),
		plain(18, "CSIVolume", func(s *State) *[]*Named { return &s.CSIVolumes }),
		plain(rootKeyCode, "WrappedRootKeys", func(s *State) *[]*model.RootKey { return &s.RootKeys }),
		plain(24, "RootKeyMeta", func(s *State) *[]*model.RootKeyMeta { return &s.OlderRootKeys }),
		plain(22, "Variables", func(s *State) *[]*model.SealedVariable { return &s.Variables }),
		plain(23, "VariablesQuota", func(s *State) *[]*VariableQuota { return &s.VariableQuotas }),
		plain(11, "ACLPolicy", func(s *State) *[]*model.ACLPolicy { return &s.ACLPolicies }),
		plain(25, "ACLRole", func(s *State) *[]*model.ACLRole { return &s.ACLRoles }),
		plain(12, "ACLToken", func(s *State) *[]*model.ACLToken { return &s.ACLTokens }),
		plain(26, "ACLAuthMethod", func(s *State) *[]*model.ACLAuthMethod { return &s.ACLAuthMethods }),
		plain(27, "ACLBindingRule", func(s *State) *[]*model.ACLBindingRule { return &s.ACLBindingRules }),
		retired(5), retired(8), retired(15),
	}
}

func listed[T any](code byte, name string, decode func(*loader, []byte) (*T, error), list func(*State) *[]*T) recordType {
	return recordType{
		code: code, name: name,
		read: func(l *loader, value []byte) error {
			record, err := decode(l, value)
			*list(l.state) = append(*list(l.state), record)
			return err
		},
		write: func(s *State, put func(any) error) error {
			for _, record := range *list(s) {
				if err := put(record); err != nil {
					return err
				}
			}
			return nil
		},
	}
}

func plain[T any](code byte, name string, list func(*State) *[]*T) recordType {
	return listed(code, name, func(_ *loader, value []byte) (*T, error) { return decode[T](value) }, list)
}

// retired is a type of older versions, which Nomad 1.11 has no use for either.
func retired(code byte) recordType {
	return recordType{
		code: code, name: fmt.Sprintf("Retired(%d)", code),
		read:  func(*loader, []byte) error { return nil },
		write: func(*State, func(any) error) error { return nil },
	}
}

func decode[T any](value []byte) (*T, error) {
	record := new(T)
	if err := msgpack.Unmarshal(value, record); err != nil {
		return nil, err
	}
	return record, refuseNulls(record)
}

func refuseNulls(record any) error {
	if path, found := deep.FindNil(record); found {
		return fmt.Errorf("%s is null", path)
	}
	return nil
}

// maxRecordSize is far above that of the largest job.
const maxRecordSize = 256 << 20

// eachRecord lends each record's value to take.
func eachRecord(state io.Reader, take func(code byte, value []byte) error) error {
	var start [1]byte
	if _, err := io.ReadFull(state, start[:]); err != nil || start[0] != snapshot.NomadStart {
		return errors.New("the state is not in Nomad's format")
	}
	records := msgpack.NewScanner(state, 1, msgpack.MaxStoredDepth, maxRecordSize)
	n := 1
	for ; records.Scan(); n++ {
		if err := take(records.Bytes()[0], records.Bytes()[1:]); err != nil {
			return fmt.Errorf("%w: record %d: %w", snapshot.ErrDamaged, n, err)
		}
	}
	if err := records.Err(); errors.Is(err, bufio.ErrTooLong) {
		return fmt.Errorf("record %d is larger than the limit of %d MiB", n, maxRecordSize>>20)
	} else if err != nil {
		return fmt.Errorf("%w: record %d: %w", snapshot.ErrDamaged, n, err)
	}
	return nil
}

// Survey measures the records by type. It decodes none.
func Survey(state io.Reader) (tables []snapshot.Table, _ error) {
	var byCode [256]snapshot.Table
	err := eachRecord(state, func(code byte, value []byte) error {
		byCode[code].Rows++
		byCode[code].Bytes += 1 + len(value)
		return nil
	})
	types := recordTypes()
	for code, table := range byCode {
		table.Name = fmt.Sprintf("Unknown(%d)", code)
		if i := slices.IndexFunc(types, func(t recordType) bool { return int(t.code) == code }); i >= 0 {
			table.Name = types[i].name
		}
		if table.Rows > 0 {
			tables = append(tables, table)
		}
	}
	return tables, err
}
