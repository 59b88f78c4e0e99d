package plan

import "time"

// A Machine is what the system says of its memory, in bytes. Each system gives the
// figures that it has, and leaves the rest zero, which is never short.
type Machine struct {
	Total     int64
	Available int64 // without swapping; 0 if it is not known
	FreeSwap  int64
	Pressure  Pressure
	// CriticalFor is how long Pressure has been Critical.
	CriticalFor time.Duration
}

// Pressure is how hard macOS has to work to make room. The numbers are its own.
type Pressure int

// The levels above normal.
const (
	Warning  Pressure = 2
	Critical Pressure = 4
)

// criticalLimit is how long macOS gets to compress and swap its way out.
const criticalLimit = 2 * time.Second

// Left returns what the machine can still make room for, or 0 if that is not known.
func (m Machine) Left() int64 { return m.Available + m.FreeSwap }

// Reserve is what must be left for the machine not to be short.
func (m Machine) Reserve() int64 { return min(m.Total/10, 1<<30) }

// Short reports whether the machine cannot make room. That little is free is not enough.
func (m Machine) Short() bool {
	return m.Available > 0 && m.Left() < m.Reserve() || m.CriticalFor >= criticalLimit
}
