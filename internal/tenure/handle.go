package tenure

// A Handle is a *heavylock.Hold, which this package cannot name.
type Handle interface{ Release() error }

// Of returns the tenure behind a hold, or nil if another process took the lock.
// The package heavylock supplies it, so that the command and the Mage helpers
// can reach what users need not see.
var Of func(Handle) *Tenure
