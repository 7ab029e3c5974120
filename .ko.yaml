# The base adds only CA certificates, which Temporal Cloud needs. BASE_IMAGE overrides it in make.
defaultBaseImage: gcr.io/distroless/static-debian12:nonroot
defaultPlatforms: [linux/amd64, linux/arm64]

# ko adds -trimpath and CGO_ENABLED=0. dist.mk builds the plain programs with the
# same flags, so that each platform is compiled once.
builds:
  - id: neaptide
    main: ./server/cmd/neaptide
    ldflags:
      - -s -w -X main.version={{or (index .Env "VERSION") "dev"}}
