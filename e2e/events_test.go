package e2e

import (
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
