package plan

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// loading returns a job that keeps some of two processors busy.
func loading(load float64, length time.Duration) Job {
	return Job{Slots: 8, Budget: 100, Need: 1, Processors: 2, Load: load, Usual: length, Length: length, Began: noon}
}

func TestWhoFindsEnoughProcessors(t *testing.T) {
	suite := loading(2, time.Minute)
	overdue := loading(2, time.Second)
	overdue.Began = noon.Add(-time.Minute)
	for name, c := range map[string]struct {
		running []Job
		waiter  Job
		want    Reason
	}{
		"not a second suite":                  {[]Job{suite}, suite, NoProcessors},
		"nor one four times as long":          {[]Job{suite}, loading(2, 4*time.Minute), NoProcessors},
		"but one that is longer still":        {[]Job{suite}, loading(2, 5*time.Minute), MayStart},
		"and a short lint":                    {[]Job{suite}, loading(2, 3*time.Second), MayStart},
		"but no third that fills the machine": {[]Job{suite, loading(2, time.Hour)}, loading(1, time.Second), NoProcessors},
		"one that mostly waits":               {[]Job{suite}, loading(0.5, time.Minute), MayStart},
		"a member is as long as it has run":   {[]Job{overdue}, suite, NoProcessors},
		"an unknown command has no load":      {[]Job{suite}, loading(0, 0), MayStart},
		"a load counts for at most all":       {[]Job{loading(math.Inf(1), time.Hour)}, suite, MayStart},
		"the first, whatever its load":        {nil, loading(64, time.Minute), MayStart},
	} {
		starts := Schedule(Scene{Now: noon, Running: c.running, Line: []Job{c.waiter}})
		require.Equal(t, c.want, starts[0].Waits, name)
	}
}
