package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"github.com/dualkafka/dualkafka/internal/store/disk"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A stub has a status, finds damage in its dead letters, and never finishes a removal.
type stub struct {
	Writer
	removing atomic.Int32
}

func (*stub) Status(context.Context) (Status, error) { return Status{Epoch: 7}, nil }

func (*stub) DeadLetters(context.Context, uint64) ([]outbox.DeadLetter, error) {
	return nil, fmt.Errorf("000012.sst: %w", disk.ErrDamaged)
}

func (s *stub) Remove(ctx context.Context, _ Removal) (Removed, error) {
	s.removing.Add(1)
	<-ctx.Done()
	return Removed{}, ErrGone
}

func serve(t *testing.T, dir string, w Writer) (*Server, *Client) {
	t.Helper()
	s, err := Serve(dir, 7, w)
	rig.Must(t, err)
	t.Cleanup(s.Close)
	c, status, err := Dial(t.Context(), dir)
	if err != nil || status.Epoch != 7 {
		t.Fatal(status, err)
	}
	return s, c
}

func dial(t *testing.T, address func(string, func(string) error) error, dir string) (conn net.Conn) {
	t.Helper()
	rig.Must(t, address(dir, func(path string) (err error) { conn, err = net.Dial("unix", path); return err }))
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func TestALongPathAndAStaleSocket(t *testing.T) {
	dir := filepath.Join(t.TempDir(), strings.Repeat("d", 200), strings.Repeat("e", 200))
	rig.Must(t, os.MkdirAll(dir, 0o700))
	crashed, _ := serve(t, dir, &stub{})
	crashed.Stop()
	if info, err := os.Lstat(filepath.Join(dir, SocketName)); err != nil || info.Mode() != os.ModeSocket|0o600 {
		t.Fatal(info, err)
	}
	if _, _, err := Dial(t.Context(), dir); !errors.Is(err, ErrNoListener) {
		t.Fatal(err)
	}
	_, c := serve(t, dir, &stub{})
	dial(t, withLink, dir)
	if _, err := c.DeadLetters(t.Context(), 0); !errors.Is(err, disk.ErrDamaged) || !strings.Contains(err.Error(), "000012.sst") {
		t.Fatal(err)
	}
}

func TestBadRequestsAreAnsweredAndDoNoHarm(t *testing.T) {
	dir := t.TempDir()
	_, c := serve(t, dir, &stub{})
	for request, want := range map[string]string{
		"GET / HTTP/1.1\r\n\r\n":                                          "cannot read the request",
		`{"Version":1,"Op":"read","Place":{"Pos":-1}}`:                    "cannot read the request",
		`{"Op":"` + strings.Repeat("x", 2*maxRequestBytes):                "cannot read the request",
		`{"Version":2,"Op":"status"}`:                                     "use the dualctl of its own release",
		`{"Version":2,"Op":{"Name":"status"}}`:                            "use the dualctl of its own release",
		`{"Version":1,"Op":"remove","Removal":{"IDs":[1],"DryRun":true}}`: "use the dualctl of its own release",
		`{"Version":1,"Op":"dance"}`:                                      "does not know the request",
		`{"Version":1,"Op":"status","Epoch":6}`:                           "has stopped",
	} {
		conn := dial(t, withAddress, dir)
		_, _ = io.WriteString(conn, request) // the server may stop reading
		var answer reply[Status]
		if err := json.NewDecoder(conn).Decode(&answer); err != nil || answer.Failure == nil || !strings.Contains(answer.Failure.Text, want) {
			t.Errorf("%.40s: %+v, %v", request, answer.Failure, err)
		}
	}
	_, err := c.Status(t.Context())
	rig.Must(t, err)
}

func TestConnectionsAreBoundedAndCloseEndsThemAll(t *testing.T) {
	w := &stub{}
	dir := t.TempDir()
	s, c := serve(t, dir, w)
	silent := dial(t, withAddress, dir)
	results := make(chan error)
	for range 3 * maxConnections {
		go func() {
			_, err := c.Remove(t.Context(), Removal{IDs: make([]uint64, 1e6)})
			results <- err
		}()
	}
	rig.Await(t, func() error {
		if n := w.removing.Load(); n < maxConnections-1 {
			return fmt.Errorf("%d requests", n)
		}
		return nil
	})
	if n := w.removing.Load(); n > maxConnections {
		t.Errorf("%d requests at once", n)
	}
	s.Close()
	if reply, _ := io.ReadAll(silent); len(reply) > 0 {
		t.Errorf("Close waited for a silent client's deadline: %s", reply)
	}
	for range 3 * maxConnections {
		if err := <-results; !errors.Is(err, ErrGone) {
			t.Error(err)
		}
	}
}

func TestSilentClientsLoseTheirPlaces(t *testing.T) {
	dir := t.TempDir()
	_, c := serve(t, dir, &stub{})
	for range maxConnections {
		dial(t, withAddress, dir)
	}
	rig.Await(t, func() error { _, err := c.Status(t.Context()); return err })
}

// shape lists a type's JSON fields.
func shape(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Slice, reflect.Array, reflect.Pointer:
		return shape(t.Elem())
	case reflect.Struct:
		if _, isText := t.MethodByName("MarshalText"); isText {
			return ""
		}
		var fields []string
		for field := range t.Fields() {
			fields = append(fields, field.Name+shape(field.Type))
		}
		return "{" + strings.Join(fields, " ") + "}"
	}
	return ""
}

// The messages borrow the outbox's types, in which a rename would otherwise pass for a refactoring.
func TestVersion1KeepsItsFields(t *testing.T) {
	for message, want := range map[reflect.Type]string{
		reflect.TypeFor[request]():           "{Version Op Epoch Place{Queue{Topic Partition Kind} Pos MaxBytes} After Removal{IDs Retry} Until Amendment{Amendment{Action Topic To Cluster Reroute} Execute}}",
		reflect.TypeFor[reply[Page]]():       "{Result{From Entries{Stamp Partition At Data} Moved} Failure{Text Cause}}",
		reflect.TypeFor[outbox.State]():      "{QueueID{Topic Partition Kind} Cursors End Refusals{Pos Cluster Code}}",
		reflect.TypeFor[outbox.DeadLetter](): "{ID Topic Partition Entry{Stamp Partition At Data} Codes Acknowledged}",
		reflect.TypeFor[outbox.Debt]():       "{Until Owed Progress}",
	} {
		if got := shape(message); got != want {
			t.Errorf("%v is %s, and was %s: a field may be added, but not renamed or removed", message, got, want)
		}
	}
	if got := shape(reflect.TypeFor[outbox.Stored]()); !strings.HasPrefix(got, "{Meta{") || !strings.Contains(got, " Queues{") {
		t.Errorf("outbox.Stored is %s", got)
	}
}
