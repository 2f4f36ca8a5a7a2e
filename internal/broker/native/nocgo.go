//go:build !cgo

package native

// Without this, the build would fail with many errors about names that the binding lacks, and none about why.
var _ int = "dualkafka needs cgo, for librdkafka: build with CGO_ENABLED=1 and a C compiler"
