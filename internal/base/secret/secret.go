// Package secret takes passwords and tokens out of text that is about to be shown.
package secret

import (
	"slices"
	"strings"
)

// Hidden stands in for a secret.
const Hidden = "[hidden]"

// A shorter secret would turn up inside ordinary words, and be given away by the holes that it left in them.
const shortest = 6

// Redact returns text without the given secrets.
func Redact(text string, secrets ...string) string {
	// One that contains another must go first, or the rest of it would be left.
	for _, secret := range slices.SortedFunc(slices.Values(secrets), func(a, b string) int { return len(b) - len(a) }) {
		if len(secret) >= shortest {
			text = strings.ReplaceAll(text, secret, Hidden)
		}
	}
	return text
}
