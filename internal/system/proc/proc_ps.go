//go:build unix && !linux && !darwin

package proc

import "errors"

var (
	state     = psState
	started   = psStarted
	startTime = psStartTime
)

func everyState() (map[int]State, error) { return nil, errors.ErrUnsupported }
