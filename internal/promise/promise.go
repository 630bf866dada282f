// Package promise is what the two fault suites, sim and e2e/chaos, share: the
// names of what Drover promises, and the judge of what users were told about
// variables. See docs/reliability.md.
package promise

// Promise names an invariant in the report of a failure.
type Promise string

const (
	Durable      Promise = "no acknowledged write is lost"
	Linearizable Promise = "variables and locks are linearizable"
	OneCopy      Promise = "a task has one live copy"
	Fits         Promise = "no node is over-committed"
	Reconnects   Promise = "new work starts within the bound"
	Converges    Promise = "the cluster converges"
	StaysHeld    Promise = "held work never starts unasked"
	Revives      Promise = "held work starts when asked"
	Recounts     Promise = "every summary equals its recount"
	TemplateSafe Promise = "no template change fails a task"
	TemplateSeen Promise = "no template change is lost"
	StaysUp      Promise = "an agent ends only when it is told to"
	Tidy         Promise = "nothing is left over"
)
