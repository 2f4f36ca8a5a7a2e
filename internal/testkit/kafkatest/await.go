package kafkatest

import (
	"fmt"
	"time"
)

const pollInterval = 20 * time.Millisecond

// await calls check until it is done, and returns its error. While it is not
// done, its error says what is still missing.
func await(timeout time.Duration, check func() (done bool, err error)) error {
	deadline := time.Now().Add(timeout)
	for {
		done, err := check()
		if done {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("gave up after %v: %w", timeout, err)
		}
		time.Sleep(pollInterval)
	}
}
