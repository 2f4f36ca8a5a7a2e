// Package private gives a public type a part that the module's own packages can reach, and a user cannot.
package private

// A Part is for embedding, under a name that is not exported. It adds nothing to the API of the struct that has it.
type Part[T any] struct{ value T }

func (p *Part[T]) reveal() *T { return &p.value }

// Of returns the value in a struct's Part.
func Of[T any](owner interface{ reveal() *T }) *T { return owner.reveal() }
