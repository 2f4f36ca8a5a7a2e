package main

import (
	"strings"
	"testing"
)

func TestVersionGivesTheCommitThatMakeNames(t *testing.T) {
	const hash = "0123456789abcdef0123456789abcdef01234567"
	defer func(was string) { commit = was }(commit)
	for given, want := range map[string]string{hash: ", commit 0123456789ab)", hash + "-dirty": ", commit 0123456789ab, modified)"} {
		commit = given
		if b := thisBuild(); b.Commit != hash || !strings.HasSuffix(b.String(), want) {
			t.Errorf("%s: %+v", given, b)
		}
	}
}
