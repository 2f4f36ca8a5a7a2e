package client

import (
	"testing"
	"time"
)

func TestAnAgeLimitIsReadAndKafkasDefaultIsNone(t *testing.T) {
	for value, want := range map[string]time.Duration{"10000": 10 * time.Second, "9223372036854775807": 0, "": 0} {
		if got := settingsOf(map[string]string{"message.timestamp.before.max.ms": value}).MaxAge; got != want {
			t.Errorf("%q gives %v, want %v", value, got, want)
		}
	}
}
