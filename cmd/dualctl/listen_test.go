package main

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

// get ADDRESS/PATH STATUS PATTERN asks a server until it answers so.
func init() {
	scriptCommands["get"] = func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) != 3 {
			ts.Fatalf("usage: get ADDRESS/PATH STATUS PATTERN")
		}
		pattern := regexp.MustCompile("(?m)" + args[2])
		for deadline := time.Now().Add(rig.Patience); ; time.Sleep(20 * time.Millisecond) {
			if err := answers("http://"+args[0], args[1], pattern); err == nil {
				return
			} else if time.Now().After(deadline) {
				ts.Fatalf("%v", err)
			}
		}
	}
}

func answers(url, status string, pattern *regexp.Regexp) error {
	response, err := (&http.Client{Timeout: rig.Patience}).Get(url)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err == nil && (strconv.Itoa(response.StatusCode) != status || !pattern.Match(body)) {
		err = fmt.Errorf("%s\n%s", response.Status, body)
	}
	return err
}
