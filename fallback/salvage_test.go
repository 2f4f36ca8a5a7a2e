package fallback_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/dualkafka/dualkafka/fallback"
	"github.com/dualkafka/dualkafka/internal/store/disk"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
)

// find returns the file that holds the record with a name, and where in it.
func (files image) find(t *testing.T, name, suffix string) (path string, at int) {
	t.Helper()
	// A part of the value is looked for, since a frame's header may divide the whole.
	for _, part := range []string{name[len(name)-16:], name[len(name)-100:][:16]} {
		for path, content := range files {
			if at := bytes.Index(content, []byte(part)); at >= 0 && strings.HasSuffix(path, suffix) {
				return path, at
			}
		}
	}
	t.Fatalf("no %s file holds the record", suffix)
	return "", 0
}

func (s *script) specimen(files image) specimen {
	return specimen{files, s.owed(), s.meta.DeadLetters, s.sequencer.Producer(), s.sequencer.Epoch()}
}

// tablesOnly closes the directory, and leaves out its logs, which could make up for a damaged table.
func (s *script) tablesOnly() image {
	s.close()
	files := s.image(s.t, "fallback", "sequencer")
	maps.DeleteFunc(files, func(path string, _ []byte) bool { return strings.HasSuffix(path, ".log") })
	return files
}

// lastLogOnly is killed, as if the older logs had been reused.
func (s *script) lastLogOnly() image {
	files := s.killed()
	lastLog := files.last("fallback", ".log")
	maps.DeleteFunc(files, func(path string, _ []byte) bool {
		return strings.HasPrefix(path, "fallback") && strings.HasSuffix(path, ".log") && path != lastLog
	})
	return files
}

func TestAnOldLogMakesUpForATable(t *testing.T) {
	s := newScript(t)
	s.spill(orders0, 100)
	s.close()
	sp := s.specimen(s.image(t, "fallback", "sequencer"))
	path, at := sp.files.find(t, s.queued[orders0][50], ".sst")
	if report := sp.check(t, path, cut(at)); report.Records != 100 || report.InDoubt > 0 {
		t.Errorf("got %+v", report)
	}
}

func TestABadBlockOfATableCostsOnlyItsRecords(t *testing.T) {
	s := newScript(t)
	for range 10 {
		s.spill(orders0, 50)
	}
	s.advance(orders0, 220, 0, outbox.Refusal{Pos: 210}, outbox.Refusal{Pos: 219})
	sp := s.specimen(s.tablesOnly())
	path, at := sp.files.find(t, s.queued[orders0][225], ".sst")

	report := sp.check(t, path, flip(at))
	if len(report.Losses) != 1 || report.MayHaveLostMore || report.InDoubt > 0 {
		t.Fatalf("got %+v", report)
	}
	if l := report.Losses[0]; l.Topic != "orders" || l.Records != 50 || l.OnlyOnDisk != 32 || l.After.Seq != 200 || l.Before.Seq != 251 {
		t.Errorf("got %+v", l)
	}
}

func TestSalvageKeepsCursorsAndRefusalsWithTheirRecords(t *testing.T) {
	s := newScript(t)
	for range 4 {
		s.spill(orders0, 50)
	}
	s.advance(orders0, 170, 10, outbox.Refusal{Pos: 160})
	files := s.tablesOnly()
	path, at := files.find(t, s.queued[orders0][75], ".sst")
	v := mount(t, vfs.NewMem(), files.with(path, flip(at)))
	_, err := fallback.Salvage(t.Context(), v.dir)
	rig.Must(t, err)

	summary, err := fallback.Inspect(t.Context(), v.dir)
	if err != nil || !slices.Equal(summary.Backlog, []uint64{30, 140}) || summary.OnlyOnDisk != 31 {
		t.Errorf("got %+v, %v", summary, err)
	}
	owed, err := owedBy(v.dir)
	if names := s.queued[orders0]; err != nil || !slices.Equal(owed[1], slices.Concat(names[10:50], names[100:])) {
		t.Errorf("b is not owed the rest in order (%v)", err)
	}
}

func TestATableThatIsCutShortKeepsItsFirstBlocks(t *testing.T) {
	s := newScript(t)
	for range 10 {
		s.spill(orders0, 50)
	}
	sp := s.specimen(s.tablesOnly())
	path, at := sp.files.find(t, s.queued[orders0][425], ".sst")
	if report := sp.check(t, path, cut(at)); report.Records != 400 || !report.MayHaveLostMore {
		t.Errorf("got %+v", report)
	}
}

func TestABadFrameOfALogCostsOnlyTheRecordsInIt(t *testing.T) {
	s := newScript(t)
	for range 20 {
		s.spill(orders0, 5)
	}
	s.spill(orders0, 550)
	for range 20 {
		s.spill(orders0, 5)
	}
	sp := s.specimen(s.killed())
	// A chunk has about 160 records, and the first and last frames of a large commit overlap one or two.
	for pos, most := range map[int]uint64{2: 5, 52: 5, 110: 170, 300: 330, 640: 230, 652: 5, 742: 5, 748: 5} {
		t.Run(fmt.Sprint(pos), func(t *testing.T) {
			path, at := sp.files.find(t, s.queued[orders0][pos], ".log")
			if report := sp.check(t, path, flip(at)); report.Records == 750 || report.Records < 750-most {
				t.Errorf("got %+v", report)
			}
		})
	}
}

// A sector that is wiped takes lengths with it, not only values.
func TestAWipedSectorOfALogCostsOnlyTheRecordsNearIt(t *testing.T) {
	s := newScript(t)
	s.spill(orders0, 1600)
	sp := s.specimen(s.killed())
	path, at := sp.files.find(t, s.queued[orders0][470], ".log")
	report := sp.check(t, path, func(content []byte) []byte {
		content = bytes.Clone(content)
		clear(content[at-4096 : at+4096])
		return content
	})
	if report.Records < 1100 || len(report.Losses) != 1 || report.Records+report.Losses[0].Records != 1600 {
		t.Errorf("got %+v", report)
	}
}

// Positions start again once a queue has been empty, so an older state's cursors say nothing of newer entries.
func TestAStaleCursorSkipsNothing(t *testing.T) {
	s := newScript(t)
	s.spill(orders0, 400)
	s.advance(orders0, 400, 390)
	s.close()
	s.open()
	s.advance(orders0, 400, 400)
	delete(s.states, orders0)
	delete(s.queued, orders0)
	s.spill(orders0, 500)
	files := s.killed()
	path, at := files.find(t, s.queued[orders0][0], ".log")
	// Both the old state's deletion and the new state are hit.
	files = files.with(path, flip(bytes.Index(files[path], []byte("qorders"))))
	if report := s.specimen(files).check(t, path, flip(at)); report.Records < 330 {
		t.Errorf("got %+v", report)
	}
}

func TestATornLastWriteIsNoDamage(t *testing.T) {
	s := newScript(t)
	s.spill(orders0, 50)
	before, want := s.killed(), s.owed()
	s.spill(orders0, 400)
	files := s.killed()
	files["fallback/COMMITS"] = before["fallback/COMMITS"] // the commit was never synced
	path := files.last("fallback", ".log")
	start, end := len(before[path]), len(files[path])
	for _, h := range []harm{cut(start + 3), cut(start + 500), cut(32 << 10), cut(end - 1), flip(start + 500), flip(40 << 10)} {
		v := mount(t, vfs.NewMem(), files.with(path, h))
		if report, err := fallback.Salvage(t.Context(), v.dir); report.Damage != nil || err != nil {
			t.Errorf("got %+v, %v", report, err)
		}
		if owed, err := owedBy(v.dir); err != nil || !slices.Equal(owed[0], want[0]) {
			t.Errorf("%d records are owed (%v)", len(owed[0]), err)
		}
	}
}

// Pebble takes this for a torn write, and the last log still has the last commit.
func TestAManifestCutAnywhereLosesNothing(t *testing.T) {
	s := newScript(t)
	s.spill(orders0, 50)
	s.flush()
	s.spill(orders1, 50)
	sp := s.specimen(s.lastLogOnly())
	path := sp.files.last("fallback/MANIFEST", "")
	for at := 0; at < len(sp.files[path]); at += 10 / *rounds + 1 {
		t.Run(fmt.Sprint(at), func(t *testing.T) {
			t.Parallel()
			sp.check(t, path, cut(at))
		})
	}
}

// One incomplete copy of a directory can have both faults.
func TestAManifestThatIsCutShortIsNamedWithoutTheCount(t *testing.T) {
	s := newScript(t)
	s.flush()
	before := s.killed()
	s.spill(orders0, 50)
	sp := s.specimen(s.tablesOnly().with("fallback/COMMITS", remove))
	path := sp.files.last("fallback/MANIFEST", "")
	if report := sp.check(t, path, cut(len(before[path])+5)); report.Records != 50 {
		t.Errorf("got %+v", report)
	}
}

func TestOpeningMendsACountThatWasLost(t *testing.T) {
	s := newScript(t)
	s.spill(orders0, 50)
	files := s.killed()
	v := mount(t, vfs.NewMem(), files.with("fallback/COMMITS", remove))
	_, err := owedBy(v.dir)
	rig.Must(t, err)
	if got, want := v.image(t, "fallback")["fallback/COMMITS"], files["fallback/COMMITS"]; !bytes.Equal(got, want) {
		t.Errorf("the count is %x, and was %x", got, want)
	}
}

// A power loss during a recovery can leave a commit that was never synced in a table that no manifest lists.
func TestACommitThatWasNeverSyncedDeletesNothing(t *testing.T) {
	s := newScript(t)
	s.spill(orders0, 50)
	s.spill(orders0, 50)
	s.flush()
	s.advance(orders0, 10, 10)
	sp := s.specimen(s.lastLogOnly())
	s.advance(orders0, 60, 60)
	for path, content := range s.tablesOnly() {
		if strings.HasSuffix(path, ".sst") {
			sp.files[path] = content
		}
	}
	if report := sp.check(t, sp.files.last("fallback/marker.format-version", ""), remove); report.Records != 90 {
		t.Errorf("got %+v", report)
	}
}

func TestALogThatIsMissingBeforeAnotherIsNamed(t *testing.T) {
	s := newScript(t)
	s.spill(orders0, 50)
	early := s.killed()
	s.flush()
	s.spill(orders1, 50)
	// These are the files of a writer that was killed with two logs yet to be flushed.
	late := s.killed()
	first, second := early.last("fallback", ".log"), late.last("fallback", ".log")
	early[first], early[second], early["fallback/COMMITS"] = late[first], late[second], late["fallback/COMMITS"]
	if report := s.specimen(early).check(t, first, remove); report.Records != 50 || !report.MayHaveLostMore {
		t.Errorf("got %+v", report)
	}
}

func TestPowerLossAtEveryStepOfASalvage(t *testing.T) {
	s := newScript(t)
	s.spill(orders0, 100)
	s.bury(orders0)
	sp := s.specimen(s.killed())
	harmed := sp.files.with(sp.files.last("fallback/MANIFEST", ""), remove).with(sp.files.last("sequencer", ".log"), cut(0))

	mem := vfs.NewCrashableMem()
	v := mount(t, mem, harmed)
	synced := mem.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 100, RNG: random(0)})
	var mu sync.Mutex
	var crashes []*vfs.MemFS
	t.Cleanup(disk.Mount(v.dir, errorfs.Wrap(synced, errorfs.InjectorFunc(func(op errorfs.Op) error {
		mu.Lock()
		defer mu.Unlock()
		if op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
			percent := len(crashes) % 2 * 100
			crashes = append(crashes, synced.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: percent, RNG: random(0)}))
			if op.Kind == errorfs.OpRename {
				crashes = append(crashes, synced.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 100 - percent, RNG: random(0)}))
			}
		}
		return nil
	}))))
	_, err := fallback.Salvage(t.Context(), v.dir)
	rig.Must(t, err)

	for i, crashed := range append(crashes, synced.CrashClone(vfs.CrashCloneCfg{})) {
		disk.Mount(v.dir, crashed)
		if owed, err := owedBy(v.dir); !errors.Is(err, fallback.ErrDamaged) && !sameSet(owed[0], sp.owed[0]) {
			t.Fatalf("crash %d: a writer finds %d records (%v)", i, len(owed[0]), err)
		}
		_, err := fallback.Salvage(t.Context(), v.dir)
		rig.Must(t, err)
		if owed, err := owedBy(v.dir); err != nil || !sameSet(owed[0], sp.owed[0]) {
			t.Fatalf("crash %d: after a second salvage, %d records (%v)", i, len(owed[0]), err)
		}
		rig.Must(t, sp.checkStamps(t, v.dir))
		kept := volume{crashed, v.dir}.image(t, "fallback.damaged-1", "sequencer.damaged-1")
		for path := range maps.Keys(harmed) {
			if !bytes.Equal(kept[strings.Replace(path, "/", ".damaged-1/", 1)], harmed[path]) {
				t.Fatalf("crash %d: %s was not kept", i, path)
			}
		}
	}
}
