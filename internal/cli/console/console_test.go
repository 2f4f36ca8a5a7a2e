package console

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/dualkafka/dualkafka/internal/testkit/clitest"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

func TestEscape(t *testing.T) {
	got := Escape("é \"ok\" \\ \x1b[2J\r\n\t\x00\u009b\u202e\xff")
	if want := `é "ok" \ \x1b[2J\r\n\t\x00\u009b\u202e\xff`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestMessagesHideSecrets(t *testing.T) {
	r, w := clitest.Pipe(t)
	messages := NewMessages(NewOutput(t.Context(), w))
	messages.Hide("two\nlines")
	messages.Printf("bad value %s\a", "two\nlines")
	messages.Printf("unknown flag in -xsasl.password=never parsed")
	messages.Progress("only for a terminal")
	rig.Must(t, w.Close())
	got, err := io.ReadAll(r)
	if want := "bad value [hidden]\\a\nunknown flag in -xsasl.password=[hidden]\n"; err != nil || string(got) != want {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}

func TestAFullPipeIsLeftBetweenLines(t *testing.T) {
	r, w := clitest.Pipe(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	n, err := NewOutput(ctx, w).Write([]byte(strings.Repeat("one of many lines\n", 200_000)))
	if !errors.Is(err, ErrStopped) {
		t.Fatalf("got the error %v", err)
	}
	rig.Must(t, w.Close())
	got, err := io.ReadAll(r)
	if err != nil || len(got) != n || !strings.HasSuffix(string(got), "\n") {
		t.Errorf("%d bytes were reported, and %d written (%v); they must be the same whole lines", n, len(got), err)
	}
}
