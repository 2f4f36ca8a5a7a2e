package fallback_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/dualkafka/dualkafka/fallback"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
	"github.com/dualkafka/dualkafka/sequencer"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

var rounds = flag.Int("damage.rounds", 1, "how many bytes at random to flip, and to cut at, in each file")

func random(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 1)) }

var (
	orders0  = outbox.QueueID{Topic: "orders"}
	orders1  = outbox.QueueID{Topic: "orders", Partition: 1}
	aside0   = outbox.QueueID{Topic: "orders", Kind: outbox.Aside}
	unrouted = outbox.QueueID{Topic: "new", Partition: outbox.AnyPartition, Kind: outbox.Unrouted}
)

// A specimen is a sound directory, and what it holds.
type specimen struct {
	files    image
	owed     [2][]string
	dead     uint64
	producer stamp.ID
	epoch    uint64
}

// outage writes several tables and a log of several frames. It has every kind of key, entries that are deleted, and
// a queue whose positions are used twice.
func outage(t *testing.T, killed bool) specimen {
	s := newScript(t)
	s.spill(orders1, 100)
	s.spill(unrouted, 20)
	s.bury(orders0)
	s.advance(orders1, 100, 100)
	s.close()
	s.open()
	for range 4 {
		s.spill(orders0, 200)
		s.spill(orders1, 30)
	}
	s.advance(orders0, 500, 250, outbox.Refusal{Pos: 300, Code: 10})
	s.close()
	s.open()
	s.spill(aside0, 10)
	s.spill(orders0, 350)
	s.bury(orders1)
	for range 10 {
		s.spill(orders1, 10)
	}
	sp := specimen{s.killed(), s.owed(), s.meta.DeadLetters, s.sequencer.Producer(), s.sequencer.Epoch()}
	if !killed {
		s.close()
		sp.files = s.image(t, "fallback", "sequencer")
	}
	return sp
}

// A harm returns a file's new content, or nil to remove it.
type harm func(content []byte) []byte

func flip(at int) harm {
	return func(content []byte) []byte {
		content = bytes.Clone(content)
		content[at] ^= 0x55
		return content
	}
}

func cut(at int) harm {
	return func(content []byte) []byte { return append([]byte{}, content[:at]...) }
}

func remove([]byte) []byte { return nil }

func (files image) with(path string, h harm) image {
	files = maps.Clone(files)
	files[path] = h(files[path])
	if files[path] == nil {
		delete(files, path)
	}
	return files
}

func TestDamageToAnyFileIsNamedOrHarmless(t *testing.T) {
	for _, killed := range []bool{true, false} {
		sp := outage(t, killed)
		for i, path := range slices.Sorted(maps.Keys(sp.files)) {
			if !killed && strings.HasPrefix(path, "sequencer") {
				continue // it differs little from that of a writer that was killed
			}
			harms := map[string]harm{"removed": remove}
			if size, r := len(sp.files[path]), random(uint64(i)); size > 0 {
				places := []int{0, size / 2, size - 1}
				for range *rounds {
					places = append(places, r.IntN(size))
				}
				for _, at := range places {
					harms[fmt.Sprint("flipped at ", at)], harms[fmt.Sprint("cut at ", at)] = flip(at), cut(at)
				}
			}
			for what, h := range harms {
				t.Run(fmt.Sprintf("killed=%t/%s/%s", killed, path, what), func(t *testing.T) {
					t.Parallel()
					sp.check(t, path, h)
				})
			}
		}
	}
}

// A table's footer is the one part of it that has no checksum.
func TestDamageToEveryByteOfAFooter(t *testing.T) {
	s := newScript(t)
	s.spill(orders0, 50)
	sp := s.specimen(s.tablesOnly())
	path, _ := sp.files.find(t, s.queued[orders0][0], ".sst")
	for back := 1; back <= 53; back++ {
		t.Run(fmt.Sprint(back), func(t *testing.T) {
			t.Parallel()
			if report := sp.check(t, path, flip(len(sp.files[path])-back)); report.Damage != nil && report.Records != 50 {
				t.Errorf("got %+v", report)
			}
		})
	}
}

// check harms one file. Either a writer still reads everything, or the damage is named and salvage accounts for it.
func (sp specimen) check(t *testing.T, path string, h harm) fallback.SalvageReport {
	harmed := sp.files.with(path, h)
	store, file := filepath.Split(path)
	// A manifest that is cut short cannot be told from the loss of a file that it lists.
	blames := func(text string) bool {
		return strings.Contains(text, file) || strings.HasPrefix(file, "marker.") && strings.Contains(text, "marker.") ||
			strings.HasPrefix(file, "MANIFEST") && strings.Contains(text, "MANIFEST") ||
			strings.HasSuffix(file, ".log") && harmed[path] == nil && strings.Contains(text, ".log")
	}

	v := mount(t, vfs.NewMem(), harmed)
	owed, openErr := owedBy(v.dir)
	if openErr == nil {
		if !sameSet(owed[0], sp.owed[0]) || !sameSet(owed[1], sp.owed[1]) {
			t.Fatalf("a silent cut: %d and %d records are owed, of %d and %d", len(owed[0]), len(owed[1]), len(sp.owed[0]), len(sp.owed[1]))
		}
		openErr = sp.checkStamps(t, v.dir)
	}
	if openErr != nil && (!errors.Is(openErr, fallback.ErrDamaged) || !blames(openErr.Error()) ||
		!strings.Contains(openErr.Error(), "dualctl fallback salvage")) {
		t.Errorf("opening says: %v", openErr)
	}

	v = mount(t, vfs.NewMem(), harmed)
	damage, err := fallback.Verify(t.Context(), v.dir)
	rig.Must(t, err)
	if (openErr != nil || damage != nil) && !blames(fmt.Sprint(damage)) {
		t.Fatalf("opening says %v, and Verify %v", openErr, damage)
	}
	if damage == nil {
		return fallback.SalvageReport{}
	}
	plan, err := fallback.PlanSalvage(t.Context(), v.dir)
	rig.Must(t, err)
	if !maps.EqualFunc(v.image(t, "fallback", "sequencer"), harmed, bytes.Equal) {
		t.Error("looking changed the directory")
	}
	report, err := fallback.Salvage(t.Context(), v.dir)
	rig.Must(t, err)
	if fmt.Sprint(plan) != fmt.Sprint(report) {
		t.Errorf("planned %+v, did %+v", plan, report)
	}
	kept := v.image(t, filepath.Clean(store)+".damaged-1")
	for name, content := range harmed {
		if dir, base := filepath.Split(name); dir == store && !bytes.Equal(kept[filepath.Clean(store)+".damaged-1/"+base], content) {
			t.Errorf("%s was not kept as it was", name)
		}
	}
	sp.checkSalvaged(t, v.dir, report)
	if mendable := !strings.HasSuffix(file, ".log") && !strings.HasSuffix(file, ".sst") || store == "sequencer/"; mendable {
		if owed, _ := owedBy(v.dir); len(without(sp.owed[1], owed[1])) > 0 || report.Losses != nil {
			t.Errorf("records were lost with a file that holds none: %+v", report)
		}
	}
	return report
}

func (sp specimen) checkSalvaged(t *testing.T, dir string, report fallback.SalvageReport) {
	if damage, err := fallback.Verify(t.Context(), dir); damage != nil || err != nil {
		t.Fatalf("afterwards Verify says %v, %v", damage, err)
	}
	summary, err := fallback.Inspect(t.Context(), dir)
	rig.Must(t, err)
	owed, err := owedBy(dir)
	rig.Must(t, err)
	rig.Must(t, sp.checkStamps(t, dir))

	// Cluster b is owed every record of the specimen, so what b is not owed is gone.
	gone := without(sp.owed[1], owed[1])
	if skipped := without(without(sp.owed[0], owed[0]), gone); len(skipped) > 0 {
		t.Errorf("%d records are kept, but no longer owed to a", len(skipped))
	}
	var told uint64
	for _, loss := range report.Losses {
		told += loss.Records
	}
	exact := told == uint64(len(gone)) && summary.DeadLetters+report.LostDeadLetters == sp.dead
	if !exact && !report.MayHaveLostMore || report.Records != uint64(len(owed[1])) || report.DeadLetters != summary.DeadLetters {
		t.Errorf("%d records are gone, and %d and %d dead letters kept; the report is %+v", len(gone), len(owed[1]), summary.DeadLetters, report)
	}
	if extra := len(without(owed[0], sp.owed[0])); uint64(extra) > report.InDoubt {
		t.Errorf("%d records are owed anew, and the report is %+v", extra, report)
	}
}

// checkStamps requires the next run's stamps to differ from all before it, without relying on its random run.
func (sp specimen) checkStamps(t *testing.T, dir string) error {
	s, err := sequencer.Open(dir)
	if err != nil {
		return err
	}
	if s.Producer() == sp.producer && s.Epoch() <= sp.epoch {
		t.Errorf("epoch %d is used again", s.Epoch())
	}
	return s.Close()
}

func sameSet(a, b []string) bool { return len(a) == len(b) && len(without(a, b)) == 0 }
