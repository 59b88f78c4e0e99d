//go:build unix && !linux && !darwin

package proc

import "errors"

var state, started, startTime = psState, psStarted, psStartTime

func everyState() (map[int]State, error) { return nil, errors.ErrUnsupported }
