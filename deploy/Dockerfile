# Build from the repository's root: docker build -f deploy/Dockerfile .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
# timetzdata embeds the time zones, since the final image has no files of its own.
RUN CGO_ENABLED=0 go build -trimpath -tags timetzdata -ldflags='-s -w' -o /out/runner ./cmd/runner \
    && mkdir -p /out/writable/checkpoints /out/writable/tmp

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/runner /runner
COPY --from=build --chown=65532:65532 /out/writable/ /
USER 65532:65532
EXPOSE 9464
ENTRYPOINT ["/runner"]
CMD ["demo", "--listen", "0.0.0.0:9464"]
