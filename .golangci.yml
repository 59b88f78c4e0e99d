version: "2"

run:
  build-tags: [mage, compat, sandbox, installed, machine, real]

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
      # The rules that docs/development.md gives. Tests are exempt.
      rules:
        system-is-the-base:
          list-mode: lax
          files: ["**/internal/system/**", "!$test"]
          allow: [github.com/heavylock/heavy-lock/internal/system/]
          deny: &module
            - pkg: github.com/heavylock/heavy-lock
              desc: see "What may import what" in docs/development.md
        commands-know-nothing-of-locks:
          list-mode: lax
          files: ["**/internal/command/**", "!$test"]
          allow:
            - github.com/heavylock/heavy-lock/internal/command/
            - github.com/heavylock/heavy-lock/internal/system/
            - github.com/heavylock/heavy-lock/internal/text
          deny: *module
        exclusion-knows-nothing-of-the-schedule:
          list-mode: lax
          files: ["**/internal/lock/**", "!$test"]
          allow:
            - github.com/heavylock/heavy-lock/internal/lock
            - github.com/heavylock/heavy-lock/internal/system/
            - github.com/heavylock/heavy-lock/internal/failpoint
          deny: *module
        the-plan-is-pure:
          list-mode: strict
          files: ["**/internal/schedule/plan/*.go", "!$test"]
          allow: [cmp, math, slices, time]
        test-support-stays-out:
          files: ["!**/internal/testkit/**", "!$test"]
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
