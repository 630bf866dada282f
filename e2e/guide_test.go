package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

// shop returns a web service of two instances, each of which leaves its address in a directory.
// One template restarts it if it ever renders otherwise, and its disk lists the allocations that it has served.
func shop(a *harness.Agent, addresses string) *api.Job {
	job := a.WebService("shop")
	group := job.TaskGroups[0]
	group.Count, group.EphemeralDisk.Migrate, group.EphemeralDisk.Sticky = new(2), new(true), new(true)
	group.Migrate = &api.MigrateStrategy{MinHealthyTime: new(100 * time.Millisecond)}
	group.RestartPolicy = nil
	service := native("shop")
	service.Checks = []api.ServiceCheck{{Type: "tcp", Interval: time.Second, Timeout: time.Second}}
	group.Services = []*api.Service{service}
	task := group.Tasks[0]
	task.Env["ADDRESSES"] = addresses
	args := task.Config["args"].([]string)
	args[1] = `echo $NOMAD_ALLOC_ID >>local/line; printf $NOMAD_ADDR_http >"$ADDRESSES/$NOMAD_ALLOC_ID"; ` + args[1]
	task.Templates = []*api.Template{
		promptTemplate(itemOf("nomad/jobs/shop"), "local/fixed", "restart"),
		promptTemplate(itemOf("nomad/jobs/shop/group"), "local/news", "noop"),
	}
	return job
}

// askAny succeeds if an instance at one of the addresses answers, as behind a balancer.
func askAny(addresses string) error {
	files, err := os.ReadDir(addresses)
	for _, file := range files {
		address, _ := os.ReadFile(filepath.Join(addresses, file.Name()))
		if len(address) == 0 { // it is being written
			continue
		}
		status, _, failure := harness.Fetch(http.MethodGet, "http://"+string(address), "")
		if status == http.StatusOK {
			return nil
		}
		err = errors.Join(err, failure)
	}
	return fmt.Errorf("none of %d instances answers: %w", len(files), err)
}

// keepAsking fails the test if the service is ever without an answer, until the function that it returns is called.
func keepAsking(t *testing.T, addresses string) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var asking sync.WaitGroup
	asking.Go(func() {
		answers := 0
		for tick := time.Tick(20 * time.Millisecond); ctx.Err() == nil; <-tick {
			// The second try is for a list of addresses that grew old while this goroutine had no processor.
			if err := askAny(addresses); err != nil && askAny(addresses) != nil {
				t.Errorf("after %d answers, at %v: %v", answers, time.Now(), err)
				return
			}
			answers++
		}
		t.Logf("the service gave %d answers", answers)
	})
	return func() {
		cancel()
		asking.Wait()
	}
}

// changeover is a cluster on its way through the guide.
type changeover struct {
	*guide
	servers, clients []*machine
}

// settled waits until both instances are healthy and in the catalogue, and returns them.
func (c *changeover) settled() (allocs []*api.Allocation) {
	first := c.servers[0]
	harness.Eventually(c.t, "the shop has settled", func() error {
		allocs = first.WaitForAllocs("shop", "running", 2)
		services, _, err := first.API.Services().Get("shop", nil)
		if err != nil {
			return err
		}
		for _, alloc := range allocs {
			healthy := alloc.DeploymentStatus != nil && alloc.DeploymentStatus.Healthy != nil && *alloc.DeploymentStatus.Healthy
			listed := slices.ContainsFunc(services, func(s *api.ServiceRegistration) bool { return s.AllocID == alloc.ID })
			if !healthy || !listed || alloc.DesiredStatus != api.AllocDesiredStatusRun {
				return fmt.Errorf("%s is healthy: %t, listed: %t, and to %s", alloc.ID, healthy, listed, alloc.DesiredStatus)
			}
		}
		return nil
	})
	return allocs
}

func (c *changeover) read(alloc *api.Allocation, name string) string {
	_, text := c.servers[0].HTTP(http.MethodGet, "/v1/client/fs/cat/"+alloc.ID+"?path=task/local/"+name, "")
	return text
}

func (c *changeover) changeClient(heading string, client *machine, toDrover bool) {
	id := nodeOf(c.t, client.Agent).ID
	c.follow(heading, 0, func() { c.settled() }, client)
	waitForProduct(c.t, client.Agent, toDrover)
	client.WaitReady()
	must.Eq(c.t, id, nodeOf(c.t, client.Agent).ID)
	for _, alloc := range c.settled() {
		must.NotEq(c.t, id, alloc.NodeID)
		harness.WaitForText(c.t, strings.TrimPrefix(alloc.PreviousAllocation+"\n"+alloc.ID, "\n"), func() string { return c.read(alloc, "line") })
	}
}

// changeServers expects steps to leave the tasks alone, and their identities good for the servers that then run.
func (c *changeover) changeServers(toDrover bool, steps func()) {
	first, pids := c.servers[0], map[string]int{}
	for _, alloc := range c.settled() {
		pids[alloc.ID] = first.PID(alloc)
	}
	steps()
	c.follow("Resume", 0, func() { waitForVoters(c.t, c.servers[0].Agent, c.servers[1].Agent, c.servers[2].Agent) }, first)
	for _, server := range c.servers {
		self, err := server.API.Agent().Self()
		must.NoError(c.t, err)
		must.Eq(c.t, toDrover, self.Member.Tags["role"] == "drover")
	}
	news := time.Now().String()
	setVariable(c.t, first.Agent, "nomad/jobs/shop/group", news)
	for _, alloc := range c.settled() {
		harness.WaitForText(c.t, news, func() string { return c.read(alloc, "news") })
		must.Eq(c.t, pids[alloc.ID], first.PID(alloc))
		must.True(c.t, harness.Alive(pids[alloc.ID]))
	}
}

func (c *changeover) restoreAndStart() {
	c.follow("Restore", 0, nil, c.servers[0])
	c.follow("Start", 0, nil, c.servers[0])
	c.follow("Start", 1, nil, c.servers[1:]...)
}

func TestTheMigrationGuideThereAndBack(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	harness.Isolated(t, func(t *testing.T) {
		cluster := newSecureCluster(t, harness.Stock(t), 3, "autopilot {\n server_stabilization_time = \"100ms\"\n}\n")
		c := &changeover{guide: readGuide(t)}
		for _, server := range cluster.servers {
			c.servers = append(c.servers, newMachine(t, server))
		}
		for range 2 {
			c.clients = append(c.clients, newMachine(t, cluster.addClient(harness.Stock(t), "")))
		}
		first, addresses := c.servers[0], t.TempDir()
		setVariable(t, first.Agent, "nomad/jobs/shop", "fixed")
		setVariable(t, first.Agent, "nomad/jobs/shop/group", "none")
		first.Register(shop(first.Agent, addresses))
		c.settled()
		defer keepAsking(t, addresses)()

		c.follow("1. Check", 0, nil, first, c.clients[0])
		for _, client := range c.clients {
			c.changeClient("2. Change the clients", client, true)
		}
		saveAndStop := func() {
			c.follow("Save", 0, nil, first)
			c.follow("Stop", 0, nil, c.servers...)
		}
		c.changeServers(false, func() {
			saveAndStop()
			c.follow("Restore", 0, nil, first)
			c.follow("Before clients have seen the new servers", 0, nil, c.servers...)
		})
		c.changeServers(true, func() {
			saveAndStop()
			c.restoreAndStart()
		})

		// In this order Drover's servers place the tasks, and Nomad's client runs them while the servers go back.
		c.changeClient("A client", c.clients[0], false)
		first.Run("node", "drain", "-enable", nodeOf(t, c.clients[1].Agent).ID)
		c.changeServers(false, func() {
			c.follow("The servers", 0, nil, first)
			c.follow("The servers", 1, nil, c.servers...)
			c.restoreAndStart()
		})
		c.changeClient("A client", c.clients[1], false)
		first.RunJob(harness.Service("after", "exec sleep 600"))
	})
}
