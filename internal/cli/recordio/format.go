package recordio

import (
	"fmt"
	"strings"
)

// Format is how records are laid out as lines. A pointer to one is the value of a command-line flag that chooses
// among those that are written.
type Format uint8

const (
	// Text is one value per line.
	Text Format = iota
	// JSON is one object per line.
	JSON
	// Kcat is what kcat -J prints. It is only read.
	Kcat
)

func (f Format) String() string { return [...]string{Text: "text", JSON: "json", Kcat: "kcat"}[f] }

// Set chooses the format with the given name.
func (f *Format) Set(name string) error { return f.choose(name, Text, JSON) }

// Type names the flag's argument in help.
func (*Format) Type() string { return "text|json" }

func (f *Format) choose(name string, among ...Format) error {
	var names []string
	for _, format := range among {
		if name == format.String() {
			*f = format
			return nil
		}
		names = append(names, format.String())
	}
	return fmt.Errorf("unknown format %q: use %s", name, strings.Join(names, " or "))
}

// An InputFormat is the value of a command-line flag that chooses among the formats that are read.
type InputFormat struct{ *Format }

// Set chooses the format with the given name.
func (f InputFormat) Set(name string) error { return f.choose(name, Text, JSON, Kcat) }

// Type names the flag's argument in help.
func (InputFormat) Type() string { return "text|json|kcat" }
