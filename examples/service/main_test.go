package main

import (
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

func TestAClusterIsGivenByItsServersAndItsFile(t *testing.T) {
	file := filepath.Join(t.TempDir(), "a.properties")
	must(t, os.WriteFile(file, []byte("bootstrap.servers=127.0.0.1:1\nsecurity.protocol=ssl\n"), 0o600))
	for _, c := range []struct {
		servers, file string
		want          kafka.ConfigMap
	}{
		{"", "", nil},
		{"127.0.0.1:2", "", kafka.ConfigMap{"bootstrap.servers": "127.0.0.1:2"}},
		{"", file, kafka.ConfigMap{"bootstrap.servers": "127.0.0.1:1", "security.protocol": "ssl"}},
		{"127.0.0.1:2", file, kafka.ConfigMap{"bootstrap.servers": "127.0.0.1:2", "security.protocol": "ssl"}},
	} {
		got, err := clusterOf(c.servers, c.file)
		if err != nil || !maps.Equal(got.Properties, c.want) {
			t.Errorf("%q and %q give %v and %v, want %v", c.servers, c.file, got, err, c.want)
		}
	}
	if _, err := clusterOf("127.0.0.1:2", file+".missing"); err == nil {
		t.Error("a missing file is passed over, and with it the login")
	}
}
