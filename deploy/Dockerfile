# dualctl. From the root of a clone:
#
#   docker build -f deploy/Dockerfile -t dualctl .

# The librdkafka that the binding bundles needs cgo and glibc, so both stages are the same Debian.
FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
# With .git, from which make takes the commit for dualctl version.
COPY . .
RUN make build

# It has a shell for --token-command, and the public certificate authorities for TLS.
FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/bin/dualctl /usr/local/bin/
# A new Docker volume that is mounted here takes this owner.
RUN install -d -o 65532 -g 65532 -m 700 /var/lib/dualctl
# A number, so that Kubernetes can check runAsNonRoot. A writer's directory is private to its user.
USER 65532:65532
# With no shell around it, dualctl gets SIGTERM itself.
ENTRYPOINT ["dualctl"]
CMD ["help"]
