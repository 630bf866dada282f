package consul

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/consul/api"

	"github.com/drover-sched/drover/client/services"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/uuid"
)

// Holdings are the services and checks that a Consul agent has, by their IDs.
type Holdings struct {
	services map[string]*api.AgentService
	checks   map[string]*api.AgentCheck
}

// Holdings returns what the agent's token can see.
func (a *Agent) Holdings(ctx context.Context) (Holdings, error) {
	return call(ctx, a, a.Token(), func(client *api.Client) (held Holdings, err error) {
		if held.services, err = client.Agent().Services(); err == nil {
			held.checks, err = client.Agent().Checks()
		}
		return held, err
	})
}

// Has reports whether a service is there as defined, with all its checks. What Consul or an operator has added is no difference.
func (h Holdings) Has(want *api.AgentServiceRegistration) bool {
	got := h.services[want.ID]
	return got != nil && got.Service == want.Name && got.Address == want.Address && got.Port == want.Port &&
		(want.EnableTagOverride || slices.Equal(got.Tags, want.Tags)) && maps.Equal(got.Meta, want.Meta) &&
		!slices.ContainsFunc(want.Checks, func(check *api.AgentServiceCheck) bool { return h.checks[check.CheckID] == nil })
}

// OfAllocs returns the IDs of the services that a Nomad client has registered, by their allocation.
func (h Holdings) OfAllocs() map[string][]string {
	const idLength = 36
	ids := map[string][]string{}
	for id := range h.services {
		if rest, ok := strings.CutPrefix(id, services.IDPrefix+"-"); ok && len(rest) > idLength && uuid.Valid(rest[:idLength]) {
			ids[rest[:idLength]] = append(ids[rest[:idLength]], id)
		}
	}
	return ids
}

// register puts a service in place, and removes the checks of its earlier forms. Consul
// could do that itself, but would also end a maintenance that an operator has begun.
func (a *Agent) register(ctx context.Context, token model.Credential, service *api.AgentServiceRegistration) error {
	return a.do(ctx, token, func(client *api.Client) error {
		if err := client.Agent().ServiceRegister(service); err != nil {
			return err
		}
		checks, err := client.Agent().ChecksWithFilter("ServiceID == " + filterString(service.ID))
		if err != nil {
			return err
		}
		for id := range checks {
			wanted := slices.ContainsFunc(service.Checks, func(check *api.AgentServiceCheck) bool { return check.CheckID == id })
			if wanted || !strings.HasPrefix(id, services.CheckIDPrefix) {
				continue
			}
			if err := client.Agent().CheckDeregister(id); err != nil {
				return err
			}
		}
		return nil
	})
}

// filterString quotes text for Consul's filters, whose strings end at any quotation mark, escaped or not.
func filterString(text string) string {
	quoted := strconv.Quote(text)
	return `"` + strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `\x22`) + `"`
}

// deregister removes a service and its checks, if they are there.
func (a *Agent) deregister(ctx context.Context, id string) error {
	err := a.do(ctx, a.Token(), func(client *api.Client) error { return client.Agent().ServiceDeregister(id) })
	if answer := answerOf(err); answer.Code == http.StatusNotFound || strings.Contains(answer.Body, "Unknown service") { // the second before 1.11
		return nil
	}
	return err
}
