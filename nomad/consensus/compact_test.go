package consensus

import (
	"testing"

	"github.com/hashicorp/raft"
	"github.com/shoenig/test/must"
)

type deletions struct {
	raft.LogStore
	ranges [][2]uint64
}

func (d *deletions) DeleteRange(from, to uint64) error {
	d.ranges = append(d.ranges, [2]uint64{from, to})
	return d.LogStore.DeleteRange(from, to)
}

func TestOnlyTheStartOfTheLogIsDeletedInSteps(t *testing.T) {
	const last = 3 * trimStep
	for _, want := range [][][2]uint64{
		{{1, 10}},
		{{1, trimStep}},
		{{1, trimStep}, {trimStep + 1, 2 * trimStep}, {2*trimStep + 1, 2*trimStep + 1}},
		{{5, last}},
		{{1, last}},
	} {
		log := &deletions{LogStore: raft.NewInmemStore()}
		for i := range uint64(last) {
			must.NoError(t, log.StoreLog(&raft.Log{Index: i + 1}))
		}
		must.NoError(t, steppedLog{log}.DeleteRange(want[0][0], want[len(want)-1][1]))
		must.Eq(t, want, log.ranges)
	}
}
