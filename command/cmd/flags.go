package cmd

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"strconv"
)

// Flags is a command's flag set. Help is derived from it: a usage text is one or more
// sentences, and a word in back quotes names the flag's value.
type Flags struct {
	*flag.FlagSet

	general    map[string]bool // names of the flags that the frame declared
	refused    error
	ui         bool
	color      colorChoice
	connection connection
}

func newFlags(withAPI bool) *Flags {
	f := &Flags{FlagSet: flag.NewFlagSet("", flag.ContinueOnError), general: map[string]bool{}}
	f.SetOutput(io.Discard)
	f.color.declare(f)
	if withAPI {
		f.connection.declare(f)
	}
	f.VisitAll(func(declared *flag.Flag) { f.general[declared.Name] = true })
	return f
}

func (f *Flags) parse(args []string) error {
	if err := f.Parse(args); err != nil {
		return UsageError(err.Error())
	}
	return f.refused
}

// StringsVar declares a flag that may be repeated.
func (f *Flags) StringsVar(values *[]string, name, usage string) {
	f.Func(name, usage+" May be repeated.", func(value string) error {
		*values = append(*values, value)
		return nil
	})
}

// OptionalUintVar declares a flag for a version or index, where 0 is not the same as absent.
func (f *Flags) OptionalUintVar(value **uint64, name, usage string) {
	f.Func(name, usage, func(text string) error {
		if text == "" {
			return nil
		}
		n, err := strconv.ParseUint(text, 10, 64)
		if err != nil {
			return errors.New("not a whole number")
		}
		*value = &n
		return nil
	})
}

// Setting declares a flag that needs true or false. Unlike a switch, it also takes that as the next argument.
func (f *Flags) Setting(name, usage string, set func(on bool)) {
	f.Func(name, usage+" Give `true|false`.", func(text string) error {
		on, err := strconv.ParseBool(text)
		if err != nil {
			return errors.New("must be true or false")
		}
		set(on)
		return nil
	})
}

// NotSupported starts the help of an option that Drover lacks.
const NotSupported = "Not supported: "

// Reasons to refuse a command or an option.
const (
	Enterprise = "it belongs to Nomad Enterprise"
	NoCSI      = "it is for CSI volumes"
	NoConnect  = "it is for Consul Connect"
)

// Refuse declares a switch of Nomad's that Drover lacks. Turning it on fails the command.
func (f *Flags) Refuse(name, reason string) {
	f.BoolFunc(name, NotSupported+reason+".", f.refuser(name, reason))
}

// RefuseValue is Refuse for an option that takes a value. An empty one, or false, passes.
func (f *Flags) RefuseValue(name, reason string) {
	f.Func(name, NotSupported+reason+".", f.refuser(name, reason))
}

func (f *Flags) refuser(name, reason string) func(string) error {
	return func(value string) error {
		if on, err := strconv.ParseBool(value); value != "" && (on || err != nil) {
			f.refused = fmt.Errorf("The option -%s is not supported: %s.", name, reason)
		}
		return nil
	}
}

// Verbose declares -verbose.
func (f *Flags) Verbose(detail *Detail) {
	f.BoolVar(&detail.Verbose, "verbose", false, "Show whole IDs, exact times and more detail.")
}
