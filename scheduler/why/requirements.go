package why

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/quote"
	"github.com/drover-sched/drover/scheduler/place"
)

// written returns a constraint much as a jobspec has it.
func written(c *model.Constraint) string {
	side := func(target string) string {
		if isReference(target) {
			return target
		}
		return strconv.Quote(target)
	}
	if c.Operand == model.OpIsSet || c.Operand == model.OpIsNotSet {
		return side(c.LTarget) + " " + string(c.Operand)
	}
	return side(c.LTarget) + " " + string(c.Operand) + " " + side(c.RTarget)
}

func isReference(target string) bool { return strings.HasPrefix(target, "${") }

// valuesOf counts nodes by their values of a target.
func valuesOf(target string, verdicts []place.Verdict) tally {
	raw, values := tally{}, tally{}
	for _, v := range verdicts {
		if value, ok := place.Value(target, v.Node); ok {
			raw[value]++
		} else {
			values["not set"]++
		}
	}
	for value, n := range raw {
		values[strconv.Quote(clip(value, maxValueLength))] += n
	}
	return values
}

func adviseNodeStatus(f finding, text string, node *model.Node) {
	f.advise(text, quote.Nomad("node status -verbose").Line(short(node.ID)))
}

func (in *inquiry) constraint(r refusal, b *barred) finding {
	c := b.Constraint
	f := stuck(model.CauseConstraint, "The constraint %s rules out %s.", written(c), r.share(b))
	const mend = "Change the constraint, or add a node that meets it"
	for _, target := range []string{c.LTarget, c.RTarget} {
		if isReference(target) && in.seesNodes() {
			f.note("%s is %s.", target, valuesOf(target, b.verdicts))
		}
	}
	if origin, ok := origins[c.ImpliedBy()]; ok {
		f.note("%s implies such a constraint.", origin.feature)
		f.advise(origin.advice, "")
		return f
	}
	if !in.seesNodes() {
		f.advise(mend, "")
		return f
	}
	node := b.verdicts[0].Node
	key, isMeta := strings.CutPrefix(strings.TrimSuffix(c.LTarget, "}"), "${meta.")
	if isMeta && !isReference(c.RTarget) && slices.Contains([]model.Operator{model.OpEqual, model.OpEqualEqual, model.OpIs}, c.Operand) {
		f.advise("Change the constraint, or give a node that value", quote.Nomad("node meta apply").Option("node-id", short(node.ID)).Line(key+"="+c.RTarget))
	} else {
		adviseNodeStatus(f, mend+". To see all that one has", node)
	}
	return f
}

// origin is something in a group for which registration adds a constraint, which the user never wrote.
type origin struct{ feature, advice string }

var origins = map[model.Feature]origin{
	model.FeatureConsul:    {"A service whose provider is Consul, the default,", `Give a client a Consul agent, or give the service provider = "nomad"`},
	model.FeatureVault:     {"A vault block", "Enable Vault in a client's configuration, or drop the block"},
	model.FeatureSecret:    {"A secret block", "Name a provider that the clients have"},
	model.FeatureSignals:   {"A kill_signal or change_signal", "Name a signal that the nodes have"},
	model.FeatureBridge:    {"A bridge network", "Install the CNI reference plugins in a client's cni_path"},
	model.FeatureDiscovery: {`A service with provider = "nomad"`, "Enable nomad_service_discovery in a client's configuration"},
}

func (in *inquiry) drivers(r refusal, b *barred) finding {
	var used []string
	for _, task := range r.Group.Tasks {
		used = append(used, task.Driver)
	}
	used = slices.Compact(slices.Sorted(slices.Values(used)))
	if !in.seesNodes() {
		f := stuck(model.CauseDriver, "The driver %s is missing on %s.", strings.Join(quoted(used), " or "), r.share(b))
		f.advise("Install and enable the driver on a node, or use another", "")
		return f
	}
	var missing []string
	states := tally{}
	for _, name := range used {
		for _, v := range b.verdicts {
			if !place.HasDriver(v.Node, name) {
				missing = append(missing, name)
				states[driverState(name, v.Node.Drivers[name])]++
			}
		}
	}
	f := stuck(model.CauseDriver, "The driver %s is missing on %s.", strings.Join(quoted(slices.Compact(missing)), " or "), r.share(b))
	states.noteEach(f)
	adviseNodeStatus(f, "Install and enable the driver on a node, or use another. To see those that one has", b.verdicts[0].Node)
	return f
}

func driverState(name string, info *model.DriverInfo) string {
	if info == nil {
		return name + " is not loaded"
	}
	state := name + " is unhealthy"
	if !info.Detected {
		state = name + " is not detected"
	}
	if info.HealthDescription != "" {
		state += ": " + info.HealthDescription
	}
	return state
}

func (in *inquiry) network(r refusal, b *barred) finding {
	f := stuck(model.CauseNetwork, "The host network %q is missing on %s.", b.Name, r.share(b))
	mend := "Add a host_network block to a client's configuration, or name another in the port"
	if b.Kind == place.MissingNetwork {
		f.Text = fmt.Sprintf("The network mode %q is missing on %s.", b.Name, r.share(b))
		mend = "Give a client that runs as root the CNI plugins and configuration that the mode needs, or use another mode"
	}
	f.advise(mend, "")
	if !in.seesNodes() {
		return f
	}
	offered := tally{}
	for _, v := range b.verdicts {
		var names []string
		for _, network := range v.Node.NodeResources.NodeNetworks {
			if b.Kind == place.MissingNetwork {
				names = append(names, network.Mode)
				continue
			}
			for _, address := range network.Addresses {
				names = append(names, address.Alias)
			}
		}
		for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
			offered[strconv.Quote(name)]++
		}
	}
	f.note("There is %s.", cmp.Or(offered.String(), "no other"))
	return f
}

func (in *inquiry) distinct(g *group, r refusal, b *barred) (f finding) {
	if b.Kind == place.SharedHost {
		f = stuck(model.CauseDistinct, "distinct_hosts allows one allocation on a node, which rules out %s.", r.share(b))
		f.advise("Add a node, or drop the constraint", "")
	} else {
		f = stuck(model.CauseDistinct, "distinct_property allows %s for each value of %s, which rules out %s.",
			count(b.Number, "allocation"), b.Name, r.share(b))
		if in.seesNodes() {
			f.note("%s is %s.", b.Name, valuesOf(b.Name, b.verdicts))
		}
		f.advise("Add a node with another value, or raise the limit", "")
	}
	in.adviseFewer(f, g)
	return f
}
