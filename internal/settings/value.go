package settings

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/docker/go-units"
)

// Duration reads 90s, 10m or 1h30m, or a bare number of seconds.
func Duration(typed string) (time.Duration, error) {
	spelled := typed
	if strings.Trim(typed, "0123456789.") == "" {
		spelled += "s"
	}
	d, err := time.ParseDuration(spelled)
	if err != nil || d < 0 {
		return 0, fmt.Errorf("takes seconds or a duration such as 90s, 10m or 1h30m, not %q", typed)
	}
	return d, nil
}

// Unexpanded refuses a path that was meant for a shell to expand. Taken as it
// is, it would name another file in each working folder.
func Unexpanded(path string) error {
	if strings.IndexAny(path, "~$%") == 0 {
		return fmt.Errorf("nothing expands the %c at the start of %s", path[0], path)
	}
	return nil
}

// Size reads 4G, 4Gi, 4GiB, 1.5g or 512MB, all in powers of 1024.
func Size(typed string) (int64, error) {
	spelled := typed
	if strings.HasSuffix(strings.ToLower(typed), "i") { // as Kubernetes writes it
		spelled += "B"
	}
	bytes, err := units.RAMInBytes(spelled)
	hasUnit := strings.ContainsAny(typed, "kKmMgGtT")
	if err != nil || !hasUnit || bytes <= 0 || bytes >= 1<<52 {
		return 0, fmt.Errorf("takes a size with a unit, such as 512M or 4G, not %q", typed)
	}
	return bytes, nil
}

// Switch reads a setting that is on or off.
func Switch(typed string) (bool, error) {
	switch strings.ToLower(typed) {
	case "1", "true", "on", "yes":
		return true, nil
	case "0", "false", "off", "no":
		return false, nil
	}
	return false, fmt.Errorf("takes 1 or true to turn it on, or 0 or false, not %q", typed)
}

// MaxSteps is the highest limit on steps.
const MaxSteps = 1024

// StepsOff is the limit of a user who has written "off". Unlike 0, which means that nothing
// is set, it wins over other settings.
const StepsOff = -1

// StepsText undoes [Steps].
func StepsText(turns int) string { return orOff(turns > 0, strconv.Itoa(turns)) }

// Steps reads a limit on steps.
func Steps(typed string) (int, error) {
	if isOff(typed) {
		return StepsOff, nil
	}
	n, err := strconv.Atoi(typed)
	if err != nil || n < 1 || n > MaxSteps {
		return 0, fmt.Errorf("takes off, or a whole number from 1 to %d, not %q", MaxSteps, typed)
	}
	return n, nil
}
