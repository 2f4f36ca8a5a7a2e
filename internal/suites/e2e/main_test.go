package e2e

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// engineVariable tells the stand-in docker where the test that owns the brokers listens.
const engineVariable = "TEST_ENGINE_URL"

// TestMain makes the test binary a stand-in when it is run by the name docker, and a writer or a consumer when it is
// asked to be.
func TestMain(m *testing.M) {
	var err error
	switch {
	case filepath.Base(os.Args[0]) == "docker":
		err = askEngine(os.Args[1:])
	case os.Getenv(asChild) != "":
		err = playChild()
	default:
		os.Exit(m.Run())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func askEngine(args []string) error {
	response, err := http.Post(os.Getenv(engineVariable), "text/plain", strings.NewReader(strings.Join(args, "\n")))
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		return errors.Join(err, errors.New(string(answer)))
	}
	_, err = os.Stdout.Write(answer)
	return err
}
