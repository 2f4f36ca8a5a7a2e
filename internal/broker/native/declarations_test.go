package native

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func output(t *testing.T, stdin, name string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Stdin = strings.NewReader(stdin)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", name, err, out)
	}
	return strings.TrimSpace(string(out))
}

// After the real header, a prototype that differs does not compile. The constants and layouts are printed both ways.
func TestTheDeclarationsMatchTheBindings(t *testing.T) {
	ours, err := os.ReadFile("librdkafka.h")
	if err != nil {
		t.Fatal(err)
	}
	values := regexp.MustCompile(`RD_KAFKA_[A-Z_]+`).FindAllString(strings.ReplaceAll(string(ours), "RD_KAFKA_VERSION", ""), -1)
	for name, fields := range map[string]string{
		"message": "err rkt partition payload len key key_len offset _private", "topic_partition": "topic partition offset",
	} {
		for field := range strings.FieldsSeq(fields) {
			values = append(values, fmt.Sprintf("offsetof(rd_kafka_%s_t, %s)", name, field))
		}
	}
	program := "#include <stdio.h>\n#include \"librdkafka.h\"\nint main(void) {\n"
	for _, value := range values {
		program += fmt.Sprintf("printf(\"%[1]s %%ld\\n\", (long)%[1]s);\n", value)
	}
	printed := func(flags ...string) string {
		binary := filepath.Join(t.TempDir(), "print")
		output(t, program+"}", output(t, "", "go", "env", "CC"), append(flags, "-I.", "-o", binary, "-xc", "-")...)
		return output(t, "", binary)
	}
	binding := output(t, "", "go", "list", "-f", "{{.Dir}}", "github.com/confluentinc/confluent-kafka-go/v2/kafka")
	if got, want := printed(), printed("-include", filepath.Join(binding, "librdkafka_vendor", "rdkafka.h")); got != want {
		t.Errorf("ours:\n%s\nlibrdkafka's:\n%s", got, want)
	}
}

func TestABuildWithoutCgoSaysThatItNeedsIt(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), "go", "build", "github.com/dualkafka/dualkafka/merge")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, _ := cmd.CombinedOutput(); !strings.Contains(string(out), "dualkafka needs cgo") || strings.Contains(string(out), "undefined") {
		t.Errorf("got:\n%s", out)
	}
}
