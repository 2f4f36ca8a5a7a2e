package backlog

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
)

// Every scan of partition 0 ends in the first block of partition 1.
func TestDamageNextToAQueueIsMetOnlyOnce(t *testing.T) {
	const count = 2000
	dir, sound, broken := t.TempDir(), outbox.QueueID{Topic: "t"}, outbox.QueueID{Topic: "t", Partition: 1}
	spill := func(s *Store, q outbox.QueueID, from, end uint64, data []byte) {
		update := outbox.Update{Old: outbox.State{QueueID: q, End: from}, New: outbox.State{QueueID: q, End: end}}
		for pos := from; pos < end; pos++ {
			update.Entries = append(update.Entries, outbox.Entry{Partition: int32(pos), Data: data})
		}
		rig.Must(t, s.Apply(&outbox.Commit{Updates: []outbox.Update{update}}))
	}
	s, _, err := Open(dir, 1<<30)
	rig.Must(t, err)
	marker := rig.Noise(1, 5000)
	spill(s, sound, 0, 1, rig.Noise(2, 5000))
	spill(s, broken, 0, 1, marker)
	spill(s, broken, 1, 2, rig.Noise(3, 5000))
	rig.Must(t, s.Close())
	tables, _ := filepath.Glob(filepath.Join(dir, "fallback", "*.sst"))
	for _, table := range tables {
		content, err := os.ReadFile(table)
		rig.Must(t, err)
		if at := bytes.Index(content, marker[:100]); at >= 0 {
			clear(content[at:][:100])
			rig.Must(t, os.WriteFile(table, content, 0o600))
		}
	}

	s, _, err = Open(dir, 1<<30)
	rig.Must(t, err)
	defer func() { _ = s.Close() }()
	spill(s, sound, 1, count, make([]byte, 1000))
	if _, err := s.Read(outbox.Span{Queue: sound, From: 1, MaxBytes: 1}); err == nil {
		t.Fatal("the damage does not fail a scan")
	}
	for pos := uint64(1); pos < count; {
		first, entries, err := s.ReadAround(outbox.Span{Queue: sound, From: pos, MaxBytes: 100 << 10}, func() (uint64, uint64) { return pos, count })
		if err != nil || first != pos || len(entries) == 0 || entries[0].Partition != int32(pos) {
			t.Fatalf("at %d: %d entries from %d, %v", pos, len(entries), first, err)
		}
		if d, _ := s.detours.Load(sound); !d.(*detour).blind {
			t.Fatal("it would scan again")
		}
		pos += uint64(len(entries))
	}
	if first, entries, err := s.ReadAround(outbox.Span{Queue: broken, MaxBytes: 1}, func() (uint64, uint64) { return 0, 2 }); first != 1 || entries != nil || err != nil {
		t.Fatalf("%d entries from %d, %v", len(entries), first, err)
	}
}
