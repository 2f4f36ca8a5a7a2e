package formats

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/fallback"
	"github.com/dualkafka/dualkafka/internal/store/disk"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/merge"
)

func TestANewerStoreIsRefusedAndLeftAlone(t *testing.T) {
	t.Parallel()
	for kind, raise := range map[string]func(t *testing.T, store string){
		"content": func(t *testing.T, dir string) {
			store, err := disk.Open(disk.Options{Dir: dir, Format: 999})
			rig.Must(t, err)
			rig.Must(t, errors.Join(store.Commit(func(b disk.Batch) { b.Set([]byte("\x00format"), []byte("999")) }), store.Close()))
		},
		"Pebble": func(t *testing.T, dir string) {
			rig.Must(t, os.Rename(filepath.Join(dir, "marker.format-version.000007.020"), filepath.Join(dir, "marker.format-version.000008.099")))
		},
	} {
		for _, name := range []string{"fallback", "sequencer"} {
			t.Run(kind+" of "+name, func(t *testing.T) {
				s, dir := newSite(t), copyOf(t, 1, "killed")
				store := filepath.Join(dir, name)
				raise(t, store)
				before := contents(t, store)
				_, opening := dualwrite.Open(dualwrite.Options{Dir: dir, A: config(s.a), B: config(s.b), Logger: s.logger()})
				_, inspecting := fallback.Inspect(t.Context(), dir)
				_, verifying := fallback.Verify(t.Context(), dir)
				_, salvaging := fallback.Salvage(t.Context(), dir)
				// A later release's interrupted salvage makes the store look damaged before it is opened.
				rig.Must(t, os.Mkdir(store+".new", 0o700))
				_, resuming := fallback.Salvage(t.Context(), dir)
				for i, err := range []error{opening, inspecting, verifying, salvaging, resuming} {
					if !errors.Is(err, fallback.ErrNewerFormat) {
						t.Errorf("step %d: got %v", i+1, err)
					}
				}
				same(t, "the files", contents(t, store), before)
			})
		}
	}
}

func TestANewerCheckpointIsRefusedAndLeftAlone(t *testing.T) {
	t.Parallel()
	shot := readSnapshot(t, 1, "released")
	for i := range shot.Clusters {
		shot.Clusters[i].Metadata = strings.Replace(shot.Clusters[i].Metadata, "dualkafka1:", "dualkafka999:", 1)
	}
	s, _ := restore(t, shot)
	before := s.snapshot()
	c, err := merge.Open(s.groupOptions())
	rig.Must(t, err)
	err = c.Run(rig.Context(t), func(context.Context, *merge.Batch) error { return errors.New("a batch was delivered") })
	if !errors.Is(err, merge.ErrNewerCheckpoint) {
		t.Errorf("got %v", err)
	}
	same(t, "the commits", s.snapshot(), before)
}
