package lanes_test

import (
	"cmp"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/broker/model"
	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/codec/header"
	"github.com/dualkafka/dualkafka/internal/read/lanes"
	"github.com/dualkafka/dualkafka/internal/testkit/scenario"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

const gapTimeout, orderWait = 5 * time.Second, 100 * time.Millisecond

var limits = lanes.Limits{MaxHeld: 1 << 20, MaxWaiting: [2]int{1 << 20, 1 << 20}, MaxBatchBytes: 1 << 30, MaxIDs: 100, RecallBytes: 2 << 20}

func config() lanes.Config {
	return lanes.Config{Lanes: 2, GapTimeout: gapTimeout, OrderWait: orderWait, Unstamped: [2]bool{true, true}, Limits: limits}
}

func word(d lanes.Delivery[string]) string {
	if d.Late {
		return d.Payload + "*"
	}
	return d.Payload
}

// A stage feeds the core two logs in a random interleaving. Its checkpoints go through their encoding.
type stage struct {
	t       *testing.T
	random  *rand.Rand
	logs    [2][]lanes.Record[string]
	down    [2]bool
	commits [2]checkpoint.Commit
	// fails is the chance that a consumer's handler fails part-way through a batch, and a new consumer takes over.
	fails   float64
	maxHeld int
}

func newStage(t *testing.T, seed uint64) *stage {
	s := &stage{t: t, random: rand.New(rand.NewPCG(seed, 0))}
	for c, id := range []string{"a", "b"} {
		s.commits[c] = checkpoint.Commit{Identity: checkpoint.Identity{ClusterID: id}, Offset: checkpoint.NoOffset}
	}
	return s
}

func (s *stage) Append(c int, records []scenario.Record) {
	for _, r := range records {
		h := header.Read(&model.Fetched{Record: model.Record{Headers: []model.Header{{Key: stamp.Header, Value: r.Header}}}}, header.PlaceOf("t", 0))
		record := lanes.Record[string]{Offset: int64(len(s.logs[c])), Stamp: h.Stamp, Origin: h.Origin, Time: h.Time, Payload: r.Word}
		copy(record.ID[:], h.ID)
		s.logs[c] = append(s.logs[c], record)
	}
}

func records(words string) []scenario.Record { return scenario.Records(strings.Fields(words)) }

func (s *stage) SetDown(c int, down bool) { s.down[c] = down }

func (s *stage) config(flags map[string]string) lanes.Config {
	cfg := config()
	cfg.MaxHeld = cmp.Or(s.maxHeld, cfg.MaxHeld)
	cfg.DropLate = flags["--late"] == "drop"
	if policy := flags["--unstamped"]; policy != "" {
		cfg.Unstamped = [2]bool{policy == "a", policy == "b"}
	}
	return cfg
}

type transcript struct {
	words []string
	gap   bool
}

func (s *stage) Consume(flags map[string]string) (words []string, gap bool) {
	var out transcript
	for !s.consume(s.config(flags), &out) {
	}
	return out.words, out.gap
}

// consumePart runs a consumer until its handler fails.
func (s *stage) consumePart() []string {
	var out transcript
	s.consume(s.config(nil), &out)
	return out.words
}

// consume runs one consumer, and reports whether it reached the end.
func (s *stage) consume(cfg lanes.Config, out *transcript) (ended bool) {
	core, resume, fetched := s.start(cfg)
	now, finished := time.Duration(0), 0
	defer func() { s.commit(core, resume, finished) }()
	for {
		var open []int
		for c, log := range s.logs {
			if !s.down[c] && fetched[c] < len(log) {
				open = append(open, c)
			}
		}
		if len(open) > 0 {
			c := open[s.random.IntN(len(open))]
			end := min(fetched[c]+1+s.random.IntN(3), len(s.logs[c]))
			laneEnd := int64(-1)
			if end == len(s.logs[c]) {
				laneEnd = int64(end)
			}
			core.Push(c, s.logs[c][fetched[c]:end], laneEnd, now)
			fetched[c] = end
			if s.random.IntN(2) == 0 {
				continue
			}
		} else if s.random.IntN(2) == 0 { // holds end the same way by either
			core.Flush()
		} else {
			now += gapTimeout
		}
		batch, gaps := core.Next(1+s.random.IntN(4), now)
		if err := core.Check(); err != nil {
			s.t.Fatal(err)
		}
		out.gap = out.gap || len(gaps) > 0
		failed := len(batch) > 0 && s.random.Float64() < s.fails
		finished = len(batch)
		if failed {
			finished = s.random.IntN(len(batch))
		}
		for _, d := range batch[:finished] {
			out.words = append(out.words, word(d))
		}
		if failed || len(open) == 0 && len(batch) == 0 && !core.Holding() && core.WaitsUntil() == 0 {
			return !failed
		}
	}
}

func (s *stage) start(cfg lanes.Config) (core *lanes.Partition[string], resume checkpoint.Resumption, fetched [2]int) {
	var commits [2]*checkpoint.Commit
	for c := range commits {
		if !s.down[c] {
			commits[c] = &s.commits[c]
		}
	}
	resume, err := checkpoint.Resume(commits, time.Now())
	if err != nil || resume.DecodeErrs != [2]error{} {
		s.t.Fatal(err, resume.DecodeErrs)
	}
	core = lanes.New[string](cfg, resume.Checkpoint, 0)
	for c, commit := range commits {
		if commit == nil {
			core.SetHealth(c, lanes.Health{Lost: true})
			continue
		}
		var quietBelow int64
		if !resume.Found {
			quietBelow = int64(len(s.logs[c]))
		}
		resume.Lanes[c].Identity = commit.Identity
		fetched[c] = int(core.Place(c, resume.Lanes[c], quietBelow))
		core.Recall(c, s.logs[c][max(fetched[c]-int(resume.IDs.Recall), 0):fetched[c]])
		if fetched[c] == len(s.logs[c]) {
			core.Push(c, nil, int64(fetched[c]), 0)
		}
	}
	return core, resume, fetched
}

func (s *stage) commit(core *lanes.Partition[string], resume checkpoint.Resumption, finished int) {
	resume.Lanes, resume.Streams = core.Snapshot(finished)
	resume.IDs = core.IDs()
	resume.Counter++
	metadata, _ := resume.Encode(checkpoint.MaxMetadata)
	for c, lane := range resume.Lanes {
		if !s.down[c] {
			s.commits[c].Offset, s.commits[c].Metadata = lane.Offset, metadata
		}
	}
}

func TestScenariosUnderManyInterleavings(t *testing.T) {
	for _, s := range scenario.Load(t) {
		t.Run(s.Name, func(t *testing.T) {
			for seed := range uint64(1000) {
				if err := s.Play(newStage(t, seed)); err != nil {
					t.Fatalf("seed %d: %v", seed, err)
				}
			}
		})
	}
}
