package rig

import (
	"os"

	"github.com/dualkafka/dualkafka/internal/sandbox"
)

// An Example is what a runnable example needs around it. Examples have no testing.TB to clean up after them.
type Example struct {
	// A and B have one topic, of one partition.
	A, B *sandbox.Cluster
	// Dir is an empty directory.
	Dir string
}

// StartExample panics if it cannot start the clusters or make the directory.
func StartExample(topic string) Example {
	options := sandbox.Options{Topics: map[string]int32{topic: 1}}
	return Example{must(sandbox.Start(options)), must(sandbox.Start(options)), must(os.MkdirTemp("", "writer"))}
}

// Stop ends the clusters and removes the directory.
func (e Example) Stop() {
	e.A.Close()
	e.B.Close()
	_ = os.RemoveAll(e.Dir)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
