package formats

import (
	"hash/crc32"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/broker/sandbox"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

func formatDir(format int) string {
	return filepath.Join("..", "..", "..", "testdata", "format"+strconv.Itoa(format))
}

// copyOf returns a copy of one of a format's directories, to open.
func copyOf(t *testing.T, format int, name string) string {
	dir := filepath.Join(t.TempDir(), name)
	rig.Must(t, os.CopyFS(dir, os.DirFS(filepath.Join(formatDir(format), name))))
	return dir
}

// A site is two empty clusters, with the ids that cursors and checkpoints are bound to.
type site struct {
	t    *testing.T
	a, b *sandbox.Cluster
}

func newSite(t *testing.T) site {
	start := func(id string) *sandbox.Cluster {
		c, err := sandbox.Start(sandbox.Options{ID: id})
		rig.Must(t, err)
		t.Cleanup(c.Close)
		return c
	}
	return site{t, start("east"), start("west")}
}

func (s site) both() []*sandbox.Cluster { return []*sandbox.Cluster{s.a, s.b} }

func (s site) logger() *slog.Logger { return slog.New(slog.NewTextHandler(rig.Output(s.t), nil)) }

// create makes a topic that keeps records however old their timestamps are, and takes batches of up to maxBytes.
func (s site) create(topic string, partitions int32, maxBytes int, on ...*sandbox.Cluster) {
	for _, c := range on {
		rig.Must(s.t, c.Fake().CreateTopic(topic, partitions, map[string]string{"retention.ms": "-1", "max.message.bytes": strconv.Itoa(maxBytes)}))
	}
}

const anySize = 1 << 20

func config(c *sandbox.Cluster) cluster.Config {
	return cluster.Config{Properties: kafka.ConfigMap{"bootstrap.servers": c.Addr()}}
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\ngot  %#v\nwant %#v", what, got, want)
	}
}

// contents returns the checksum of each file under a directory.
func contents(t *testing.T, dir string) map[string]uint32 {
	sums, files := map[string]uint32{}, os.DirFS(dir)
	rig.Must(t, fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, path)
		sums[path] = crc32.ChecksumIEEE(content)
		return err
	}))
	return sums
}
