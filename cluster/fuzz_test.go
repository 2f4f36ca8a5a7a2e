package cluster_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/broker/dialect"
)

// Stores are left out: their keys name files.
func FuzzProperties(f *testing.F) {
	f.Add("\ufeffbootstrap.servers : a:1,\\\r\n  b:2\n# c\nclient.id=\\u00e9\n")
	f.Add("security.protocol=SASL_SSL\nsasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required username=\"u\" password='p';\n")
	path := filepath.Join(f.TempDir(), "client.properties")
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		properties, err := cluster.ReadProperties(path)
		if err != nil {
			return
		}
		size := 0
		for key, value := range dialect.Settings(properties) {
			size += len(key) + len(value)
		}
		if printed := fmt.Sprint(cluster.Config{Properties: properties}); max(size, len(printed)) > 20*len(text)+1000 {
			t.Fatalf("%d bytes of settings, and %d printed, from %d", size, len(printed), len(text))
		}
	})
}
