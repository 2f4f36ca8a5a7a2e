# Run "go mod vendor" first: the clone of dualkafka is outside the build's context.
FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum *.go ./
COPY vendor vendor
RUN CGO_ENABLED=1 go build -trimpath -o /shop .

# librdkafka is linked in, and needs glibc.
FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /shop /usr/local/bin/
COPY --from=dualctl:1.0 /usr/local/bin/dualctl /usr/local/bin/
USER 65532:65532
ENTRYPOINT ["shop"]
CMD ["orders", "-listen=:8080"]
