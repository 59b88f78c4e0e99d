//go:build unix

package proc

import (
	"os"
	"strings"
	"time"
)

// A kinfo is what we use of macOS's struct kinfo_proc. Its decoding is built
// on every Unix, so that the tests compare it with ps wherever they run.
type kinfo struct {
	stat          int8
	parent, group int32
	startSeconds  int64
}

// The values of p_stat, from XNU's sys/proc.h.
const (
	statStopped = 4
	statZombie  = 5
)

func (k kinfo) state() State {
	return State{Parent: int(k.parent), Group: int(k.group), Zombie: k.stat == statZombie, Stopped: k.stat == statStopped}
}

func (k kinfo) started() time.Time { return time.Unix(k.startSeconds, 0) }

func (k kinfo) startTime() string {
	zone, ok := zoneFile()
	if !ok {
		zone = zoneRule(os.Getenv("TZ"))
	}
	return k.started().In(zone).Format(time.ANSIC)
}

// zoneRule reads a POSIX rule such as JST-9, and like the C library takes one
// that is malformed for UTC. Go reads such a rule only at the end of a zone
// file, so this builds a file that has nothing else.
func zoneRule(rule string) *time.Location {
	// A header, six counts that give one zone type and four bytes of name, and those.
	block := "TZif2" + strings.Repeat("\x00", 15+4*4) + "\x00\x00\x00\x01\x00\x00\x00\x04" + strings.Repeat("\x00", 6) + "UTC\x00"
	zone, err := time.LoadLocationFromTZData(rule, []byte(block+block+"\n"+strings.TrimPrefix(rule, ":")+"\n"))
	if err != nil {
		return time.UTC
	}
	return zone
}
