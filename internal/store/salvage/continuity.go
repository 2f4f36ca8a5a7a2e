package salvage

import (
	"bytes"
	"fmt"
)

// checkContinuity requires the logs to go on, without a break, from the last commit in the listed tables. Pebble
// does not: it takes a manifest that is cut short for a torn write, and never misses a log. It would then open
// without some commits, and delete the tables that hold them.
//
// It blames the manifest if an unlisted table has a missing commit that was synced. If not, it returns the number of
// the first commit that the logs skip, or 0.
func (o *Outline) checkContinuity(commitKey []byte, synced uint64) (missing uint64, _ error) {
	flushed, known, err := o.flushed(commitKey)
	if !known || err != nil {
		return 0, err
	}
	next, newest := flushed+1, flushed
	for _, number := range o.logs() {
		l, err := o.dir.readLog(number, commitKey)
		if err != nil {
			return 0, err
		}
		for _, c := range l.commits {
			newest = max(newest, c.number)
			if c.number == next {
				next++
			}
		}
	}
	for _, number := range o.dir.numbered("", ".sst") {
		if _, listed := o.manifest.tables[number]; listed || o.manifest.obsolete[number] {
			continue
		}
		t, err := o.dir.readTable(tableName(number), keyRange{}, commitKey)
		if err != nil {
			return 0, err
		}
		// Opening copies the logs to tables, with a last commit that a crash kept from being synced. If power is lost
		// then, only an unlisted table has that one, and the manifest ends well. A commit was synced if it is counted,
		// or if another follows it.
		if t.commit > next || t.commit == next && (o.manifest.torn || max(synced, newest) >= next) {
			o.Faults = append(o.Faults, Fault{o.manifest.name, fmt.Sprintf("is cut short, and does not list %s", t.name)})
			return 0, nil
		}
	}
	if newest < next {
		return 0, nil
	}
	return next, nil
}

// flushed returns the number of the last commit in the listed tables, unless the table that has it is damaged.
func (o *Outline) flushed(commitKey []byte) (commit uint64, known bool, _ error) {
	var newest uint64
	for number, l := range o.manifest.tables {
		if bytes.Equal(l.first, commitKey) && (newest == 0 || l.lastSeq > o.manifest.tables[newest].lastSeq) {
			newest = number
		}
	}
	if newest == 0 {
		return 0, true, nil
	}
	t, err := o.dir.readTable(tableName(newest), keyRange{}, commitKey)
	if err != nil {
		return 0, false, err
	}
	return t.commit, t.commit > 0, nil
}
