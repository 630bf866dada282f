package check

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/hashicorp/nomad/api"
	"golang.org/x/sync/errgroup"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/internal/acl"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/nomadstate"
)

const (
	pageSize = 2000
	// readers is how many requests are under way at once: the cluster is in production.
	readers = 4
)

// reader reads a live cluster, with GET requests alone. The API's JSON has the model's shapes.
type reader struct {
	client  *api.Client
	cluster Cluster
	// others holds what only the rules of a restore judge.
	others nomadstate.State
}

func readLive(ctx context.Context, client *api.Client) (Cluster, error) {
	r := &reader{client: client, cluster: Cluster{Source: client.Address()}}
	refused := 0
	for _, part := range []struct {
		what, needs string
		read        func(context.Context) error
		essential   bool
	}{
		{"Regions", "nothing", r.regions, false},
		{"Jobs", "list-jobs and read-job", r.jobs, true},
		{"Allocations", "read-job", r.allocs, false},
		{"Nodes", `node { policy = "read" }`, r.nodes, true},
		{"Host volumes", "host-volume-read", r.hostVolumes, false},
		{"CSI volumes", "csi-list-volume", r.csiVolumes, false},
		{"Namespaces", "a capability in each", r.namespaces, false},
		{"Auth methods", "nothing", r.authMethods, false},
		{"The token's policies", "a token that may read itself", r.reach, false},
	} {
		switch err := part.read(ctx); {
		case hasStatus(err, http.StatusForbidden):
			r.unread("%s: permission denied. Reading them takes %s", part.what, part.needs)
			if part.essential {
				refused++
			}
		case hasStatus(err, http.StatusNotImplemented): // the servers are Drover's already, and have none
		case err != nil && !strings.Contains(err.Error(), "ACL support disabled"):
			return Cluster{}, fmt.Errorf("Error reading the cluster: %s: %w", part.what, err)
		}
	}
	if refused == 2 {
		return Cluster{}, errors.New("Permission denied: the ACL token is missing, unknown or expired, or may read neither jobs nor nodes. Set NOMAD_TOKEN or -token")
	}
	// The API does not show how the root keys are wrapped.
	r.cluster.Obstacles = slices.DeleteFunc(r.others.Obstacles(), func(o nomadstate.Obstacle) bool { return o.Kind == nomadstate.KindKeyring })
	return r.cluster, nil
}

func (r *reader) unread(format string, args ...any) {
	r.cluster.Unread = append(r.cluster.Unread, fmt.Sprintf(format, args...))
}

func hasStatus(err error, status int) bool {
	answer, ok := errors.AsType[api.UnexpectedResponseError](err)
	return ok && answer.StatusCode() == status
}

// list reads all pages of a list, in all namespaces.
func list[T any](ctx context.Context, client *api.Client, path string, params map[string]string) (all []T, err error) {
	query := cmd.Query(ctx, api.AllNamespacesNamespace)
	query.PerPage, query.Params = pageSize, params
	for {
		var page []T
		meta, err := client.Raw().Query(path, &page, query)
		if err != nil {
			return nil, err
		}
		if all = append(all, page...); meta.NextToken == "" || meta.NextToken == query.NextToken {
			return all, nil
		}
		query.NextToken = meta.NextToken
	}
}

// each reads the objects below a path. It leaves out those that have gone since they were listed, and names the namespaces that refused.
func each[T any](ctx context.Context, client *api.Client, path string, ids []model.NamespacedID) (found []*T, denied []string, err error) {
	objects, refused := make([]*T, len(ids)), make([]string, len(ids))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(readers)
	for i, id := range ids {
		group.Go(func() error {
			_, err := client.Raw().Query(path+url.PathEscape(id.ID), &objects[i], cmd.Query(ctx, id.Namespace))
			if hasStatus(err, http.StatusForbidden) {
				refused[i] = id.Namespace
			} else if err != nil && !hasStatus(err, http.StatusNotFound) {
				return fmt.Errorf("%q: %w", id.ID, err)
			}
			return nil
		})
	}
	err = group.Wait()
	slices.Sort(refused)
	return slices.DeleteFunc(objects, func(o *T) bool { return o == nil }),
		slices.DeleteFunc(slices.Compact(refused), func(name string) bool { return name == "" }), err
}

func (r *reader) regions(ctx context.Context) (err error) {
	r.cluster.Regions, err = list[string](ctx, r.client, "/v1/regions", nil)
	return err
}

func (r *reader) jobs(ctx context.Context) error {
	stubs, err := list[api.JobListStub](ctx, r.client, "/v1/jobs", nil)
	if err != nil {
		return err
	}
	var ids []model.NamespacedID
	for _, stub := range stubs {
		if !finishedChild(stub.ParentID, model.JobStatus(stub.Status)) {
			ids = append(ids, model.NamespacedID{Namespace: stub.Namespace, ID: stub.ID})
		}
	}
	var denied []string
	r.cluster.Jobs, denied, err = each[model.Job](ctx, r.client, "/v1/job/", ids)
	if len(denied) > 0 {
		r.unread("Jobs in the namespaces %s: permission denied. Reading them takes read-job", strings.Join(denied, ", "))
	}
	return err
}

// listedAlloc is an allocation as far as a list shows it.
type listedAlloc struct {
	model.Allocation
	JobVersion uint64
}

type jobVersion struct {
	job     model.NamespacedID
	version uint64
}

// allocs gives each allocation that matters its job. An older version is read through one of its allocations, as the history may have dropped it.
func (r *reader) allocs(ctx context.Context) error {
	listed, err := list[*listedAlloc](ctx, r.client, "/v1/allocations", nil)
	if err != nil {
		return err
	}
	current, versions, failing := map[model.NamespacedID]*model.Job{}, map[jobVersion]*model.Job{}, map[model.NamespacedID]bool{}
	for _, job := range r.cluster.Jobs {
		current[job.Key()], versions[jobVersion{job.Key(), job.Version}] = job, job
	}
	for _, a := range listed {
		failing[a.JobKey()] = failing[a.JobKey()] || a.AwaitsReplacement()
	}
	listed = slices.DeleteFunc(listed, func(a *listedAlloc) bool {
		job := current[a.JobKey()]
		return job == nil || a.CreateIndex < job.CreateIndex || a.Terminal() && !failing[a.JobKey()]
	})
	var samples []model.NamespacedID
	for _, a := range listed {
		key := jobVersion{a.JobKey(), a.JobVersion}
		if _, known := versions[key]; !known {
			versions[key], samples = nil, append(samples, model.NamespacedID{Namespace: a.Namespace, ID: a.ID})
		}
	}
	whole, _, err := each[struct{ Job *model.Job }](ctx, r.client, "/v1/allocation/", samples) // listing them took the same right
	for _, a := range whole {
		if a.Job != nil {
			versions[jobVersion{a.Job.Key(), a.Job.Version}] = a.Job
		}
	}
	for _, a := range listed {
		if a.Job = versions[jobVersion{a.JobKey(), a.JobVersion}]; a.Job != nil {
			r.cluster.Allocs = append(r.cluster.Allocs, &a.Allocation)
		}
	}
	return err
}

func (r *reader) nodes(ctx context.Context) error {
	ids, err := list[model.NamespacedID](ctx, r.client, "/v1/nodes", nil)
	if err == nil {
		r.cluster.Nodes, _, err = each[model.Node](ctx, r.client, "/v1/node/", ids) // listing them took the same right
	}
	return err
}

func (r *reader) hostVolumes(ctx context.Context) (err error) {
	r.cluster.HostVolumes, err = list[*model.HostVolumeStub](ctx, r.client, "/v1/volumes", map[string]string{"type": "host"})
	return err
}

func (r *reader) csiVolumes(ctx context.Context) (err error) {
	r.others.CSIVolumes, err = list[*nomadstate.Named](ctx, r.client, "/v1/volumes", map[string]string{"type": "csi"})
	return err
}

func (r *reader) namespaces(ctx context.Context) (err error) {
	r.others.Namespaces, err = list[*model.Namespace](ctx, r.client, "/v1/namespaces", nil)
	return err
}

func (r *reader) authMethods(ctx context.Context) error {
	_, err := r.client.Raw().Query("/v1/acl/auth-methods", &r.others.ACLAuthMethods, cmd.Query(ctx, ""))
	return err
}

// reach works out from the token's policies whether the lists were whole: servers leave out what it may not see, without a word.
func (r *reader) reach(ctx context.Context) error {
	query := cmd.Query(ctx, "")
	stubs, _, err := r.client.ACLPolicies().List(query)
	if err != nil {
		return err
	}
	token, _, err := r.client.ACLTokens().Self(query)
	if err != nil || token.Type == "management" {
		return err
	}
	var policies []*model.ACLPolicy
	for _, stub := range stubs {
		policy, _, err := r.client.ACLPolicies().Info(stub.Name, query)
		if err != nil {
			return err
		}
		policies = append(policies, &model.ACLPolicy{Name: policy.Name, Rules: policy.Rules})
	}
	rights, err := new(acl.Compiler).Compile(policies)
	if err != nil {
		return err
	}
	const all, lacks = api.AllNamespacesNamespace, "%s in other namespaces, if there are any: the token does not have %s in every namespace"
	if !rights.InNamespace(all, "list-jobs") || !rights.InNamespace(all, "read-job") {
		r.unread(lacks, "Jobs and allocations", "list-jobs and read-job")
	}
	if !rights.InNamespace(all, "host-volume-read") || !rights.InNamespace(all, "csi-list-volume") {
		r.unread(lacks, "Volumes", "host-volume-read and csi-list-volume")
	}
	return nil
}
