# Runs a whole task, or one command, under heavy-lock. Include it:
#
#   includes:
#     heavy: ./heavy-lock.yml
#
# Set HEAVY_LOCK if the program is not on PATH. A relative path starts at the
# root Taskfile's folder.
version: '3'

tasks:
  run:*:
    desc: Run a task, with its deps and cmds, under one hold of the lock
    dir: '{{.USER_WORKING_DIR}}'
    silent: true
    vars:
      PROGRAM: &program >-
        {{$p := .HEAVY_LOCK | default "heavy-lock" -}}
        {{if and (contains "/" $p) (not (osIsAbs $p))}}{{joinPath .ROOT_DIR $p}}{{else}}{{$p}}{{end}}
    preconditions: &installed
      - sh: command -v {{shellQuote .PROGRAM}}
        msg: >-
          {{.PROGRAM}} was not found. Install it with `CGO_ENABLED=0 go install ./cmd/heavy-lock`
          in a clone of heavy-lock, or set HEAVY_LOCK to its path.
    cmds:
      # Task has put the root's env and dotenv into this command's environment,
      # where the second Task would prefer them to the task's own. So drop what
      # the first Task did not inherit, except the lock's own settings. Given the
      # first Task's pid, heavy-lock adds its NAME=value arguments to the second's.
      - >-
        {{if not (osIsAbs .ROOT_TASKFILE) -}}
        echo {{shellQuote (print "heavy-lock: a second Task cannot read this Taskfile; run: heavy-lock -- task " (index .MATCH 0))}} >&2; exit 2;
        {{end -}}
        {{range $key, $value := . -}}
        {{if or (env $key) (hasPrefix "HEAVY_" $key) -}}
        {{else if and $value (regexMatch "^[A-Za-z_][A-Za-z0-9_]*$" $key)}}[ -z "{{print "${" $key "-}"}}" ] || unset {{$key}};
        {{else}}unset -v {{shellQuote $key}};
        {{end -}}
        {{end -}}
        HEAVY_LOCK_TASK_PID=$$ {{shellQuote .PROGRAM}} -- {{shellQuote .TASK_EXE}} {{shellQuote (index .MATCH 0)}}
        --exit-code --taskfile {{shellQuote .ROOT_TASKFILE}} --dir {{shellQuote .ROOT_DIR}}
        {{- if .CLI_FORCE}} --force{{end}}
        {{- if .CLI_SILENT}} --silent{{end}}
        {{- if .CLI_VERBOSE}} --verbose{{end}}
        {{- if .CLI_ASSUME_YES}} --yes{{end}}
        {{- if .CLI_ARGS}} -- {{.CLI_ARGS}}{{end}}

  exec:
    desc: Run the command after -- under the lock
    dir: '{{.USER_WORKING_DIR}}'
    silent: true
    vars:
      PROGRAM: *program
    preconditions: *installed
    cmds:
      - '{{shellQuote .PROGRAM}} -- {{.CLI_ARGS}}'
