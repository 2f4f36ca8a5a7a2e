package secret

import "testing"

func TestASecretThatContainsAnotherIsHiddenWhole(t *testing.T) {
	for _, secrets := range [][]string{{"hunter22", "hunter22-of-the-store"}, {"hunter22-of-the-store", "hunter22"}} {
		if got := Redact("hunter22-of-the-store, hunter22", secrets...); got != "[hidden], [hidden]" {
			t.Errorf("with %q: %s", secrets, got)
		}
	}
}
