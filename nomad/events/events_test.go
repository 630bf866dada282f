package events

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"
	"pgregory.net/rapid"

	"github.com/drover-sched/drover/internal/acl"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/state"
	"github.com/drover-sched/drover/nomad/state/statetest"
)

func following(topic op.Topic, keys ...string) Filter {
	return Filter{Namespace: op.AllNamespaces, Topics: map[op.Topic][]string{topic: keys}}
}

var everything = following(op.AllTopics, op.AllKeys)

func take(t must.T, s *Subscription) []*Event {
	t.Helper()
	events, err := s.Take()
	must.NoError(t, err)
	return events
}

func decode(t *testing.T, events []*Event) (lines []api.Events) {
	t.Helper()
	for text, err := range Lines(events) {
		must.NoError(t, err)
		var line api.Events
		must.NoError(t, json.Unmarshal(text, &line))
		lines = append(lines, line)
	}
	return lines
}

func outline(t *testing.T, s *Subscription) (lines []string) {
	t.Helper()
	for _, line := range decode(t, take(t, s)) {
		var names []string
		for _, e := range line.Events {
			names = append(names, fmt.Sprint(e.Topic, ":", e.Type))
		}
		lines = append(lines, strings.Join(names, " "))
	}
	return lines
}

func oneTask() *model.Job {
	job := modeltest.BatchJob()
	job.TaskGroups[0].Count = 1
	return job
}

func TestAJobsLife(t *testing.T) {
	w := statetest.New(t)
	b := NewBroker(w.Store, DefaultBufferSize)
	s := b.Subscribe(everything, 0)
	node := w.AddNode()
	must.Eq(t, "Node:NodeRegistration", outline(t, s)[0])

	job := oneTask()
	allocs := w.Run(job)
	must.Eq(t, []string{
		"Job:JobRegistered Evaluation:JobRegistered",
		"Job:PlanResult Allocation:PlanResult Evaluation:EvaluationUpdated",
	}, outline(t, s)[:2])

	w.Report(model.ClientComplete, allocs...)
	must.StrContains(t, outline(t, s)[0], "Job:AllocationUpdated Allocation:AllocationUpdated")

	all := take(t, b.Subscribe(everything, 0))
	for line, err := range Lines(all) {
		must.NoError(t, err)
		must.StrNotContains(t, string(line), string(node.SecretID))
	}
	placed := decode(t, take(t, b.Subscribe(following(op.TopicAllocation, job.ID), 0)))[0].Events[0]
	alloc, err := placed.Allocation()
	must.NoError(t, err)
	must.Eq(t, allocs[0].ID, placed.Key)
	must.Eq(t, []string{job.ID, ""}, placed.FilterKeys)
	must.Eq(t, node.ID, alloc.NodeID)
	must.Nil(t, alloc.Job)
}

func TestEachEvaluationOfAPlanHasALine(t *testing.T) {
	w := statetest.New(t)
	s := NewBroker(w.Store, 0).Subscribe(following(op.TopicEvaluation, op.AllKeys), 0)
	w.Run(oneTask()) // with no node, it leaves a blocked evaluation
	must.Eq(t, []string{"Evaluation:JobRegistered", "Evaluation:EvaluationUpdated", "Evaluation:EvaluationUpdated"}, outline(t, s))
}

func TestTheLastWriteOfARowCounts(t *testing.T) {
	w := statetest.New(t)
	s := NewBroker(w.Store, 0).Subscribe(everything, 0)
	statetest.Do(w, state.UpsertNodePools{Pools: []*model.NodePool{{Name: "a"}, {Name: "b"}, {Name: "a", Description: "last"}}})
	events := take(t, s)
	must.Len(t, 2, events)
	must.Eq(t, "last", events[1].Payload.NodePool.Description)
	statetest.Do(w, state.DeleteNodePools{Names: []string{"a"}})
	must.Eq(t, []string{"NodePool:NodePoolDeleted"}, outline(t, s))
}

func TestHostVolumes(t *testing.T) {
	w := statetest.New(t)
	s := NewBroker(w.Store, 0).Subscribe(following(op.TopicHostVolume, "data"), 0)
	node := w.AddNode()
	volume := &model.HostVolume{Namespace: model.DefaultNamespace, ID: w.NewID(), Name: "data", NodeID: node.ID, NodePool: node.NodePool}
	statetest.Do(w, state.PutHostVolume{Volume: volume})
	statetest.Do(w, state.DeleteHostVolume{ID: volume.Key()})
	must.Eq(t, []string{"HostVolume:HostVolumeRegistered", "HostVolume:HostVolumeDeleted"}, outline(t, s))
}

func TestWhoMayReadWhat(t *testing.T) {
	events := []*Event{
		{Topic: op.TopicJob, Namespace: "a"}, {Topic: op.TopicAllocation, Namespace: "b"}, {Topic: op.TopicService, Namespace: "b"},
		{Topic: op.TopicHostVolume, Namespace: "a"}, {Topic: op.TopicNode}, {Topic: op.TopicNodePool, Key: "a"}, {Topic: op.TopicACLToken},
	}
	for rules, want := range map[string][]op.Topic{
		`namespace "a" { capabilities = ["list-jobs"] }`:        nil,
		`namespace "a" { capabilities = ["read-job"] }`:         {op.TopicJob},
		`namespace "a" { capabilities = ["host-volume-read"] }`: {op.TopicHostVolume},
		`namespace "b" { capabilities = ["read-job"] }`:         {op.TopicAllocation, op.TopicService},
		`node { policy = "read" }`:                              {op.TopicNode},
		`node_pool "a" { policy = "read" }`:                     {op.TopicNodePool},
		`operator { policy = "write" }`:                         nil,
	} {
		parsed, err := acl.Parse(rules)
		must.NoError(t, err)
		rights, err := new(acl.Compiler).Compile([]*model.ACLPolicy{{Name: "p", Rules: rules, RulesJSON: parsed}})
		must.NoError(t, err)
		var shown []op.Topic
		for _, e := range events {
			if e.ReadableWith(rights) {
				shown = append(shown, e.Topic)
				must.True(t, following(e.Topic, op.AllKeys).AllowedWith(rights))
			}
		}
		must.Eq(t, want, shown, must.Sprint(rules))
		must.Eq(t, want != nil, everything.AllowedWith(rights), must.Sprint(rules))
		must.False(t, following(op.TopicACLToken, op.AllKeys).AllowedWith(rights))
	}
}

func TestLongLinesAreBroken(t *testing.T) {
	pool := &model.NodePool{Description: strings.Repeat("x", lineSize/2)}
	lines := decode(t, []*Event{nodePoolEvent(pool, false), nodePoolEvent(pool, false), nodePoolEvent(pool, false)})
	must.Len(t, 2, lines)
	must.Len(t, 1, lines[1].Events)
}

// Whenever a reader subscribes, it gets what it asked for of the buffer and of all that follows: once, and in order.
func TestSubscribersGetExactlyWhatTheyAskFor(t *testing.T) {
	word := rapid.SampledFrom([]string{"a", "b", "c"})
	wordOrAll := rapid.SampledFrom([]string{"a", "b", "*"})
	rapid.Check(t, func(t *rapid.T) {
		size, writes := rapid.IntRange(0, 6).Draw(t, "size"), rapid.IntRange(1, 12).Draw(t, "writes")
		joinAt, from := rapid.IntRange(0, writes-1).Draw(t, "joinAt"), rapid.IntRange(0, writes).Draw(t, "from")
		filter := Filter{Namespace: wordOrAll.Draw(t, "namespace"), Topics: map[op.Topic][]string{}}
		for topic, keys := range rapid.MapOf(wordOrAll, rapid.SliceOf(wordOrAll)).Draw(t, "topics") {
			filter.Topics[op.Topic(topic)] = keys
		}
		b := NewBroker(state.New(), size)
		var s *Subscription
		var want []*Event
		for i := range writes {
			if i == joinAt {
				s = b.Subscribe(filter, uint64(from))
			}
			var events []*Event
			for range rapid.IntRange(1, 3).Draw(t, "events") {
				e := &Event{
					Topic: op.Topic(word.Draw(t, "topic")), Key: word.Draw(t, "key"), FilterKeys: rapid.SliceOf(word).Draw(t, "filterKeys"),
					Namespace: rapid.SampledFrom([]string{"", "a", "b"}).Draw(t, "in"), Index: uint64(i),
				}
				events = append(events, e)
				asked := slices.ContainsFunc(slices.Concat(filter.Topics[e.Topic], filter.Topics["*"]), func(key string) bool {
					return key == "*" || key == e.Key || slices.Contains(e.FilterKeys, key)
				})
				inSpace := filter.Namespace == "*" || e.Namespace == "" || e.Namespace == filter.Namespace
				if asked && inSpace && (i >= joinAt || i >= joinAt-size && i >= from) {
					want = append(want, e)
				}
			}
			b.publish(events)
		}
		must.True(t, slices.Equal(want, take(t, s)))
		s.Close()
		must.MapEmpty(t, b.byRoute)
	})
}

func TestOnlyTheSlowReaderIsCutOff(t *testing.T) {
	b := NewBroker(state.New(), 10)
	slow, quick, quiet := b.Subscribe(everything, 0), b.Subscribe(everything, 0), b.Subscribe(following(op.TopicJob, "other"), 0)
	for i := range uint64(DefaultBufferSize + 1) {
		b.publish([]*Event{{Topic: op.TopicJob, Key: "busy", Index: i}})
		must.Len(t, 1, take(t, quick))
	}
	_, err := slow.Take()
	must.ErrorIs(t, err, ErrTooSlow)
	must.SliceEmpty(t, slow.queue)
	must.SliceEmpty(t, take(t, quiet))
	must.Len(t, 10, b.recent)
}

func TestARestoreEndsSubscriptionsAndHistory(t *testing.T) {
	w := statetest.New(t)
	b := NewBroker(w.Store, DefaultBufferSize)
	saved := statetest.Snapshot(t, w.Read())
	w.AddNode()
	s := b.Subscribe(following(op.TopicJob, op.AllKeys), 0)
	must.NoError(t, w.Restore(bytes.NewReader(saved)))
	<-s.Replaced()
	must.SliceEmpty(t, take(t, b.Subscribe(everything, 0)))
	w.Run(oneTask())
	must.SliceEmpty(t, take(t, s))
}
