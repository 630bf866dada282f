package job

import (
	"testing"

	"github.com/shoenig/test/must"
)

func TestBatchSize(t *testing.T) {
	for text, want := range map[string]int{"1": 1, "20": 20, "1%": 1, "25%": 3, "100%": 10, "9223372036854775807%": 10} {
		var p pace
		must.NoError(t, p.setSize(text))
		must.Eq(t, want, p.batchSize(10), must.Sprint(text))
	}
	for _, text := range []string{"", "%", "0", "0%", "-1", "1.5", "5%%"} {
		must.Error(t, new(pace).setSize(text), must.Sprint(text))
	}
}

func TestQuestionsNeedATerminal(t *testing.T) {
	must.ErrorContains(t, (&pace{}).check(false), "-on-error")
	must.ErrorContains(t, (&pace{askWait: true, failFast: true}).check(false), "-batch-wait")
	must.NoError(t, (&pace{failFast: true}).check(false))
	must.NoError(t, (&pace{askWait: true, yes: true}).check(false))
	must.NoError(t, (&pace{askWait: true}).check(true))
}
