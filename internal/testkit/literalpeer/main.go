//go:build unix

// Command literalpeer stands for another repository's implementation in tests
// and benchmarks. It follows the nine rules to the letter, with ps and polling,
// and must import nothing from this module.
//
//	literalpeer [-poll 1s] -- command [arg...]
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
)

// Pointers tell a missing key from an empty value.
type record struct {
	ID          *string `json:"id"`
	PID         *int    `json:"pid"`
	Started     *string `json:"processStartedAt"`
	Command     *string `json:"command"`
	Cwd         *string `json:"cwd"`
	StartedAtMs *int64  `json:"startedAtMs"`
}

var lockPath = os.Getenv("HEAVY_PROCESS_LOCK") // no default: a test must never reach the real lock

func ref[T string | int | int64](v T) *T { return &v }

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func lstart(pid int) string {
	ps := exec.Command("ps", "-o", "lstart=", "-p", strconv.Itoa(pid))
	ps.Env = append(os.Environ(), "LC_ALL=C")
	out, err := ps.Output()
	if errors.Is(err, exec.ErrNotFound) {
		log.Fatal(err)
	}
	return strings.TrimSpace(string(out))
}

func load(path string) *record {
	var r record
	data, _ := os.ReadFile(path)
	if json.Unmarshal(data, &r) != nil || r.ID == nil || r.PID == nil || r.Started == nil || r.Command == nil || r.Cwd == nil || r.StartedAtMs == nil {
		return nil
	}
	return &r
}

func (r *record) alive() bool { return r != nil && *r.Started != "" && lstart(*r.PID) == *r.Started }

func (r *record) names(id string) bool { return r != nil && *r.ID == id }

// contend returns the live holder in the way, or nil once it has the lock.
func contend(me record) *record {
	for {
		me.StartedAtMs = ref(time.Now().UnixMilli())
		var buf bytes.Buffer
		encoder := json.NewEncoder(&buf)
		encoder.SetEscapeHTML(false)
		must(encoder.Encode(me))
		draft := lockPath + "." + *me.ID + ".draft"
		must(os.WriteFile(draft, bytes.TrimSpace(buf.Bytes()), 0o666))
		err := os.Link(draft, lockPath)
		must(os.Remove(draft))
		if !errors.Is(err, fs.ErrExist) {
			must(err)
			return nil
		}
		judged := load(lockPath)
		if judged.alive() {
			return judged
		}
		aside := lockPath + "." + uuid.NewString() + ".stale"
		err = os.Rename(lockPath, aside)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		must(err)
		if moved := load(aside); moved != nil && !judged.names(*moved.ID) && moved.alive() {
			err = os.Link(aside, lockPath)
			if !errors.Is(err, fs.ErrExist) {
				must(err)
			}
		}
		must(os.Remove(aside))
	}
}

func since(t time.Time) string {
	s := int(time.Since(t).Seconds() + 0.5)
	if s >= 60 {
		return fmt.Sprintf("%dm %ds", s/60, s%60)
	}
	return fmt.Sprintf("%ds", s)
}

func wait(me record, poll time.Duration) {
	var last *record
	arrived := time.Now()
	printed := time.Now()
	for other := contend(me); other != nil; other = contend(me) {
		if !last.names(*other.ID) || time.Since(printed) >= time.Minute {
			last = other
			printed = time.Now()
			at := time.UnixMilli(*other.StartedAtMs)
			fmt.Fprintf(os.Stderr, "heavy-process lock: waiting for pid %d running `%s` in %s since %s (%s)\n",
				*other.PID, *other.Command, *other.Cwd, at.Format("15:04:05"), since(at))
		}
		time.Sleep(poll)
	}
	if last != nil {
		fmt.Fprintln(os.Stderr, "heavy-process lock: acquired after", since(arrived))
	}
}

func execute(env ...string) int {
	cmd := exec.Command(flag.Arg(0), flag.Args()[1:]...)
	cmd.Env = append(os.Environ(), env...)
	cmd.Stdin = os.Stdin
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		log.Print(err)
		return 127
	}
	return cmd.ProcessState.ExitCode()
}

func main() {
	poll := flag.Duration("poll", time.Second, "how often to try")
	flag.Parse()
	if flag.NArg() == 0 || lockPath == "" {
		log.Fatal("usage: HEAVY_PROCESS_LOCK=file literalpeer -- command")
	}
	if os.Getenv("CI") != "" || load(lockPath).names(os.Getenv("HEAVY_PROCESS_LOCK_ID")) {
		os.Exit(execute())
	}
	cwd, err := os.Getwd()
	must(err)
	me := record{ID: ref(uuid.NewString()), PID: ref(os.Getpid()), Started: ref(lstart(os.Getpid())), Command: ref(strings.Join(flag.Args(), " ")), Cwd: &cwd}
	if *me.Started == "" {
		log.Fatal("ps printed no start time")
	}
	must(os.MkdirAll(filepath.Dir(lockPath), 0o777))
	wait(me, *poll)
	code := execute("HEAVY_PROCESS_LOCK_ID=" + *me.ID)
	if load(lockPath).names(*me.ID) {
		_ = os.Remove(lockPath) // another run may have just renamed it
	}
	os.Exit(code)
}
