package client

import (
	"testing"
	"time"
)

func TestAnAgeLimitIsReadAndKafkasDefaultIsNone(t *testing.T) {
	for value, want := range map[string]time.Duration{"10000": 10 * time.Second, "9223372036854775807": 0, "": 0} {
		for _, key := range []string{TimestampBefore, TimestampDifference} {
			if got := settingsOf(map[string]string{key: value}).MaxAge; got != want {
				t.Errorf("%s=%s gives %v, want %v", key, value, got, want)
			}
		}
	}
}
