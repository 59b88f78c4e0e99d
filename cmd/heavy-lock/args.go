package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/heavylock/heavy-lock/internal/settings"
)

const usage = `Usage:
  heavy-lock [--timeout DURATION | --no-wait] -- COMMAND [ARG...]
  heavy-lock --status [--json]
  heavy-lock --print-taskfile | --version | --help

Runs COMMAND when no other heavy command on this machine is running.

Options:
  --timeout DURATION  give up after waiting this long, such as 30 (seconds) or 10m
  --no-wait           give up unless the lock is free now
  --status            show the holder and the line
  --json              with --status, print JSON
  --print-taskfile    print the Taskfile to include from your own

Variables:
  HEAVY_PROCESS_LOCK     the lock file; default ~/.cache/heavy-process.lock
  HEAVY_PROCESS_LOCK_ID  set for COMMAND, so that a nested run starts at once
  CI                     any value skips the lock

Exit codes:
  COMMAND's own, or 128 + the signal that ended it or the wait
  1 unusable lock, 2 usage error, 75 gave up waiting, 127 cannot start COMMAND
`

// A request is a valid command line: a command, or one of the other modes.
type request struct {
	command []string
	limited bool // by timeout, which is 0 for --no-wait
	timeout time.Duration

	help, version, printTaskfile, status, json bool
}

func parse(args []string) (request, error) {
	var req request
	var noWait bool
	var timeout *string
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.BoolVar(&req.version, "version", false, "")
	flags.BoolVar(&req.printTaskfile, "print-taskfile", false, "")
	flags.BoolVar(&req.status, "status", false, "")
	flags.BoolVar(&req.json, "json", false, "")
	flags.BoolVar(&noWait, "no-wait", false, "")
	flags.Func("timeout", "", func(value string) error { timeout = &value; return nil })

	dashes := slices.Index(args, "--")
	if dashes >= 0 {
		args, req.command = args[:dashes], args[dashes+1:]
	}
	err := flags.Parse(args)
	if errors.Is(err, flag.ErrHelp) {
		return request{help: true}, nil
	}
	if err != nil {
		return req, err
	}
	if timeout != nil {
		if req.timeout, err = settings.Duration(*timeout); err != nil {
			return req, fmt.Errorf("--timeout %w", err)
		}
	}
	req.limited = noWait || timeout != nil

	modes := 0
	for _, chosen := range []bool{req.version, req.printTaskfile, req.status, dashes >= 0 || req.limited} {
		if chosen {
			modes++
		}
	}
	switch {
	case flags.NArg() > 0:
		return req, fmt.Errorf("unexpected %q: the command goes after --", flags.Arg(0))
	case noWait && timeout != nil:
		return req, errors.New("give --timeout or --no-wait, not both")
	case req.json && !req.status:
		return req, errors.New("--json goes with --status")
	case modes > 1:
		return req, errors.New("--status, --print-taskfile and --version each go without a command or other options")
	case len(req.command) == 0 && !req.version && !req.printTaskfile && !req.status:
		return req, errors.New("no command: put one after --")
	}
	return req, nil
}

func (r request) givingUp() string {
	if r.timeout == 0 {
		return "not waiting"
	}
	return "gave up after " + r.timeout.String()
}
