// Package enum gives small integer types their names, for flags, JSON and logs.
package enum

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Names lists the names of T's values, from 0.
type Names[T ~int] []string

// String returns v's name, or its number if it has none.
func (n Names[T]) String(v T) string {
	if v < 0 || int(v) >= len(n) {
		return strconv.Itoa(int(v))
	}
	return n[v]
}

// Marshal returns v's name, or an error if it has none.
func (n Names[T]) Marshal(v T) ([]byte, error) {
	text := []byte(n.String(v))
	return text, n.Unmarshal(&v, text)
}

// Unmarshal sets v from its name.
func (n Names[T]) Unmarshal(v *T, text []byte) error {
	i := slices.Index(n, string(text))
	if i < 0 {
		return fmt.Errorf("%q is not one of %s", text, strings.Join(n, ", "))
	}
	*v = T(i)
	return nil
}
