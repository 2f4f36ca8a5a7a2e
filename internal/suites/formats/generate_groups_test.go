package formats

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/admin/audit"
	"github.com/dualkafka/dualkafka/internal/admin/groups"
	"github.com/dualkafka/dualkafka/internal/admin/repair"
	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/merge"
)

// x and y return records of two writers, and nth the record of one of many.
func x(seq int) logged {
	return logged{fmt.Sprint("x", seq), fmt.Sprint("1:9f2c41d07ab3:1:5be0c6a1d944:", seq), newYear + int64(seq)}
}

func y(seq int) logged {
	return logged{fmt.Sprint("y", seq), fmt.Sprint("1:00000000000a:300:ffffffffffff:", seq), newYear}
}

func nth(writer, seq int) logged {
	return logged{Stamp: fmt.Sprintf("1:%012x:1:000000000001:%d", writer, seq), Timestamp: newYear}
}

func unstamped(value string) logged { return logged{Value: value, Timestamp: newYear} }

// manyWriters is more than a commit has room for.
const manyWriters = 200

func firstOfMany() (records []logged) {
	for writer := range manyWriters {
		records = append(records, nth(writer+1, 1))
	}
	return records
}

func (s site) groupOptions() merge.Options {
	// No hold ends by the clock, so the result does not depend on which cluster is the quicker.
	return merge.Options{A: config(s.a), B: config(s.b), Topics: []string{groupTopic}, Group: groupName, GapTimeout: time.Hour, Logger: s.logger()}
}

// readToEnd runs the group, and returns the checkpoint of its last batch.
func (s site) readToEnd() (kept []byte) {
	opts := s.groupOptions()
	opts.UntilEnd = true
	c, err := merge.Open(opts)
	rig.Must(s.t, err)
	rig.Must(s.t, c.Run(rig.Context(s.t), func(_ context.Context, b *merge.Batch) error { kept = b.Checkpoint(); return nil }))
	return kept
}

func (s site) reset(to merge.From) {
	opts := groups.Options{A: config(s.a), B: config(s.b), Group: groupName, Topics: []string{groupTopic}, Logger: s.logger()}
	reset, err := groups.PrepareReset(rig.Context(s.t), opts, to)
	rig.Must(s.t, err)
	defer reset.Close()
	rig.Must(s.t, reset.Execute(rig.Context(s.t)))
}

func (s site) appendWithGaps() {
	s.trim(s.a, 2)
	s.append(s.a, unstamped("old in a"), x(1), x(2), y(1), x(5), x(200))
	s.append(s.b, unstamped("old in b"), x(1), x(5), x(200), y(1))
}

func generateGroups(t *testing.T, out string) {
	rig.Must(t, os.Mkdir(out, 0o750))
	for name, generate := range map[string]func(site) snapshot{
		"released": releasedGroup, "owned": ownedGroup, "reset": resetGroup, "overflow": overflowGroup, "repaired": repairedGroup,
	} {
		s := newSite(t)
		s.create(groupTopic, 1, anySize, s.a, s.b)
		text, err := json.MarshalIndent(generate(s), "", "\t")
		rig.Must(t, err)
		rig.Must(t, os.WriteFile(filepath.Join(out, name+".json"), append(text, '\n'), 0o600))
	}
}

func releasedGroup(s site) snapshot {
	s.appendWithGaps()
	kept := s.readToEnd()
	shot := s.snapshot()
	shot.Kept = string(kept)
	return shot
}

// ownedGroup is as a crash leaves it, while a record is held.
func ownedGroup(s site) snapshot {
	s.appendWithGaps()
	s.append(s.a, x(202), unstamped("behind the held one"))
	opts := s.groupOptions()
	opts.InstanceID = "till-1"
	c, err := merge.Open(opts)
	rig.Must(s.t, err)
	ctx, stop := context.WithCancel(s.t.Context())
	done := make(chan error)
	go func() { done <- c.Run(ctx, func(context.Context, *merge.Batch) error { return nil }) }()
	defer func() { stop(); rig.Must(s.t, <-done) }()
	var shot snapshot
	rig.Await(s.t, func() error {
		shot = s.snapshot()
		for _, side := range shot.Clusters {
			if cp, _ := checkpoint.Decode(side.Metadata); cp.Lanes[0].Read != 10 || cp.Lanes[1].Read != 5 {
				return fmt.Errorf("committed %+v", cp)
			}
		}
		return nil
	})
	return shot
}

// resetGroup was moved back to a time while b was down, so b has the checkpoint from before.
func resetGroup(s site) snapshot {
	s.append(s.a, x(1), x(2), x(3), x(4))
	s.append(s.b, unstamped("before the time"), x(1), x(2), x(3), x(4), x(5))
	s.readToEnd()
	s.b.Kill()
	s.reset(merge.Since(time.UnixMilli(newYear + 3)))
	rig.Must(s.t, s.b.Restart())
	return s.snapshot()
}

func overflowGroup(s site) snapshot {
	s.append(s.a, firstOfMany()...)
	s.readToEnd()
	return s.snapshot()
}

// repairedGroup knows no stream, so only the copies' marks say that it is past them.
func repairedGroup(s site) snapshot {
	w, err := dualwrite.Open(dualwrite.Options{Dir: s.t.TempDir(), A: config(s.a), Ack: dualwrite.AckCluster, Logger: s.logger()})
	rig.Must(s.t, err)
	s.write(w, message(groupTopic, 0, "one"), message(groupTopic, 0, "two"))
	rig.Must(s.t, leave(w))
	s.reset(merge.Latest())
	plan, err := repair.Prepare(rig.Context(s.t), audit.Options{A: config(s.a), B: config(s.b), Topics: []string{groupTopic}, Timeout: rig.Patience, Logger: s.logger()})
	rig.Must(s.t, err)
	defer plan.Close()
	_, err = plan.Execute(rig.Context(s.t))
	rig.Must(s.t, err)
	return s.snapshot()
}
