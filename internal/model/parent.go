package model

// PeriodicConfig makes a job launch a child on a schedule.
type PeriodicConfig struct {
	Enabled         bool
	Spec            string // the older form of Specs
	Specs           []string
	SpecType        string
	ProhibitOverlap bool
	TimeZone        string
}

// PayloadRule says whether a dispatch may carry a payload.
type PayloadRule string

const (
	PayloadOptional  PayloadRule = "optional"
	PayloadRequired  PayloadRule = "required"
	PayloadForbidden PayloadRule = "forbidden"
)

// ParameterizedJobConfig makes a job launch a child each time it is dispatched.
type ParameterizedJobConfig struct {
	Payload      PayloadRule
	MetaRequired []string
	MetaOptional []string
}

// DispatchPayloadConfig names the file, under a task's local directory, that receives the payload.
type DispatchPayloadConfig struct {
	File string
}
