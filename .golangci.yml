version: "2"

run:
  build-tags: [mage, compat, sandbox, installed]

linters:
  enable:
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    depguard:
      # Imports run one way: a package may import only from the rows before its
      # own. docs/development.md has the same rows. Tests are exempt.
      rules:
        base:
          list-mode: lax
          files: ["**/internal/text/*.go", "**/internal/step/*.go", "**/internal/filelock/*.go", "**/internal/proc/*.go", "**/internal/plan/*.go", "**/internal/job/*.go", "!$test"]
          deny: &module
            - pkg: github.com/heavylock/heavy-lock
              desc: it is not in an earlier row
        records:
          list-mode: lax
          files: ["**/internal/record/*.go", "**/internal/settings/*.go", "**/internal/memory/*.go", "!$test"]
          allow:
            - github.com/heavylock/heavy-lock/internal/text
            - github.com/heavylock/heavy-lock/internal/step
            - github.com/heavylock/heavy-lock/internal/filelock
            - github.com/heavylock/heavy-lock/internal/proc
            - github.com/heavylock/heavy-lock/internal/plan
            - github.com/heavylock/heavy-lock/internal/job
          deny: *module
        # Rules 3 to 6 know nothing of the line, of history or of printing.
        rules:
          list-mode: lax
          files: ["**/internal/lockfile/*.go", "!$test"]
          allow:
            - github.com/heavylock/heavy-lock/internal/proc
            - github.com/heavylock/heavy-lock/internal/record
            - github.com/heavylock/heavy-lock/internal/step
          deny: *module
        files:
          list-mode: lax
          files: ["**/internal/lockfile/*.go", "**/internal/gate/*.go", "**/internal/line/*.go", "**/internal/history/*.go", "**/internal/report/*.go", "**/internal/child/*.go", "**/internal/tether/*.go", "!$test"]
          allow:
            - github.com/heavylock/heavy-lock/internal/text
            - github.com/heavylock/heavy-lock/internal/step
            - github.com/heavylock/heavy-lock/internal/filelock
            - github.com/heavylock/heavy-lock/internal/proc
            - github.com/heavylock/heavy-lock/internal/plan
            - github.com/heavylock/heavy-lock/internal/job
            - github.com/heavylock/heavy-lock/internal/record
            - github.com/heavylock/heavy-lock/internal/settings
            - github.com/heavylock/heavy-lock/internal/memory
          deny: *module
        lock:
          list-mode: lax
          files: ["**/internal/lock/*.go", "**/internal/shim/*.go", "!$test"]
          allow:
            - github.com/heavylock/heavy-lock/internal/text
            - github.com/heavylock/heavy-lock/internal/step
            - github.com/heavylock/heavy-lock/internal/filelock
            - github.com/heavylock/heavy-lock/internal/proc
            - github.com/heavylock/heavy-lock/internal/plan
            - github.com/heavylock/heavy-lock/internal/job
            - github.com/heavylock/heavy-lock/internal/record
            - github.com/heavylock/heavy-lock/internal/settings
            - github.com/heavylock/heavy-lock/internal/memory
            - github.com/heavylock/heavy-lock/internal/lockfile
            - github.com/heavylock/heavy-lock/internal/gate
            - github.com/heavylock/heavy-lock/internal/line
            - github.com/heavylock/heavy-lock/internal/history
            - github.com/heavylock/heavy-lock/internal/report
            - github.com/heavylock/heavy-lock/internal/child
            - github.com/heavylock/heavy-lock/internal/tether
          deny: *module
        share:
          list-mode: lax
          files: ["**/internal/share/*.go", "!$test"]
          allow:
            - github.com/heavylock/heavy-lock/internal/text
            - github.com/heavylock/heavy-lock/internal/step
            - github.com/heavylock/heavy-lock/internal/filelock
            - github.com/heavylock/heavy-lock/internal/proc
            - github.com/heavylock/heavy-lock/internal/plan
            - github.com/heavylock/heavy-lock/internal/job
            - github.com/heavylock/heavy-lock/internal/record
            - github.com/heavylock/heavy-lock/internal/settings
            - github.com/heavylock/heavy-lock/internal/memory
            - github.com/heavylock/heavy-lock/internal/lockfile
            - github.com/heavylock/heavy-lock/internal/gate
            - github.com/heavylock/heavy-lock/internal/line
            - github.com/heavylock/heavy-lock/internal/history
            - github.com/heavylock/heavy-lock/internal/report
            - github.com/heavylock/heavy-lock/internal/child
            - github.com/heavylock/heavy-lock/internal/tether
            - github.com/heavylock/heavy-lock/internal/lock
            - github.com/heavylock/heavy-lock/internal/shim
          deny: *module
        forecast:
          list-mode: lax
          files: ["**/internal/forecast/*.go", "!$test"]
          allow:
            - github.com/heavylock/heavy-lock/internal/text
            - github.com/heavylock/heavy-lock/internal/step
            - github.com/heavylock/heavy-lock/internal/filelock
            - github.com/heavylock/heavy-lock/internal/proc
            - github.com/heavylock/heavy-lock/internal/plan
            - github.com/heavylock/heavy-lock/internal/job
            - github.com/heavylock/heavy-lock/internal/record
            - github.com/heavylock/heavy-lock/internal/settings
            - github.com/heavylock/heavy-lock/internal/memory
            - github.com/heavylock/heavy-lock/internal/lockfile
            - github.com/heavylock/heavy-lock/internal/gate
            - github.com/heavylock/heavy-lock/internal/line
            - github.com/heavylock/heavy-lock/internal/history
            - github.com/heavylock/heavy-lock/internal/report
            - github.com/heavylock/heavy-lock/internal/child
            - github.com/heavylock/heavy-lock/internal/tether
            - github.com/heavylock/heavy-lock/internal/lock
            - github.com/heavylock/heavy-lock/internal/shim
            - github.com/heavylock/heavy-lock/internal/share
          deny: *module
        tenure:
          list-mode: lax
          files: ["**/internal/tenure/*.go", "!$test"]
          allow:
            - github.com/heavylock/heavy-lock/internal/text
            - github.com/heavylock/heavy-lock/internal/step
            - github.com/heavylock/heavy-lock/internal/filelock
            - github.com/heavylock/heavy-lock/internal/proc
            - github.com/heavylock/heavy-lock/internal/plan
            - github.com/heavylock/heavy-lock/internal/job
            - github.com/heavylock/heavy-lock/internal/record
            - github.com/heavylock/heavy-lock/internal/settings
            - github.com/heavylock/heavy-lock/internal/memory
            - github.com/heavylock/heavy-lock/internal/lockfile
            - github.com/heavylock/heavy-lock/internal/gate
            - github.com/heavylock/heavy-lock/internal/line
            - github.com/heavylock/heavy-lock/internal/history
            - github.com/heavylock/heavy-lock/internal/report
            - github.com/heavylock/heavy-lock/internal/child
            - github.com/heavylock/heavy-lock/internal/tether
            - github.com/heavylock/heavy-lock/internal/lock
            - github.com/heavylock/heavy-lock/internal/shim
            - github.com/heavylock/heavy-lock/internal/share
            - github.com/heavylock/heavy-lock/internal/forecast
          deny: *module
        wait:
          list-mode: lax
          files: ["**/internal/wait/*.go", "!$test"]
          allow:
            - github.com/heavylock/heavy-lock/internal/text
            - github.com/heavylock/heavy-lock/internal/step
            - github.com/heavylock/heavy-lock/internal/filelock
            - github.com/heavylock/heavy-lock/internal/proc
            - github.com/heavylock/heavy-lock/internal/plan
            - github.com/heavylock/heavy-lock/internal/job
            - github.com/heavylock/heavy-lock/internal/record
            - github.com/heavylock/heavy-lock/internal/settings
            - github.com/heavylock/heavy-lock/internal/memory
            - github.com/heavylock/heavy-lock/internal/lockfile
            - github.com/heavylock/heavy-lock/internal/gate
            - github.com/heavylock/heavy-lock/internal/line
            - github.com/heavylock/heavy-lock/internal/history
            - github.com/heavylock/heavy-lock/internal/report
            - github.com/heavylock/heavy-lock/internal/child
            - github.com/heavylock/heavy-lock/internal/tether
            - github.com/heavylock/heavy-lock/internal/lock
            - github.com/heavylock/heavy-lock/internal/shim
            - github.com/heavylock/heavy-lock/internal/share
            - github.com/heavylock/heavy-lock/internal/forecast
            - github.com/heavylock/heavy-lock/internal/tenure
          deny: *module
        api:
          list-mode: lax
          files: ["**/heavylock/*.go", "!$test"]
          allow:
            - github.com/heavylock/heavy-lock/internal/
          deny: *module
        product:
          files: ["!**/internal/testkit/**", "!**/magefile*.go", "!$test"]
          deny:
            - pkg: github.com/heavylock/heavy-lock/internal/testkit
              desc: test support stays out of the product
    errcheck:
      exclude-functions:
        # A file that was written is closed by hand, with its error checked.
        - (*os.File).Close
        # Failing to tell people something never changes what a run does.
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln

formatters:
  enable: [gofumpt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
