package console

import (
	"context"
	"log/slog"
	"strings"
	"time"
)

// Logger returns a logger that gives print one short line for each entry at the level or above.
func Logger(level slog.Level, print func(line string)) *slog.Logger {
	return slog.New(logHandler{level: level, print: print})
}

type logHandler struct {
	level slog.Level
	print func(string)
	attrs string
	group string
}

func (h logHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= h.level }

func (h logHandler) Handle(_ context.Context, r slog.Record) error {
	r.Attrs(func(a slog.Attr) bool {
		h.attrs += h.format(a)
		return true
	})
	h.print(r.Time.Format(time.TimeOnly) + " " + strings.ToLower(r.Level.String()) + ": " + r.Message + h.attrs)
	return nil
}

func (h logHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, a := range attrs {
		h.attrs += h.format(a)
	}
	return h
}

func (h logHandler) WithGroup(name string) slog.Handler {
	h.group += name + "."
	return h
}

// format does not escape the value, in which a secret must stay recognisable until Messages has seen it.
func (h logHandler) format(a slog.Attr) string {
	value := a.Value.Resolve().String()
	if value == "" || strings.Contains(value, " ") {
		value = `"` + value + `"`
	}
	return " " + h.group + a.Key + "=" + value
}
