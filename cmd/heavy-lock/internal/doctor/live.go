package doctor

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/heavylock/heavy-lock/internal/system/memory"
	"github.com/heavylock/heavy-lock/internal/system/proc"
	"github.com/heavylock/heavy-lock/internal/system/proctree"
	"github.com/heavylock/heavy-lock/internal/text"
)

// The live check tries on a real child what the history, the guard and the notice of an
// idle command all rest on. It is how the first user of a system finds out that it works.

// envSpecimen makes this program that child.
const envSpecimen = "HEAVY_LOCK_DOCTOR_CHILD"

// What the child uses.
const (
	specimenBytes = 32 << 20
	specimenBusy  = 200 * time.Millisecond
)

// specimenPatience allows for a machine that is so busy that the child hardly runs.
const specimenPatience = 10 * time.Second

// actAsSpecimen takes some memory, says so, and keeps a processor busy until its input ends.
func actAsSpecimen(stdout io.Writer) error {
	taken := bytes.Repeat([]byte{1}, specimenBytes)
	go func() {
		for {
			runtime.KeepAlive(taken)
		}
	}()
	fmt.Fprintln(stdout)
	_, err := io.Copy(io.Discard, os.Stdin)
	return err
}

func checkMeasuring() finding {
	if _, err := proc.Every(); errors.Is(err, errors.ErrUnsupported) {
		return finding{what: "this system has no way to measure a command, so the guard and idle do nothing"}
	}
	if err := measureSpecimen(); err != nil {
		return finding{
			what: "a child process cannot be measured: " + err.Error(),
			fix:  "in a sandbox, let it look at its own processes; elsewhere, please report this; until then, do not rely on the guard or on idle",
		}
	}
	return finding{what: "a child process can be found and measured"}
}

// measureSpecimen starts the child, and returns the first thing about it that is wrong.
func measureSpecimen() error {
	began := time.Now()
	specimen, err := startChild(envSpecimen + "=1")
	if err != nil {
		return err
	}
	defer specimen.stop()

	tree := proctree.New(proctree.Scope{Root: specimen.cmd.Process.Pid})
	found := tree.PIDs()
	if len(found) == 0 || !slices.Contains(proctree.New(proctree.Scope{Root: os.Getpid()}).PIDs(), found[0]) {
		return errors.New("it is not in this process's tree")
	}
	var meter proctree.Meter
	usage := meter.Sample(tree)
	for usage.CPU < specimenBusy && time.Since(began) < specimenPatience {
		time.Sleep(specimenBusy / 10)
		usage = meter.Sample(tree)
	}
	// A wrong unit is off by a factor of 40 or more.
	if took := time.Since(began); usage.CPU < specimenBusy || usage.CPU > 8*took {
		return fmt.Errorf("it was busy for %s, and its processor time reads as %s", text.Span(took), text.Span(usage.CPU))
	}
	if used := meter.Confirm(); used < specimenBytes || used > 16*specimenBytes {
		return fmt.Errorf("it took %s, and its memory reads as %s", text.Size(specimenBytes), text.Size(used))
	}
	if _, err := proc.StartTime(os.Getpid()); err != nil {
		return fmt.Errorf("no start time can be read: %w", err)
	}
	return nil
}

// checkMachine never fails: a budget is enough for a guard.
func checkMachine(figures memory.Figures) finding {
	switch {
	case figures.Available > 0:
		return finding{what: "the guard can see the machine's available memory, as well as the budget"}
	case figures.PressureLevel > 0:
		return finding{what: "the guard can see the machine's memory pressure, as well as the budget"}
	}
	return finding{what: "the guard can see only the budget, since the system or a sandbox hides the machine's memory"}
}
