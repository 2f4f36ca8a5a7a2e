package salvage

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2"
)

// An Outline is what can be learnt of a store at a cost that does not grow with what it holds.
type Outline struct {
	// Faults are those that no crash can cause in a store that has made a commit.
	Faults []Fault

	dir      directory
	manifest manifest
	// current is false if the manifest may have lost edits.
	current bool
	// missingCommit is the first that the logs skip, or 0.
	missingCommit uint64
}

// ReadOutline reads the logs, and of the tables only the newest.
func ReadOutline(opts Options) (Outline, error) {
	o, err := readOutline(opts, false)
	if o.missingCommit > 0 {
		o.Faults = append(o.Faults, Fault{o.Suspects(), fmt.Sprintf("commit %d cannot be read, though later ones can", o.missingCommit)})
	}
	return o, err
}

func (d directory) has(name string) bool {
	_, found := slices.BinarySearch(d.names, name)
	return found
}

func readOutline(opts Options, skipBadPages bool) (o Outline, err error) {
	d := directory{fs: opts.FS, path: opts.Dir, skipBadPages: skipBadPages}
	if d.names, err = d.fs.List(d.path); err != nil {
		return o, err
	}
	slices.Sort(d.names)
	o.dir = d
	if o.manifest, err = d.readManifest(); err != nil {
		return o, err
	}
	o.checkManifest()
	if len(o.Faults) == 0 {
		if o.missingCommit, err = o.checkContinuity(opts.CommitKey, opts.Synced); err != nil {
			return o, err
		}
	}
	o.current = len(o.Faults) == 0
	for _, number := range slices.Sorted(maps.Keys(o.manifest.tables)) {
		name, want := tableName(number), o.manifest.tables[number].size
		if !d.has(name) {
			continue
		}
		if size, err := d.size(name); err != nil {
			return o, err
		} else if size != want {
			o.Faults = append(o.Faults, Fault{name, fmt.Sprintf("has %d bytes, and should have %d", size, want)})
		}
	}
	if !slices.ContainsFunc(d.names, func(name string) bool { return strings.HasPrefix(name, "marker.format-version.") }) {
		o.Faults = append(o.Faults, Fault{"marker.format-version", "is missing"})
	}
	return o, o.checkOptions()
}

func (o *Outline) checkManifest() {
	m := o.manifest
	if m.problem != "" {
		o.Faults = append(o.Faults, Fault{m.name, m.problem})
		return
	}
	missing := o.missingTables()
	if len(missing) > 0 && m.torn {
		o.Faults = append(o.Faults, Fault{m.name, "its last entries cannot be read"})
		return
	}
	for _, name := range missing {
		o.Faults = append(o.Faults, Fault{name, "is missing, or " + m.name + " is cut short"})
	}
}

func (o *Outline) missingTables() (names []string) {
	for _, number := range slices.Sorted(maps.Keys(o.manifest.tables)) {
		if name := tableName(number); !o.dir.has(name) {
			names = append(names, name)
		}
	}
	return names
}

// checkOptions reads a file that holds nothing of value, but that Pebble will not open a store without parsing.
func (o *Outline) checkOptions() error {
	numbers := o.dir.numbered("OPTIONS-", "")
	if len(numbers) == 0 {
		return nil
	}
	name := fmt.Sprintf("OPTIONS-%06d", slices.Max(numbers))
	text, err := o.dir.read(name)
	if err != nil {
		return err
	}
	var defaults pebble.Options
	defaults.EnsureDefaults()
	if defaults.CheckCompatibility(o.dir.path, string(text)) != nil {
		o.Faults = append(o.Faults, Fault{name, "cannot be parsed"})
	}
	return nil
}

// HasTables reports whether there is a table, which proves that the store has made a commit.
func (o *Outline) HasTables() bool { return len(o.dir.numbered("", ".sst")) > 0 }

// logs returns the numbers of the logs that the manifest does not call obsolete.
func (o *Outline) logs() []uint64 {
	return slices.DeleteFunc(o.dir.numbered("", ".log"), func(n uint64) bool { return n < o.manifest.firstLog })
}

// Suspects names the files that opening the store depends on, for damage that nothing else places.
func (o *Outline) Suspects() string {
	var names []string
	for _, number := range o.logs() {
		names = append(names, logName(number))
	}
	return strings.Join(append(names, o.manifest.name), " or ")
}
