package salvage

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// logSeq is above the sequence number of anything in a table. Pebble resets those of a table's oldest keys to 0, so
// they cannot be compared with a log's.
const logSeq = 1 << 60

// Options say where a store is, and what is known of it from outside.
type Options struct {
	FS  vfs.FS
	Dir string
	// CommitKey is the store's lowest key. It is set last in each commit, to the commit's number as a uvarint.
	CommitKey []byte
	// Synced is a number of commits that are known to have been synced.
	Synced uint64
}

// A Reader gives the readable part of a store. It keeps the logs in memory, and reads the tables as it needs them.
type Reader struct {
	// Faults has one for each damaged file. A write torn by a crash is none.
	Faults []Fault

	dir       directory
	tables    []*table
	logged    []item     // by key, newest first
	deletions []deletion // by start
	holes     []keyRange
	// sureFrom is the seq from which the logs are whole to their end.
	sureFrom    uint64
	lostCommits uint64
}

// Read reads every log and table once. The caller must hold the store's lock.
func Read(ctx context.Context, opts Options) (*Reader, error) {
	o, err := readOutline(opts, true)
	if err != nil {
		return nil, err
	}
	r := &Reader{Faults: o.Faults, dir: o.dir, sureFrom: logSeq}
	flushed, err := r.readTables(ctx, o, opts.CommitKey)
	if err != nil {
		return nil, err
	}
	var logs []log
	for _, number := range o.dir.numbered("", ".log") {
		l, err := o.dir.readLog(number, opts.CommitKey)
		if err != nil {
			return nil, err
		}
		logs = append(logs, l)
	}
	r.replay(o, logs, flushed, opts)
	slices.SortFunc(r.logged, compareItems)
	slices.SortFunc(r.deletions, func(a, b deletion) int { return bytes.Compare(a.start, b.start) })
	return r, nil
}

func (r *Reader) blame(file, problem string) {
	if !slices.ContainsFunc(r.Faults, func(f Fault) bool { return f.File == file }) {
		r.Faults = append(r.Faults, Fault{file, problem})
	}
}

// readTables returns the number of the newest commit that they are seen to hold.
func (r *Reader) readTables(ctx context.Context, o Outline, commitKey []byte) (flushed uint64, _ error) {
	for number, listed := range o.manifest.tables {
		if !o.dir.has(tableName(number)) {
			r.holes = append(r.holes, listed.keys())
		}
	}
	for _, number := range o.dir.numbered("", ".sst") {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		if o.manifest.obsolete[number] {
			continue
		}
		entry, listed := o.manifest.tables[number]
		t, err := o.dir.readTable(tableName(number), entry.keys(), commitKey)
		if err != nil {
			return 0, err
		}
		r.tables = append(r.tables, t)
		// A table that a current manifest does not list was being written at a crash. It is only a second copy, and
		// its deletions may be those of a commit that was never synced.
		if listed || !o.current {
			flushed, r.holes = max(flushed, t.commit), append(r.holes, t.holes...)
			r.deletions = append(r.deletions, t.deletions...)
			if t.problem != "" {
				r.blame(t.name, t.problem)
			}
		}
	}
	return flushed, nil
}

// replay takes the commits that are in no table, and counts those that are missing.
//
// It also takes older ones, from logs that wait to be reused, as far back as they run without a break: they can
// make up for a damaged table. Past a break they would bring back what a missing commit replaced.
func (r *Reader) replay(o Outline, logs []log, flushed uint64, opts Options) {
	var commits []commit
	have, newest, firstNeeded := map[uint64]bool{}, opts.Synced, uint64(0)
	for _, l := range logs {
		for _, c := range l.commits {
			if needed := l.number >= o.manifest.firstLog; c.number > 0 || needed {
				commits, have[c.number], newest = append(commits, c), true, max(newest, c.number)
				if needed {
					firstNeeded = cmp.Or(firstNeeded, c.number)
				}
			}
		}
	}
	if !r.Whole(opts.CommitKey, opts.CommitKey) && o.current {
		// The tables' own count may be among what they lost. They hold at least what came before the logs.
		flushed = max(flushed, cmp.Or(firstNeeded, newest+1)-1)
	}
	oldest, lastLost := flushed+1, uint64(0)
	for oldest > 1 && have[oldest-1] {
		oldest--
	}
	for number := flushed + 1; number <= newest; number++ {
		if !have[number] {
			r.lostCommits, lastLost = r.lostCommits+1, number
		}
	}
	if oldest == 1 {
		r.holes = nil
	}
	if r.lostCommits > 0 && len(o.missingTables()) == 0 {
		r.blameLogs(o, logs)
	}
	seq := uint64(logSeq)
	for _, c := range commits {
		// With no commit lost, a partial one is a write torn by a crash.
		if c.number >= oldest || c.number == 0 && r.lostCommits > 0 {
			seq = r.apply(c, seq)
		}
		if c.number <= lastLost && r.lostCommits > 0 {
			r.sureFrom = seq
		}
	}
}

func (r *Reader) apply(c commit, seq uint64) (next uint64) {
	for _, ch := range c.changes {
		if ch.kind == pebble.InternalKeyKindRangeDelete {
			r.deletions = append(r.deletions, deletion{keyRange{ch.key, ch.value}, seq})
		} else {
			r.logged = append(r.logged, item{key: ch.key, value: ch.value, seq: seq, deleted: ch.kind != pebble.InternalKeyKindSet})
		}
		seq++
	}
	return seq
}

func (r *Reader) blameLogs(o Outline, logs []log) {
	lost := fmt.Sprintf("synced commits lost: %d", r.lostCommits)
	logs = slices.DeleteFunc(logs, func(l log) bool { return l.number < o.manifest.firstLog })
	blamed := false
	for _, l := range logs {
		if len(l.skipped) > 0 {
			r.blame(logName(l.number), fmt.Sprintf("cannot be read at byte %d; %s", l.skipped[0].start, lost))
			blamed = true
		}
	}
	if blamed {
		return
	}
	if len(logs) == 0 {
		r.blame("*.log", "is missing; "+lost)
		return
	}
	// The log that ends early is the one whose last commit the next log does not continue.
	short, last := logs[len(logs)-1], uint64(0)
	for i, l := range logs {
		for _, c := range l.commits {
			if i > 0 && c.number > last+1 && last > 0 {
				short = logs[i-1]
			}
			last = max(last, c.number)
		}
	}
	r.blame(logName(short.number), fmt.Sprintf("cannot be read past byte %d; %s", short.end, lost))
}

// Whole reports whether no change to the keys from first to last, both included, can have been lost.
func (r *Reader) Whole(first, last []byte) bool {
	return r.lostCommits == 0 && !slices.ContainsFunc(r.holes, func(hole keyRange) bool {
		return bytes.Compare(hole.start, last) < 0 && (hole.end == nil || bytes.Compare(first, hole.end) < 0)
	})
}

// Sure reports whether what Scan gives for a key, or its absence, is the last that was committed.
func (r *Reader) Sure(key []byte) bool {
	i, found := r.searchLogged(key)
	return found && r.logged[i].seq >= r.sureFrom || r.Whole(key, key)
}

func (r *Reader) searchLogged(key []byte) (int, bool) {
	return slices.BinarySearchFunc(r.logged, key, func(it item, key []byte) int { return bytes.Compare(it.key, key) })
}

// Moved says that the store's directory has been renamed.
func (r *Reader) Moved(dir string) { r.dir.path = dir }
