version: "2"
run:
  build-tags: [e2e]
  timeout: 30m
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - intrange
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - usetesting
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    nolintlint:
      require-explanation: true
      require-specific: true
    # These rules hold the directions of docs/architecture.md.
    depguard:
      rules:
        policy:
          files: ["**/scaler/policy/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd]
        trigger:
          files: ["**/scaler/trigger/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/agnivade/levenshtein, github.com/neaptide-dev/neaptide/scaler/policy]
        scaler:
          files: ["**/scaler/*.go", "**/scaler/budget/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, golang.org/x, github.com/neaptide-dev/neaptide/scaler]
        api:
          files: ["**/rollout/api/**/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, k8s.io]
        plan:
          files: ["**/rollout/plan/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, k8s.io/apimachinery, k8s.io/utils, github.com/neaptide-dev/neaptide/rollout/api]
        render:
          files: ["**/rollout/render/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - k8s.io/api
            - k8s.io/utils
            - github.com/kedacore/keda/v2/apis
            - github.com/neaptide-dev/neaptide/rollout/api
            - github.com/neaptide-dev/neaptide/rollout/plan
            - github.com/neaptide-dev/neaptide/scaler/policy
            - github.com/neaptide-dev/neaptide/scaler/trigger
        rollout:
          files: ["**/rollout/*.go"]
          deny:
            - {pkg: github.com/neaptide-dev/neaptide/server, desc: the loop declares the interfaces that it needs}
        temporal:
          files: ["**/rollout/**/*.go", "**/rollout/*.go", "**/server/*.go", "**/server/**/*.go", "!**/server/temporal/*.go", "!$test"]
          deny:
            - {pkg: go.temporal.io, desc: only server/temporal calls Temporal}
            - {pkg: github.com/neaptide-dev/neaptide/test, desc: the product does not depend on its tests}
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/neaptide-dev/neaptide]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
