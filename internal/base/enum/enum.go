// Package enum gives small integer types their names, for flags, JSON and logs.
package enum

import (
	"encoding"
	"errors"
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
		return &unknownError{string(text), n}
	}
	*v = T(i)
	return nil
}

// Choices returns the names that v takes, if its UnmarshalText is that of some Names. It does not change such a v.
func Choices(v encoding.TextUnmarshaler) []string {
	if unknown, ok := errors.AsType[*unknownError](v.UnmarshalText([]byte("?"))); ok {
		return slices.Clone(unknown.names)
	}
	return nil
}

type unknownError struct {
	text  string
	names []string
}

func (e *unknownError) Error() string {
	return fmt.Sprintf("%q is not one of %s", e.text, strings.Join(e.names, ", "))
}
