package dualwrite

import "fmt"

// Format names the writer, whatever the verb. Package fmt would otherwise read its fields without their lock, and
// print the clusters' passwords.
func (w *Writer) Format(to fmt.State, _ rune) {
	_, _ = fmt.Fprintf(to, "dualwrite.Writer(%s)", w.opts.Dir)
}
