package proc

import (
	"errors"
	"time"
)

var errNoPs = errors.New("the protocol defines it by the output of ps, which Windows lacks; set CI=1 to run without the lock")

func exists(int) bool                { return true }
func state(int) (State, error)       { return State{}, errNoPs }
func started(int) (time.Time, error) { return time.Time{}, errNoPs }
func startTime(int) (string, error)  { return "", errNoPs }

func namespace() int64                  { return 0 }
func watch(int, func()) (func(), error) { return nil, errNoPs }

func everyState() (map[int]State, error) { return nil, errNoPs }
