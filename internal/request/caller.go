package request

import "fmt"

// A Caller is a way in which a user asks for the lock. It decides what advice can be
// followed: a flag, an option or a variable.
type Caller int

// The callers.
const (
	Library Caller = iota
	Mage
	CommandLine
	// Shim and Taskfile are the command too, but their users can pass no flag.
	Shim
	Taskfile
)

// IsCommand reports whether the run is a heavy-lock process, and not part of a Go program.
func (c Caller) IsCommand() bool { return c == CommandLine || c == Shim || c == Taskfile }

// option words the setting of a field of heavylock.Options.
func (c Caller) option(field string) string {
	if c == Mage {
		return "magehelpers.Configure(heavylock.Options{" + field + "})"
	}
	return "heavylock.Options{" + field + "}"
}

// HowToAllow says how to let a run use some MiB.
func (c Caller) HowToAllow(mebibytes int64) string {
	switch c {
	case CommandLine:
		return fmt.Sprintf("give it a larger need with --memory %dM", mebibytes)
	case Shim, Taskfile:
		return fmt.Sprintf("run it with HEAVY_LOCK_BUDGET=%dM, or give it that need under [needs] in the settings file", mebibytes)
	}
	return "give it a larger need with " + c.option(fmt.Sprintf("Memory: %d << 20", mebibytes))
}

// HowToMakeRoom says how to keep others from taking the MiB that a run needs.
func (c Caller) HowToMakeRoom(mebibytes int64) string {
	switch c {
	case CommandLine:
		return c.HowToAllow(mebibytes) + ", or run it with --alone"
	case Shim, Taskfile:
		return fmt.Sprintf("run it alone with HEAVY_LOCK_SLOTS=1, or give it a need of %dM under [needs] in the settings file", mebibytes)
	}
	return c.HowToAllow(mebibytes) + ", or run it with " + c.option("Alone: true")
}

// StepsOption words a limit on steps.
func (c Caller) StepsOption(n int) string {
	switch c {
	case CommandLine:
		return fmt.Sprint("--steps ", n)
	case Shim, Taskfile:
		return fmt.Sprint("HEAVY_LOCK_STEPS=", n)
	}
	return c.option(fmt.Sprint("Steps: ", n))
}
