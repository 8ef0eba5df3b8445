# First, in examples/kube: CGO_ENABLED=0 GOOS=linux go build -o deploy/ ./cmd/controller
FROM scratch
COPY controller /controller
USER 65532
ENTRYPOINT ["/controller"]
