package jobspec

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/shoenig/test/must"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == ChildCommand {
		os.Exit(RunChild())
	}
	m.Run()
}

func text(spec string) string { return string(source(spec).Body) }

func TestIsolatedGivesTheSameJob(t *testing.T) {
	for _, spec := range []string{everything(), inConfig(`{ n = [9007199254740993, 0.5, 1e30, null] }`)} {
		job, err := ParseIsolated(t.Context(), text(spec), "")
		must.NoError(t, err)
		must.Eq(t, mustParse(t, source(spec)), job)
	}
}

func TestIsolatedSeesOnlyItsArguments(t *testing.T) {
	t.Setenv("NOMAD_VAR_a", "leaked")
	spec := text(`variable "a" {} ; ` + inJob("name = var.a"))
	job, err := ParseIsolated(t.Context(), spec, "a = \"given\"\nspare = 1")
	must.NoError(t, err)
	must.Eq(t, "given", *job.Name)

	_, err = ParseIsolated(t.Context(), spec, "")
	must.StrContains(t, problems(t, err)[0], "input.hcl:1,10-13: Unset variable")
	_, err = ParseIsolated(t.Context(), text(inConfig(`fileexists("x")`)), "")
	must.ErrorContains(t, err, "filesystem function disabled")
}

func TestIsolatedMemoryIsLimited(t *testing.T) {
	_, err := ParseIsolated(t.Context(), text(inConfig(`indent(2000000000, "a\nb")`)), "")
	must.StrContains(t, problems(t, err)[0], "256 MiB")
}

func TestIsolatedTimeIsLimited(t *testing.T) {
	slow := childRequest{Job: source(inConfig(`bcrypt("x", 31)`)).Body}
	_, err := runChild(t.Context(), slow, 50*time.Millisecond)
	must.StrContains(t, problems(t, err)[0], "50ms of evaluation time")
}

func TestIsolatedWaitsForASlot(t *testing.T) {
	for range maxChildren {
		childSlots <- struct{}{}
		t.Cleanup(func() { <-childSlots })
	}
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := ParseIsolated(ctx, text(inJob("")), "")
	must.ErrorIs(t, err, context.DeadlineExceeded)
}
