package main

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/base/bytesize"
	"github.com/dualkafka/dualkafka/internal/base/defaults"
	"github.com/dualkafka/dualkafka/internal/base/timetext"
	"github.com/dualkafka/dualkafka/internal/cli/recordio"
	"github.com/dualkafka/dualkafka/merge"
)

// defaultTimeout is how long check, audit and repair wait for a cluster that stops answering.
const defaultTimeout = 30 * time.Second

// A choice is a flag that takes one of the names of a library's enumeration.
type choice struct {
	value interface {
		fmt.Stringer
		encoding.TextUnmarshaler
	}
}

func (c choice) Set(name string) error { return c.value.UnmarshalText([]byte(name)) }
func (c choice) String() string        { return c.value.String() }
func (choice) Type() string            { return "name" }

// A period is a flag that takes a duration above zero. The libraries would take zero to mean their default.
type period time.Duration

func (p *period) Set(text string) error {
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 {
		return errors.New("expected a duration above 0, such as 500ms or 5s")
	}
	*p = period(d)
	return nil
}

func (p *period) String() string { return time.Duration(*p).String() }
func (*period) Type() string     { return "duration" }

// An orderWait is a flag that takes a duration, where 0 switches the wait off.
type orderWait time.Duration

func (w *orderWait) Set(text string) error {
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return errors.New("expected a duration such as 100ms, or 0 for none")
	}
	*w = orderWait(cmp.Or(d, merge.NoOrderWait))
	return nil
}

func (w *orderWait) String() string { return max(time.Duration(*w), 0).String() }
func (*orderWait) Type() string     { return "duration" }

// A number is a flag that takes a whole number within bounds.
type number struct {
	value       *int
	least, most int
}

func (n number) Set(text string) error {
	value, err := strconv.Atoi(text)
	if err != nil || value < n.least || value > n.most {
		return fmt.Errorf("expected a number from %d to %d", n.least, n.most)
	}
	*n.value = value
	return nil
}

func (n number) String() string { return strconv.Itoa(*n.value) }
func (number) Type() string     { return "number" }

// A partitionFlag takes a partition's number. It is empty until then.
type partitionFlag []int32

func (p *partitionFlag) Set(text string) error {
	var n int
	if err := (number{&n, 0, math.MaxInt32}).Set(text); err != nil {
		return err
	} else if len(*p) > 0 {
		return errors.New("it can name only one partition")
	}
	*p = partitionFlag{int32(n)}
	return nil
}

func (p *partitionFlag) String() string { return strings.Trim(fmt.Sprint([]int32(*p)), "[]") }
func (*partitionFlag) Type() string     { return "number" }

// errFuture is for a time that is nearly always a slip, after which a command would do nothing and succeed.
var errFuture = errors.New("that time has not come yet; check its zone, and note that a date alone is midnight UTC")

// A place is a flag that takes earliest, latest, or a time that has come.
type place struct{ from *merge.From }

func (p place) Set(text string) error {
	now := time.Now()
	if t, err := timetext.Parse(text, now); err == nil && t.After(now) {
		return errFuture
	}
	return p.from.UnmarshalText([]byte(text))
}

func (p place) String() string { return p.from.String() }
func (place) Type() string     { return "name" }

// A sinceFlag takes a time that has come. It is zero for the earliest.
type sinceFlag time.Time

func (s *sinceFlag) Set(text string) error {
	if text == merge.Earliest().String() {
		*s = sinceFlag{}
		return nil
	}
	now := time.Now()
	since, err := timetext.Parse(text, now)
	switch {
	case err != nil:
		return err
	case since.After(now):
		return errFuture
	case since.UnixMilli() <= 0:
		*s = sinceFlag{}
	default:
		*s = sinceFlag(since.UTC().Truncate(time.Millisecond))
	}
	return nil
}

func (s *sinceFlag) String() string {
	if time.Time(*s).IsZero() {
		return ""
	}
	return time.Time(*s).Format(time.RFC3339)
}

func (*sinceFlag) Type() string { return "time" }

func addWriterFlags(flags *pflag.FlagSet, opts *dualwrite.Options, strategies string) {
	opts.SpillAfter, opts.MaxMemory, opts.MaxDisk = defaults.SpillAfter, defaults.MaxMemory, defaults.MaxDisk
	flags.Var(choice{&opts.Strategy}, "strategy", strategies)
	flags.Var(choice{&opts.Ack}, "ack", "when a record is safe: first (any copy), cluster or all")
	flags.Var((*period)(&opts.SpillAfter), "spill-after", "how long a cluster may take to confirm a record")
	flags.Var((*bytesize.Size)(&opts.MaxMemory), "max-memory", "limit of the records held in memory")
	flags.Var((*bytesize.Size)(&opts.MaxDisk), "max-disk", "limit of the fallback on disk")
}

func addMergeFlags(flags *pflag.FlagSet, opts *merge.Options) {
	opts.GapTimeout, opts.OrderWait = defaults.GapTimeout, defaults.OrderWait
	flags.Var(place{&opts.From}, "from", "`place` to start without a checkpoint: earliest, latest, a time, or 15m for that long ago")
	flags.Var((*period)(&opts.GapTimeout), "gap-timeout", "how long to hold records for one that is missing")
	flags.Var((*orderWait)(&opts.OrderWait), "order-wait", "how long a record waits for the other cluster, to keep the order across writers; 0 for not at all")
	flags.Var(choice{&opts.Late}, "late", "records that arrive in a gap: deliver or drop")
	flags.Var(choice{&opts.Unstamped}, "unstamped", "records without a stamp: both, a, b, drop or fail")
}

func addKeyDelimiter(flags *pflag.FlagSet, delimiter *recordio.Delimiter) {
	flags.VarP(delimiter, "key-delimiter", "K", `each text line is a key, this delimiter and a value; \t is a tab`)
}

// checkKeyProperties catches the way to ask Kafka's console tools for keys, whose --property is not the client's.
func (a *app) checkKeyProperties() error {
	for _, property := range a.settings.Properties {
		switch name, _, _ := strings.Cut(property, "="); name {
		case "parse.key", "print.key", "key.separator":
			return usagef(`--property %s is for Kafka's console tools; for lines with keys, use -K DELIMITER, such as -K '\t' or -K :`, name)
		}
	}
	return nil
}

func addExecute(flags *pflag.FlagSet, execute *bool) {
	flags.BoolVar(execute, "execute", false, "carry out the plan")
}
