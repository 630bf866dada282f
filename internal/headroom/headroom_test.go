package headroom

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/shoenig/test/must"
	"github.com/shoenig/test/wait"
)

func TestRoomFollowsThePaceOfCollections(t *testing.T) {
	room := uint64(least)
	for range 10 {
		room = adjust(room, busy/2)
	}
	must.Eq(t, most, room)
	must.Eq(t, most, adjust(room, time.Second))
	must.Eq(t, least, adjust(room, 2*time.Minute))
}

func TestOnlyASmallHeapGetsMoreThanTheDefault(t *testing.T) {
	must.Eq(t, 100, percent(least, 0))
	must.Eq(t, 800, percent(most, 1<<20))
	must.Eq(t, 200, percent(most, 16<<20))
	must.Eq(t, 100, percent(most, 1<<30))
}

func TestKeepRaisesTheSettingAndPutsItBack(t *testing.T) {
	t.Setenv("GOGC", "")
	setting := func() uint64 {
		sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	stop := Keep()
	must.Wait(t, wait.InitialSuccess(wait.Timeout(time.Minute), wait.Gap(time.Millisecond), wait.BoolFunc(func() bool {
		runtime.GC()
		return setting() > defaultPercent
	})))
	stop()
	must.Eq(t, defaultPercent, setting())
}
