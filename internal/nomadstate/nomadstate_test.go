package nomadstate

import (
	"bytes"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/deep"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/msgpack"
	"github.com/drover-sched/drover/internal/snapshot"
)

// sample returns the state that Nomad 1.11.3 saved of a throwaway cluster.
func sample(t testing.TB) (state []byte) {
	archive, err := os.ReadFile("testdata/nomad-1.11.3.snap")
	must.NoError(t, err)
	_, err = snapshot.Read(bytes.NewReader(archive), func(r io.Reader) (err error) {
		state, err = io.ReadAll(r)
		return err
	})
	must.NoError(t, err)
	return state
}

func read(t testing.TB, state []byte) *State {
	s, err := Read(iotest.HalfReader(bytes.NewReader(state)))
	must.NoError(t, err)
	return s
}

func written(t testing.TB, s *State) []byte {
	var out bytes.Buffer
	must.NoError(t, s.Write(&out))
	return out.Bytes()
}

func job(s *State, id string) *model.Job {
	return s.Jobs[slices.IndexFunc(s.Jobs, func(j *model.Job) bool { return j.ID == id })]
}

func liveAlloc(s *State) *model.Allocation {
	return s.Allocs[slices.IndexFunc(s.Allocs, func(a *model.Allocation) bool { return a.JobID == "web" && !a.Terminal() })]
}

func keyIn(s *State, state model.RootKeyState) *model.RootKey {
	return s.RootKeys[slices.IndexFunc(s.RootKeys, func(k *model.RootKey) bool { return k.State == state })]
}

func TestReadsWhatNomadSaved(t *testing.T) {
	s := read(t, sample(t))
	must.MapEmpty(t, s.Unknown)
	must.Len(t, 4, s.Jobs)
	must.Len(t, 6, s.JobVersions)
	must.NotEq(t, "", s.Nodes[0].SecretID)

	alloc := liveAlloc(s)
	must.EqOp(t, job(s, "web"), alloc.Job)
	must.EqOp(t, keyIn(s, model.KeyActive).KeyID, alloc.SigningKeyID)
	must.EqOp(t, "running", alloc.TaskStates["t"].State)
	must.Nil(t, alloc.SignedIdentities)
	must.Nil(t, alloc.TaskResources)

	again := read(t, written(t, s))
	for i, alloc := range again.Allocs { // which may now share a copy that has become stable since
		must.True(t, alloc.Job.SameSpec(s.Allocs[i].Job))
		alloc.Job = s.Allocs[i].Job
	}
	must.True(t, deep.Equal(s, again))
}

func TestSurveyCountsEveryByte(t *testing.T) {
	state := append(sample(t), 8, 0x90, 99, 0x80)
	tables, err := Survey(bytes.NewReader(state))
	must.NoError(t, err)
	size, rows := 1, map[string]int{}
	for _, table := range tables {
		size, rows[table.Name] = size+table.Bytes, table.Rows
	}
	must.EqOp(t, len(state), size)
	must.Eq(t, []int{3, 2, 1, 1}, []int{rows["Alloc"], rows["WrappedRootKeys"], rows["Retired(8)"], rows["Unknown(99)"]})
}

func TestObstacles(t *testing.T) {
	connect := func(j *model.Job) *model.Job {
		j.TaskGroups[0].Services = []*model.Service{{Connect: &model.ConsulConnect{Native: true}}}
		return j
	}
	toKMS := func(k *model.RootKey) { k.WrappedKeys[0].Provider, k.WrappedKeys[0].KeyEncryptionKey = "awskms", "" }
	for name, c := range map[string]struct {
		edit func(*State)
		want string // in the one obstacle; empty for none
	}{
		"nothing":     {func(*State) {}, ""},
		"a live job":  {func(s *State) { connect(job(s, "web")) }, `job "web" in namespace "default": it uses connect (group "g")`},
		"a parent":    {func(s *State) { connect(job(s, "per")) }, `job "per"`},
		"stopped job": {func(s *State) { connect(job(s, "big")).Stop = true }, ""},
		"scaled to 0": {func(s *State) { connect(job(s, "big")).Status = model.JobDead }, `job "big"`},
		"an old version": {func(s *State) {
			for _, version := range s.JobVersions {
				connect(version)
			}
		}, ""},
		"an old version that runs": {func(s *State) { liveAlloc(s).Job = connect(deep.Copy(job(s, "web"))) }, "runs version 2, which uses connect"},
		"a CSI volume":             {func(s *State) { s.CSIVolumes = []*Named{{Namespace: "team", ID: "db"}} }, `CSI volume "db" in namespace "team"`},
		"a quota":                  {func(s *State) { s.Namespaces[1].Quota = "q" }, `namespace "team": quota`},
		"a policy":                 {func(s *State) { s.ACLPolicies[0].Rules = "{{" }, `ACL policy "read"`},
		"an OIDC method":           {func(s *State) { s.ACLAuthMethods[0].Type = model.OIDCAuth }, `auth method "jwt"`},
		"an unknown record":        {func(s *State) { s.Unknown[65] = 2 }, `record type "65"`},
		"no active key":            {func(s *State) { keyIn(s, model.KeyActive).State = model.KeyInactive }, "no active root key"},
		"the active key in a KMS":  {func(s *State) { toKMS(keyIn(s, model.KeyActive)) }, `only its keyring provider, "awskms"`},
		"a variable's key":         {func(s *State) { toKMS(keyIn(s, model.KeyInactive)) }, `encrypts variable "nomad/jobs/web"`},
		"a missing key":            {func(s *State) { s.Variables[0].KeyID = "gone" }, `root key "gone"`},
		"a damaged key":            {func(s *State) { keyIn(s, model.KeyActive).WrappedKeys[0].WrappedRSAKey.Ciphertext[20]++ }, "authentication failed"},
		"a key in a keystore": {func(s *State) {
			s.OlderRootKeys, liveAlloc(s).SigningKeyID = []*model.RootKeyMeta{{KeyID: "old"}}, "old"
		}, `root key "old": it signed the identities of allocation`},
		"an unused key": {func(s *State) {
			toKMS(keyIn(s, model.KeyInactive))
			s.Variables, s.Nodes[0].IdentitySigningKeyID = nil, ""
		}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := read(t, sample(t))
			c.edit(s)
			if found := s.Obstacles(); c.want == "" {
				must.SliceEmpty(t, found)
			} else {
				must.SliceLen(t, 1, found)
				must.ErrorContains(t, found, c.want)
			}
		})
	}
}

func TestRedactTakesOnlyTheKeys(t *testing.T) {
	var out bytes.Buffer
	must.NoError(t, Redact(&out, bytes.NewReader(sample(t))))
	whole, redacted := read(t, sample(t)), read(t, out.Bytes())
	for i, key := range whole.RootKeys {
		must.StrNotContains(t, out.String(), string(key.WrappedKeys[0].KeyEncryptionKey))
		must.EqOp(t, key.KeyID+" [REDACTED]", redacted.RootKeys[i].KeyID)
	}
	must.ErrorContains(t, redacted.Obstacles(), "redacted")
	whole.RootKeys, redacted.RootKeys = nil, nil
	must.True(t, deep.Equal(whole, redacted))
}

func TestReadRefusesDamage(t *testing.T) {
	record := func(code byte, value any) []byte {
		data, err := msgpack.Marshal(value)
		must.NoError(t, err)
		return append([]byte{snapshot.NomadStart, code}, data...)
	}
	whole := sample(t)
	for want, state := range map[string][]byte{
		"not in Nomad's format":    []byte("text"),
		"unexpected EOF":           whole[:len(whole)-1],
		"nested too deep":          append([]byte{snapshot.NomadStart, 1}, bytes.Repeat([]byte{0x91}, 500)...),
		"record 1: Alloc: a value": record(4, "text"),
		"the job of allocation":    record(4, model.Allocation{AllocatedResources: &model.AllocatedResources{}}),
		`.TaskGroups["g"] is null`: record(10, model.Deployment{TaskGroups: map[string]*model.DeploymentState{"g": nil}}),
		"missing node ID":          record(0, model.Node{}),
	} {
		_, err := Read(bytes.NewReader(state))
		must.ErrorContains(t, err, want)
	}
}

func TestARecordMayBeLargerThanARead(t *testing.T) {
	s := &State{JobSubmissions: []*model.JobSubmission{{Source: strings.Repeat("x", 2<<20)}, {Source: "next"}}}
	must.Eq(t, s.JobSubmissions, read(t, written(t, s)).JobSubmissions)
}

// FuzzRead holds that what can be read can be judged, and reads the same once it is written.
func FuzzRead(f *testing.F) {
	must.NoError(f, eachRecord(bytes.NewReader(sample(f)), func(code byte, value []byte) error {
		f.Add(append([]byte{snapshot.NomadStart, code}, value...))
		return nil
	}))
	f.Fuzz(func(t *testing.T, state []byte) {
		s, err := Read(bytes.NewReader(state))
		if err != nil {
			return
		}
		clear(s.Unknown)
		must.Eq(t, s.Obstacles(), read(t, written(t, s)).Obstacles())
		must.NoError(t, Redact(io.Discard, bytes.NewReader(state)))
	})
}
