package main

import (
	"cmp"
	"regexp"
	"strings"
	"sync/atomic"
)

// describe words an error on one line, for someone who knows the flags and not the libraries.
func (a *app) describe(err error) string {
	text := compoundFields.inFlagTerms(a.stderr.Redact(err.Error()))
	if wrongOptions(err) {
		text = plainFields.inFlagTerms(text)
	}
	return strings.ReplaceAll(text, "\n", "; ")
}

// fields maps names in the libraries' Options to the flags that set them.
type fields map[string]string

var (
	compoundFields = fields{
		"SpillAfter": "--spill-after", "MaxMemory": "--max-memory", "MaxDisk": "--max-disk",
		"InstanceID": "--instance-id", "UntilEnd": "--until-end", "GapTimeout": "--gap-timeout",
		"cluster.Config.Token": "--token-command",
	}
	// These are also ordinary words, so they are replaced only in a list of wrong options.
	plainFields = fields{
		"Dir": "--dir", "Strategy": "--strategy", "Ack": "--ack",
		"Group": "--group", "Topics": "--topic", "From": "--from", "Late": "--late", "Unstamped": "--unstamped",
	}
	// A quoted text, a path and a setting each match whole, so that a field's name inside one is left alone.
	word = regexp.MustCompile(`"[^" ]*"|[\w/=-]+(?:\.[\w/=-]+)*`)
)

func (f fields) inFlagTerms(text string) string {
	return word.ReplaceAllStringFunc(text, func(name string) string { return cmp.Or(f[name], name) })
}

// maxComplaints keeps a million refused records from burying the rest of the log.
const maxComplaints = 20

// firstFew returns a function, safe for concurrent use, that prints the first errors that it is given.
func (a *app) firstFew() func(subject string, err error) {
	var count atomic.Int64
	return func(subject string, err error) {
		switch n := count.Add(1); {
		case n <= maxComplaints:
			a.stderr.Printf("%s: %s", subject, a.describe(err))
		case n == maxComplaints+1:
			a.stderr.Printf("further errors of this kind are only counted")
		}
	}
}
