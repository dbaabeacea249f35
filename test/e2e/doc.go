// Package e2e tests the runner's binary against real Prometheus, Jaeger, Chromium and Compose, all on loopback.
//
//	go test -tags e2e ./test/e2e
//
// The tests need prometheus, promtool, jaeger, chromium and docker-compose on the PATH, and fail
// without them. `.ci/run tools` installs them.
package e2e
