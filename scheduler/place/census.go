package place

import (
	"fmt"
	"maps"
	"strconv"

	"github.com/drover-sched/drover/internal/model"
)

// byNode is the attribute that tells every node apart.
const byNode = "${node.unique.id}"

// census counts a job's live allocations by the attributes of their nodes.
type census struct {
	residents map[resident]int
	tallies   map[tallyKey]*tally
}

type resident struct {
	node  *model.Node
	group string
}

type tallyKey struct {
	attribute string
	group     string // empty for the whole job
}

// tally counts allocations by the value of one attribute.
type tally struct {
	tallyKey
	cells map[string]*cell
}

// cell is the count for one value. Candidates keep the pointer, and so see it change.
type cell struct {
	value string
	count int
}

func newCensus() *census {
	return &census{residents: map[resident]int{}, tallies: map[tallyKey]*tally{}}
}

// fork returns a census that changes apart from c.
func (c *census) fork() *census {
	return &census{residents: maps.Clone(c.residents), tallies: map[tallyKey]*tally{}}
}

// add counts n more allocations of a group on a node, or fewer if n is negative.
func (c *census) add(node *model.Node, group string, n int) {
	r := resident{node, group}
	c.residents[r] += n
	for _, t := range c.tallies {
		t.add(r, n)
	}
}

// tally returns the counts by an attribute, which are kept up to date from then on.
func (c *census) tally(attribute, group string) *tally {
	key := tallyKey{attribute, group}
	t, ok := c.tallies[key]
	if !ok {
		t = &tally{key, map[string]*cell{}}
		for r, n := range c.residents {
			t.add(r, n)
		}
		c.tallies[key] = t
	}
	return t
}

func (t *tally) add(r resident, n int) {
	if t.group != "" && t.group != r.group {
		return
	}
	if c := t.cellOf(r.node); c != nil {
		c.count += n
	}
}

// cellOf returns the cell of a node's value, or nil if the node lacks the attribute.
func (t *tally) cellOf(node *model.Node) *cell {
	value, ok := resolve(t.attribute, node)
	if !ok {
		return nil
	}
	c, ok := t.cells[value]
	if !ok {
		c = &cell{value: value}
		t.cells[value] = c
	}
	return c
}

// countOn returns the count for a node's value.
func (t *tally) countOn(node *model.Node) int {
	if value, ok := resolve(t.attribute, node); ok && t.cells[value] != nil {
		return t.cells[value].count
	}
	return 0
}

// limit is a distinct_hosts or distinct_property constraint.
type limit struct {
	*tally
	most int
	op   model.Operator
}

// limitsOf returns the limits on a group. Those of the job count all its groups together.
func (c *census) limitsOf(job *model.Job, group *model.TaskGroup) []limit {
	var limits []limit
	collect := func(constraints []*model.Constraint, scope string) {
		for _, con := range constraints {
			switch con.Operand {
			case model.OpDistinctHosts:
				if on, err := strconv.ParseBool(con.RTarget); on || err != nil {
					limits = append(limits, limit{c.tally(byNode, scope), 1, con.Operand})
				}
			case model.OpDistinctProperty:
				most, _ := strconv.Atoi(con.RTarget) // empty means one
				limits = append(limits, limit{c.tally(con.LTarget, scope), max(1, most), con.Operand})
			default:
			}
		}
	}
	collect(job.Constraints, "")
	collect(groupConstraints(group), group.Name)
	return limits
}

// exceeded returns why one more allocation on a node would break a limit, or nothing.
func exceeded(limits []limit, node *model.Node) string {
	for _, l := range limits {
		switch c := l.cellOf(node); {
		case c == nil:
			return fmt.Sprintf("missing property %q", l.attribute)
		case c.count < l.most:
		case l.op == model.OpDistinctHosts:
			return string(l.op)
		default:
			return fmt.Sprintf("%s: %s=%s used by %d allocs", l.op, l.attribute, c.value, c.count)
		}
	}
	return ""
}
