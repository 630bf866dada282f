package chaos

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/shoenig/test/must"
)

// stormTime leaves a round of about a minute time for its rewind and its checks.
const stormTime = 48 * time.Second

// strike is one fault in the plan of a storm.
type strike struct {
	fault     fault
	at, lasts time.Duration
	// machine picks the client, or else the server: below leaderOdds it is the leader.
	machine int
	variant int
}

// planStorm deals every kind of fault once. The servers share a lane and each client has its own.
// A lane's strikes follow each other, and those of different lanes overlap.
func planStorm(dice *rand.Rand) (lanes [4][]strike) {
	for _, f := range shuffled(dice, serverFaults) {
		lanes[3] = append(lanes[3], strike{fault: f, machine: dice.IntN(leaderOdds + 2)})
	}
	for i, f := range shuffled(dice, clientFaults) {
		lanes[i%3] = append(lanes[i%3], strike{fault: f, machine: i % 3})
	}
	for _, lane := range lanes {
		slot := stormTime / time.Duration(len(lane))
		for i := range lane {
			s := &lane[i]
			s.lasts, s.variant = between(dice, time.Second, slot*3/4), dice.IntN(1<<16)
			s.at = time.Duration(i)*slot + between(dice, 0, slot-s.lasts)
		}
	}
	return lanes
}

func TestEveryStormHasEveryFault(t *testing.T) {
	for seed := range uint64(100) {
		kinds := map[string]bool{}
		for _, lane := range planStorm((&world{seed: seed}).dice("storm")) {
			var free time.Duration
			for _, s := range lane {
				must.GreaterEq(t, free, s.at)
				free, kinds[s.fault.name] = s.at+s.lasts, true
			}
			must.LessEq(t, stormTime, free)
		}
		must.MapLen(t, len(serverFaults)+len(clientFaults), kinds)
	}
}
