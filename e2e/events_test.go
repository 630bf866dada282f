package e2e

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

func followEvents(t *testing.T, c *api.Client, topics map[api.Topic][]string, index uint64, q *api.QueryOptions) <-chan *api.Events {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	stream, err := c.EventStream().Stream(ctx, topics, index, q)
	must.NoError(t, err)
	return stream
}

func nextEvent(t *testing.T, stream <-chan *api.Events, eventType string) api.Event {
	t.Helper()
	for line := range stream {
		must.NoError(t, line.Err)
		for _, e := range line.Events {
			if e.Type == eventType {
				return e
			}
		}
	}
	t.Fatalf("no %s event came", eventType)
	return api.Event{}
}

// awaitEnd returns the events that come before the stream's orderly end.
func awaitEnd(t *testing.T, stream <-chan *api.Events) (events []api.Event) {
	t.Helper()
	for line := range stream {
		if line.Err != nil {
			must.ErrorIs(t, line.Err, io.EOF)
			return events
		}
		events = append(events, line.Events...)
	}
	t.Fatal("the stream did not end")
	return nil
}

func TestEventsThroughAClient(t *testing.T) {
	t.Parallel()
	eventsThroughAClient(t, "", "")
}

func TestEventsThroughANomadClient(t *testing.T) {
	t.Parallel()
	eventsThroughAClient(t, "", harness.Stock(t))
}

func TestEventsFromANomadServer(t *testing.T) {
	t.Parallel()
	eventsThroughAClient(t, harness.Stock(t), "")
}

func eventsThroughAClient(t *testing.T, serverBinary, clientBinary string) {
	server := harness.Start(t, harness.Options{Server: true, Binary: serverBinary})
	client := harness.Start(t, harness.Options{Client: true, Binary: clientBinary, Join: []string{server.RPCAddr}})
	topics := map[api.Topic][]string{api.TopicJob: {"seen"}, api.TopicAllocation: {"seen"}}
	stream := followEvents(t, client.API, topics, 0, nil)
	server.Register(harness.Batch("unseen", "true"))
	server.Register(harness.Batch("seen", "true"))
	must.Eq(t, "seen", nextEvent(t, stream, "JobRegistered").Key)
	reported := nextEvent(t, stream, "AllocationUpdated")

	_, _, err := server.API.Jobs().Deregister("seen", true, nil)
	must.NoError(t, err)
	purged := nextEvent(t, stream, "JobDeregistered")
	job, deleted, err := purged.DeregisteredJob()
	must.NoError(t, err)
	must.True(t, deleted)
	must.Eq(t, "seen", *job.ID)

	resumed := followEvents(t, server.API, topics, reported.Index, nil)
	must.Eq(t, reported.Index, (<-resumed).Index)
	if serverBinary == "" {
		server.Stop()
		awaitEnd(t, resumed)
	}
}

func TestEventStreamRefusals(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	a := harness.Start(t, harness.Options{Server: true, Config: "server { enable_event_broker = false }"})
	for path, want := range map[string]struct {
		status int
		text   string
	}{
		"/v1/event/stream":              {http.StatusNotImplemented, "enable_event_broker"},
		"/v1/event/stream?topic=a:b:c":  {http.StatusBadRequest, "Invalid key value pair"},
		"/v1/event/stream?index=-1":     {http.StatusBadRequest, "Unable to parse index"},
		"/v1/metrics?format=prometheus": {http.StatusUnsupportedMediaType, "Prometheus is not enabled"},
	} {
		status, text := a.HTTP(http.MethodGet, path, "")
		must.Eq(t, want.status, status)
		must.StrContains(t, text, want.text)
	}
}

func TestEventsShowWhatATokenMayReadForAsLongAsItMay(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	a := harness.Start(t, harness.Options{Server: true, Config: "acl {\n enabled = true\n token_min_expiration_ttl = \"1s\"\n}"})
	root, _, err := a.API.ACLTokens().Bootstrap(nil)
	must.NoError(t, err)
	a.API.SetSecretID(root.SecretID)
	grant := func(rules string) {
		_, err := a.API.ACLPolicies().Upsert(&api.ACLPolicy{Name: "reader", Rules: rules}, nil)
		must.NoError(t, err)
	}
	issue := func(ttl time.Duration) *api.ACLToken {
		token, _, err := a.API.ACLTokens().Create(&api.ACLToken{Type: "client", Policies: []string{"reader"}, ExpirationTTL: ttl}, nil)
		must.NoError(t, err)
		return token
	}
	all := map[api.Topic][]string{api.TopicAll: {"*"}}
	follow := func(token *api.ACLToken) <-chan *api.Events {
		return followEvents(t, a.API, all, 0, &api.QueryOptions{AuthToken: token.SecretID, Namespace: "*"})
	}
	grant(`namespace "default" { policy = "read" }`)
	_, err = a.API.Namespaces().Register(&api.Namespace{Name: "hidden"}, nil)
	must.NoError(t, err)
	hidden := harness.Batch("hidden", "true")
	hidden.Namespace = new("hidden")
	a.Register(hidden)
	a.Register(harness.Batch("shown", "true"))

	status, _ := a.HTTP(http.MethodGet, "/v1/event/stream", "")
	must.Eq(t, http.StatusForbidden, status)
	reader := issue(0)
	for topic, q := range map[api.Topic]*api.QueryOptions{
		api.TopicAll:  {AuthToken: "00000000-0000-4000-8000-000000000000"},
		api.TopicJob:  {AuthToken: reader.SecretID, Namespace: "hidden"},
		api.TopicNode: {AuthToken: reader.SecretID},
		"ACLToken":    {AuthToken: reader.SecretID},
	} {
		_, err := a.API.EventStream().Stream(t.Context(), map[api.Topic][]string{topic: nil}, 0, q)
		must.ErrorContains(t, err, "403")
	}

	stream := follow(reader)
	must.Eq(t, "shown", (<-stream).Events[0].Key)
	_, err = a.API.ACLTokens().Delete(reader.AccessorID, nil)
	must.NoError(t, err)
	for _, e := range awaitEnd(t, stream) {
		must.Eq(t, "default", e.Payload[string(e.Topic)].(map[string]any)["Namespace"])
	}
	deleted := nextEvent(t, follow(root), "ACLTokenDeleted")
	must.Eq(t, reader.AccessorID, deleted.Key)
	must.Eq(t, "", deleted.Payload["ACLToken"].(map[string]any)["SecretID"])

	lasting := follow(issue(0))
	awaitEnd(t, follow(issue(5*time.Second)))
	a.Register(harness.Batch("later", "true"))
	must.Eq(t, "shown", nextEvent(t, lasting, "JobRegistered").Key)
	for nextEvent(t, lasting, "JobRegistered").Key != "later" {
	}
	grant(`namespace "default" { policy = "deny" }`)
	awaitEnd(t, lasting)
}

func TestAQuietStreamHasHeartbeats(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{Server: true})
	answer, err := a.HTTPClient().Get(a.URL("/v1/event/stream?topic=Job"))
	must.NoError(t, err)
	defer answer.Body.Close()
	lines := bufio.NewReader(answer.Body)
	for range 2 { // the first comes at once
		line, err := lines.ReadString('\n')
		must.NoError(t, err)
		must.Eq(t, "{}\n", line)
	}
}

func TestTopicsAreFollowedByName(t *testing.T) {
	t.Parallel()
	a := harness.New(t, harness.Options{Server: true, Client: true, Config: aclsOn})
	a.Launch()
	a.Bootstrap()
	follow := func(topic api.Topic) <-chan *api.Events {
		return followEvents(t, a.API, map[api.Topic][]string{topic: {"*"}}, 0, nil)
	}
	policies, roles, deployments := follow("ACLPolicy"), follow("ACLRole"), follow(api.TopicDeployment)
	tokenThroughRole(t, a, "reader", `node { policy = "read" }`)
	a.Register(harness.Service("web", sleeper))
	must.Eq(t, "reader", nextEvent(t, policies, "ACLPolicyUpserted").Key)
	must.SliceContains(t, nextEvent(t, roles, "ACLRoleUpserted").FilterKeys, "reader")
	must.SliceContains(t, nextEvent(t, deployments, "PlanResult").FilterKeys, "web")
}
