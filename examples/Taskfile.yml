# Builds and tests ./hello under the lock.
# `task all` takes it once for each command, `task heavy:run:all` once for both.
version: '3'

includes:
  # In your own project: heavy-lock --print-taskfile > heavy-lock.yml
  heavy: ../taskfile/Taskfile.yml

tasks:
  # Task records the state of sources: before it runs a task's commands. So the wait
  # must come first, around a second Task, and not inside the task that has them.
  build:
    cmds: [heavy-lock -- task compile]

  compile:
    sources: ['hello/*.go']
    generates: [bin/hello]
    cmds: [go build -o bin/hello ./hello]

  test:
    cmds: [heavy-lock -- go test ./hello]

  all:
    cmds:
      - task: build
      - task: test

  matrix:
    desc: Build for four platforms, two at a time
    cmds: [heavy-lock --steps 2 -- task platforms]

  platforms:
    deps:
      - for: [linux, darwin, windows, freebsd]
        task: build-for
        vars: {GOOS: '{{.ITEM}}'}

  build-for:
    internal: true
    cmds: ['GOOS={{.GOOS}} heavy-lock -- go build -o bin/{{.GOOS}}/ ./hello']
