package sequencer_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/dualkafka/dualkafka/fallback"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/sequencer"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

func firstStamp(t *testing.T, dir string) stamp.Stamp {
	t.Helper()
	s, err := sequencer.Open(dir)
	rig.Must(t, err)
	defer func() { rig.Must(t, s.Close()) }()
	if other := s.Stream("orders", 1).Next(); other.Seq != 1 {
		t.Errorf("another partition starts at %d", other.Seq)
	}
	return s.Stream("orders", 0).Next()
}

func TestACopyOfTheDirectoryNeverRepeatsAStamp(t *testing.T) {
	original, copied := t.TempDir(), t.TempDir()
	first := firstStamp(t, original)
	rig.Must(t, os.CopyFS(copied, os.DirFS(original)))
	second, ofCopy := firstStamp(t, original), firstStamp(t, copied)
	if second.Producer != first.Producer || second.Epoch != 2 || ofCopy.Producer != first.Producer || ofCopy.Epoch != 2 || ofCopy == second {
		t.Fatalf("%v, then %v and, from the copy, %v", first, second, ofCopy)
	}
	if other := firstStamp(t, t.TempDir()); other.Producer == first.Producer {
		t.Fatalf("two directories are both %v", first.Producer)
	}
}

func TestLockedUnderAnyName(t *testing.T) {
	dir, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
	rig.Must(t, os.Symlink(dir, link))
	s, err := sequencer.Open(dir)
	rig.Must(t, err)
	for _, name := range []string{dir, link} {
		if _, err := sequencer.Open(name); !errors.Is(err, fallback.ErrLocked) {
			t.Errorf("%s: %v", name, err)
		}
	}
	rig.Must(t, s.Close())
	if got := firstStamp(t, link); got.Epoch != 2 {
		t.Errorf("epoch %d after two refusals", got.Epoch)
	}
}
