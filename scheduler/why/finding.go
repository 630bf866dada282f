package why

import (
	"fmt"
	"time"

	"github.com/drover-sched/drover/internal/model"
)

// finding is a model.Finding in the making.
type finding struct{ *model.Finding }

func newFinding(state model.Standing, cause model.Cause, format string, args ...any) finding {
	return finding{&model.Finding{Cause: cause, State: state, Text: fmt.Sprintf(format, args...)}}
}

func stuck(cause model.Cause, format string, args ...any) finding {
	return newFinding(model.StandingStuck, cause, format, args...)
}

func waiting(cause model.Cause, format string, args ...any) finding {
	return newFinding(model.StandingWaiting, cause, format, args...)
}

func idle(cause model.Cause, format string, args ...any) finding {
	return newFinding(model.StandingIdle, cause, format, args...)
}

// note adds a line of evidence.
func (f finding) note(format string, args ...any) {
	f.Evidence = append(f.Evidence, fmt.Sprintf(format, args...))
}

// advise adds a thing to do. The command may be empty.
func (f finding) advise(text, command string) {
	f.Advice = append(f.Advice, model.Advice{Text: text, Command: command})
}

func (f finding) dueAt(at time.Time) { f.Due = new(at.UTC()) }
