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
        model:
          files: ["**/internal/temporal/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd]
        ledger:
          files: ["**/internal/sidecar/ledger/*.go", "**/internal/sidecar/sidecarapi/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd]
        evidence:
          files: ["**/scaler/evidence/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/neaptide-dev/neaptide/internal/temporal$]
        policy:
          files: ["**/scaler/policy/*.go", "**/scaler/schedule/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/neaptide-dev/neaptide/internal/temporal$
            - github.com/neaptide-dev/neaptide/internal/temporal/budget
            - github.com/neaptide-dev/neaptide/scaler/evidence
        trigger:
          files: ["**/scaler/trigger/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/agnivade/levenshtein
            - github.com/neaptide-dev/neaptide/internal/temporal$
            - github.com/neaptide-dev/neaptide/scaler/policy
        scaler:
          files: ["**/scaler/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - golang.org/x/sync
            - k8s.io/apimachinery/pkg/util/validation
            - github.com/neaptide-dev/neaptide/internal/fair
            - github.com/neaptide-dev/neaptide/internal/temporal$
            - github.com/neaptide-dev/neaptide/internal/temporal/budget
            - github.com/neaptide-dev/neaptide/scaler/evidence
            - github.com/neaptide-dev/neaptide/scaler/policy
            - github.com/neaptide-dev/neaptide/scaler/schedule
            - github.com/neaptide-dev/neaptide/scaler/trigger
        api:
          files: ["**/rollout/api/**/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, k8s.io]
        plumbing:
          files: ["**/internal/fair/*.go", "**/internal/lookup/*.go", "**/internal/stored/*.go", "**/internal/twc/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, k8s.io, sigs.k8s.io, github.com/kedacore/keda/v2/apis, github.com/neaptide-dev/neaptide/rollout/api]
        client:
          files: ["**/internal/temporal/*/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - go.temporal.io/api
            - golang.org/x
            - google.golang.org
            - k8s.io
            - sigs.k8s.io
            - github.com/neaptide-dev/neaptide/internal/fair
            - github.com/neaptide-dev/neaptide/internal/lookup
            - github.com/neaptide-dev/neaptide/internal/stored
            - github.com/neaptide-dev/neaptide/internal/temporal
            - github.com/neaptide-dev/neaptide/rollout/api
        pacer:
          files: ["**/scaler/pacer/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - k8s.io
            - sigs.k8s.io
            - golang.org/x
            - github.com/go-logr/logr
            - github.com/kedacore/keda/v2/apis
            - github.com/neaptide-dev/neaptide/internal/fair
            - github.com/neaptide-dev/neaptide/internal/stored
            - github.com/neaptide-dev/neaptide/internal/temporal$
            - github.com/neaptide-dev/neaptide/rollout/api
            - github.com/neaptide-dev/neaptide/scaler
        plan:
          files: ["**/rollout/plan/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - k8s.io/api/core/v1
            - k8s.io/apimachinery
            - k8s.io/utils
            - github.com/neaptide-dev/neaptide/internal/sidecar/sidecarapi
            - github.com/neaptide-dev/neaptide/internal/temporal$
            - github.com/neaptide-dev/neaptide/rollout/api
        render:
          files: ["**/rollout/render/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - k8s.io/api
            - k8s.io/utils
            - github.com/kedacore/keda/v2/apis
            - github.com/neaptide-dev/neaptide/internal/sidecar/sidecarapi
            - github.com/neaptide-dev/neaptide/internal/stored
            - github.com/neaptide-dev/neaptide/rollout/api
            - github.com/neaptide-dev/neaptide/rollout/plan
            - github.com/neaptide-dev/neaptide/scaler/policy
            - github.com/neaptide-dev/neaptide/scaler/trigger
        workload:
          files: ["**/rollout/workload/*.go", "**/rollout/status/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - k8s.io
            - sigs.k8s.io
            - github.com/kedacore/keda/v2/apis
            - github.com/neaptide-dev/neaptide/internal/stored
            - github.com/neaptide-dev/neaptide/internal/temporal$
            - github.com/neaptide-dev/neaptide/rollout/api
            - github.com/neaptide-dev/neaptide/rollout/plan
            - github.com/neaptide-dev/neaptide/rollout/render
        revision:
          files: ["**/rollout/revision/*.go", "**/rollout/connection/*.go", "**/rollout/config/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - k8s.io
            - sigs.k8s.io
            - github.com/kedacore/keda/v2/apis
            - github.com/neaptide-dev/neaptide/internal/fair
            - github.com/neaptide-dev/neaptide/internal/stored
            - github.com/neaptide-dev/neaptide/internal/temporal$
            - github.com/neaptide-dev/neaptide/rollout/api
            - github.com/neaptide-dev/neaptide/rollout/plan
            - github.com/neaptide-dev/neaptide/rollout/render
            - github.com/neaptide-dev/neaptide/rollout/revision
            - github.com/neaptide-dev/neaptide/rollout/status
            - github.com/neaptide-dev/neaptide/rollout/workload
        check:
          files: ["**/rollout/check/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - k8s.io
            - sigs.k8s.io
            - github.com/prometheus
            - github.com/neaptide-dev/neaptide/rollout/api
            - github.com/neaptide-dev/neaptide/rollout/plan
        observe:
          files: ["**/rollout/observe/*.go", "!$test"]
          deny:
            - {pkg: github.com/neaptide-dev/neaptide/rollout/act, desc: observing changes nothing}
            - {pkg: github.com/neaptide-dev/neaptide/rollout/status, desc: no decision reads our own status}
        rollout:
          files: ["**/rollout/*.go", "**/rollout/**/*.go", "!$test"]
          deny:
            - {pkg: github.com/neaptide-dev/neaptide/server, desc: the loop declares the interfaces that it needs}
            - {pkg: github.com/neaptide-dev/neaptide/internal/temporal/dial, desc: the loop declares the interfaces that it needs}
            - {pkg: github.com/neaptide-dev/neaptide/internal/temporal/frontend, desc: the loop declares the interfaces that it needs}
            - {pkg: github.com/neaptide-dev/neaptide/internal/cli, desc: only main knows the commands}
        server:
          files: ["**/server/*.go", "**/server/metrics/*.go"]
          deny:
            - {pkg: github.com/neaptide-dev/neaptide/internal/cli, desc: only main knows the commands}
        product:
          files: ["**/rollout/*.go", "**/rollout/**/*.go", "**/server/*.go", "**/server/**/*.go", "**/internal/cli/*.go", "**/internal/cli/**/*.go", "!$test"]
          deny:
            - {pkg: go.temporal.io, desc: only internal/temporal/frontend calls Temporal}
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
