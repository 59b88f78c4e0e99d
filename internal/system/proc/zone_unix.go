//go:build unix

package proc

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	systemZone = "/etc/localtime"
	zoneFolder = "/usr/share/zoneinfo"
)

// zoneFile loads the zone from the file that the C library would read, and
// reports false when only the C library can tell the local time.
//
// time.Local will not do: it falls back to UTC in silence, may come from a
// database that ps cannot see, and can be replaced by the program.
func zoneFile() (*time.Location, bool) {
	name, set := os.LookupEnv("TZ")
	switch {
	case !set:
		name = systemZone
	case name == "" || name == "UTC":
		return time.UTC, true
	case strings.Contains(name, "right/"): // counts leap seconds, which Go does not
		return nil, false
	}
	name = strings.TrimPrefix(name, ":")
	if !filepath.IsAbs(name) {
		name = filepath.Join(cmp.Or(os.Getenv("TZDIR"), zoneFolder), name)
	}
	data, err := os.ReadFile(name)
	if !set && errors.Is(err, fs.ErrNotExist) {
		return time.UTC, true
	}
	zone, err := time.LoadLocationFromTZData(name, data)
	return zone, err == nil
}

// Zone returns the time zone that ps prints in. It differs from time.Local
// for a TZ such as JST-9, which Go takes for UTC.
func Zone() *time.Location {
	if zone, ok := zoneFile(); ok {
		return zone
	}
	text, textErr := StartTime(os.Getpid())
	instant, instantErr := Started(os.Getpid())
	wall, wallErr := time.Parse(time.ANSIC, text)
	if errors.Join(textErr, instantErr, wallErr) != nil {
		return time.Local
	}
	return time.FixedZone("", int(wall.Sub(instant).Seconds()))
}
