package recordio

import "fmt"

// Format is how records are laid out as lines. A pointer to one is a command-line flag's value.
type Format uint8

const (
	// Text is one value per line.
	Text Format = iota
	// JSON is one object per line.
	JSON
)

func (f Format) String() string {
	if f == JSON {
		return "json"
	}
	return "text"
}

// Set chooses the format with the given name.
func (f *Format) Set(name string) error {
	for _, format := range []Format{Text, JSON} {
		if name == format.String() {
			*f = format
			return nil
		}
	}
	return fmt.Errorf("unknown format %q: use text or json", name)
}

// Type names the flag's argument in help.
func (*Format) Type() string { return "text|json" }
