package monitor

import (
	"context"

	"github.com/drover-sched/drover/command/cmd"
)

// Follow holds -detach and -verbose, for a command whose request makes an evaluation.
type Follow struct {
	cmd.Detail
	Detach bool
}

// Declare declares both flags.
func (f *Follow) Declare(flags *cmd.Flags) {
	flags.BoolVar(&f.Detach, "detach", false, "Print the evaluation's ID and return at once.")
	flags.Verbose(&f.Detail)
}

// Eval follows the evaluation or, with -detach, prints its ID. The ID is empty if the request made none.
func (f Follow) Eval(ctx context.Context, env *cmd.Env, namespace, id string) error {
	switch {
	case id == "":
	case f.Detach:
		env.Printf("Evaluation ID: %s", id)
	default:
		return Monitor{Env: env, Namespace: namespace, Detail: f.Detail}.Eval(ctx, id)
	}
	return nil
}
