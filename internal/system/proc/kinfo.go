//go:build unix

package proc

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// A kinfo is what we use of macOS's struct kinfo_proc. Its decoding is built
// on every Unix, so that the tests compare it with ps wherever they run.
type kinfo struct {
	stat          int8
	forked        bool
	parent, group int32
	startSeconds  int64
}

// The values of p_stat, from XNU's sys/proc.h.
const (
	statStopped = 4
	statZombie  = 5
)

func (k kinfo) state() State {
	return State{
		Parent:  int(k.parent),
		Group:   int(k.group),
		Zombie:  k.stat == statZombie,
		Stopped: k.stat == statStopped,
		Forked:  k.forked,
	}
}

func (k kinfo) started() time.Time { return time.Unix(k.startSeconds, 0) }

func (k kinfo) startTime() string { return k.started().In(setuidZone()).Format(time.ANSIC) }

// setuidZone returns the zone that macOS's ps prints in. It is setuid, so its C
// library puts the system's zone in place of a TZ that could lead out of the zones'
// folder: an absolute path, or anything with a dot. That library knows no TZDIR.
func setuidZone() *time.Location {
	tz, set := os.LookupEnv("TZ")
	name, onlyAFile := strings.CutPrefix(tz, ":")
	path := filepath.Join(zoneFolder, name)
	if !set || filepath.IsAbs(name) || strings.Contains(name, ".") {
		path = systemZone
	}
	data, _ := os.ReadFile(path)
	if zone, err := time.LoadLocationFromTZData(name, data); err == nil {
		return zone
	}
	if onlyAFile || path == systemZone {
		return time.UTC
	}
	return zoneRule(name)
}

// decodeProcArgs reads what the sysctl kern.procargs2 gives: the number of arguments,
// the program's path, padding, and then the arguments and the environment.
func decodeProcArgs(data []byte) (args, environment []string) {
	if len(data) < 4 {
		return nil, nil
	}
	count := int(binary.LittleEndian.Uint32(data))
	_, afterPath, _ := strings.Cut(string(data[4:]), "\x00")
	words := strings.Split(strings.TrimLeft(afterPath, "\x00"), "\x00")
	count = min(count, len(words))
	return words[:count], words[count:]
}

// zoneRule reads a POSIX rule such as JST-9, and like the C library takes one
// that is malformed for UTC. Go reads such a rule only at the end of a zone
// file, so this builds a file that has nothing else.
func zoneRule(rule string) *time.Location {
	// A header, six counts that give one zone type and four bytes of name, and those.
	block := "TZif2" + strings.Repeat("\x00", 15+4*4) + "\x00\x00\x00\x01\x00\x00\x00\x04" + strings.Repeat("\x00", 6) + "UTC\x00"
	zone, err := time.LoadLocationFromTZData(rule, []byte(block+block+"\n"+rule+"\n"))
	if err != nil {
		return time.UTC
	}
	return zone
}
