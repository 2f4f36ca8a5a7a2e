// Package problems gathers several errors into one that reads as a sentence and that errors.Is sees through.
package problems

import (
	"fmt"
	"strings"

	"github.com/hashicorp/go-multierror"
)

// A List collects errors. Its zero value is empty.
type List struct{ all *multierror.Error }

// Add appends the errors that are not nil. The members of another List's Err are added one by one.
func (l *List) Add(errs ...error) { l.all = multierror.Append(l.all, errs...) }

// Addf appends a formatted error.
func (l *List) Addf(format string, args ...any) { l.Add(fmt.Errorf(format, args...)) }

// Errors returns them one by one.
func (l *List) Errors() []error { return l.all.WrappedErrors() }

// Err returns nil if the List is empty.
func (l *List) Err() error {
	if l.all.ErrorOrNil() == nil {
		return nil
	}
	if l.all.Len() == 1 {
		return l.all.Errors[0]
	}
	l.all.ErrorFormat = func(errs []error) string {
		texts := make([]string, len(errs))
		for i, err := range errs {
			texts[i] = err.Error()
		}
		return strings.Join(texts, "; ")
	}
	return l.all
}

// Wrap is like Err, but puts kind before the errors, for errors.Is to find.
func (l *List) Wrap(kind error) error {
	if err := l.Err(); err != nil {
		return fmt.Errorf("%w: %w", kind, err)
	}
	return nil
}

// Text returns an error's text, or nil for none. Package json would make {} of most errors.
func Text(err error) *string {
	if err == nil {
		return nil
	}
	return new(err.Error())
}
