# Runs a whole task, or one command, under heavy-lock. Include it:
#
#   includes:
#     heavy: ./heavy-lock.yml
#
# Set HEAVY_LOCK to the program's path if it is not on PATH. A relative path
# starts at the root Taskfile's folder.
version: '3'

tasks:
  run:*:
    desc: Run a task, with its deps and cmds, under one hold of the lock
    vars:
      # A short hash of each variable. A time of day counts as one value, since it
      # may change from one task to the next.
      HEAVY_SEEN: &seen >-
        {{range $key, $value := . -}}
        {{b64enc $key}}:{{regexReplaceAll `\d\d:\d\d:\d\d|\d{10,}` (toJson $value) "time" | sha256sum | trunc 8}},
        {{- end}}
    cmds:
      # The vars of a calling task cannot be given to a second Task, and look like any others.
      # So two more tasks, which do not get them, take the same hashes. heavy-lock compares.
      - task: uncalled
        vars:
          # The name is that of a task in the Taskfile that includes this one.
          HEAVY_TASK: '{{regexReplaceAll `([^:]*:)?run:\*$` .TASK ""}}{{index .MATCH 0}}'
          HEAVY_VARS: '{{.HEAVY_SEEN}}'
          HEAVY_LOCK: '{{.HEAVY_LOCK}}'

  uncalled:
    internal: true
    vars: {HEAVY_SEEN: *seen}
    cmds:
      - task: second-task
        vars:
          HEAVY_TASK: '{{.HEAVY_TASK}}'
          HEAVY_VARS: '{{.HEAVY_VARS}} {{.HEAVY_SEEN}}'
          HEAVY_LOCK: '{{.HEAVY_LOCK}}'

  second-task:
    internal: true
    dir: '{{.USER_WORKING_DIR}}'
    silent: true
    vars:
      HEAVY_SEEN: *seen
      HEAVY_PROGRAM: &program >-
        {{$p := .HEAVY_LOCK | default "heavy-lock" -}}
        {{if and (contains "/" $p) (not (osIsAbs $p))}}{{joinPath .ROOT_DIR $p}}{{else}}{{$p}}{{end}}
    preconditions: &installed
      - sh: command -v {{shellQuote .HEAVY_PROGRAM}}
        msg: >-
          {{.HEAVY_PROGRAM}} was not found. Install it with `CGO_ENABLED=0 go install ./cmd/heavy-lock`
          in a clone of heavy-lock, or set HEAVY_LOCK to its path. For a tool in go.mod, write
          `HEAVY_LOCK: {sh: GOOS= GOARCH= go tool -n heavy-lock}`.
    cmds:
      # Task has put the root's env and dotenv into this command's environment,
      # where the second Task would prefer them to the task's own. So drop what
      # the first Task did not inherit, except the lock's own settings. Given the
      # first Task's pid, heavy-lock adds its flags and variables to the second's.
      - >-
        {{if not (osIsAbs .ROOT_TASKFILE) -}}
        echo {{shellQuote (print "heavy-lock: a second Task cannot read this Taskfile; run: heavy-lock -- task " .HEAVY_TASK)}} >&2; exit 2;
        {{end -}}
        {{range $key, $value := . -}}
        {{if or (env $key) (hasPrefix "HEAVY_" $key) -}}
        {{else if and $value (regexMatch "^[A-Za-z_][A-Za-z0-9_]*$" $key)}}[ -z "{{print "${" $key "-}"}}" ] || unset {{$key}};
        {{else}}unset -v {{shellQuote $key}};
        {{end -}}
        {{end -}}
        HEAVY_LOCK_TASK_PID=$$ HEAVY_LOCK_TASK_VARS='{{.HEAVY_VARS}} {{.HEAVY_SEEN}}'
        {{shellQuote .HEAVY_PROGRAM}} -- {{shellQuote .TASK_EXE}} {{shellQuote .HEAVY_TASK}}
        --exit-code --dir {{shellQuote .ROOT_DIR}} --taskfile {{shellQuote .ROOT_TASKFILE}}
        {{- if .CLI_ARGS}} -- {{.CLI_ARGS}}{{end}}

  exec:
    desc: Run the command after -- under the lock
    dir: '{{.USER_WORKING_DIR}}'
    silent: true
    vars:
      HEAVY_PROGRAM: *program
    preconditions: *installed
    cmds:
      - '{{shellQuote .HEAVY_PROGRAM}} -- {{.CLI_ARGS}}'
