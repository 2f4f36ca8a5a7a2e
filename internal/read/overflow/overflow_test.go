package overflow

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

func write(t *testing.T, addr string, overflow []byte) (*Reader, checkpoint.OverflowRef) {
	target, ref := client.Target{Config: cluster.At(addr), Log: slog.New(slog.DiscardHandler)}, checkpoint.OverflowRef{}.Next(overflow)
	w, err := NewWriter(target)
	rig.Must(t, err)
	defer w.Close()
	chunks, err := w.Write(map[string][]byte{"key": overflow})
	rig.Must(t, err)
	ref.Chunks = chunks["key"]
	r := &Reader{Target: target}
	t.Cleanup(r.Close)
	return r, ref
}

func read(r *Reader, ref checkpoint.OverflowRef) ([]byte, error) {
	result := r.Read(map[client.Partition]checkpoint.OverflowRef{{}: ref})[client.Partition{}]
	return result.Overflow, result.Err
}

func TestAnOverflowOfSeveralChunksIsReadBackWhereSegmentsHaveAFixedSize(t *testing.T) {
	t.Parallel()
	c, want := rig.Cluster(t, nil), bytes.Repeat([]byte("streams"), checkpoint.ChunkSize/3)
	c.Fake().Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.CreateTopics}, Err: kerr.InvalidConfig, Count: -1, When: func(r kmsg.Request) bool {
		return slices.ContainsFunc(r.(*kmsg.CreateTopicsRequest).Topics[0].Configs, func(c kmsg.CreateTopicsRequestTopicConfig) bool { return c.Name == "segment.bytes" })
	}})
	r, ref := write(t, c.Addr(), want)
	if got, err := read(r, ref); err != nil || len(ref.Chunks) != 3 || !bytes.Equal(got, want) {
		t.Errorf("got %d bytes in %d chunks, and %v", len(got), len(ref.Chunks), err)
	}
	if configs := c.Fake().TopicInfo(checkpoint.CompanionTopic).Configs; len(configs) != 2 || *configs["cleanup.policy"] != "compact" {
		t.Errorf("its settings are %v", configs)
	}
}

func TestADamagedOverflowIsGone(t *testing.T) {
	t.Parallel()
	c := rig.OnDisk(t, map[string]int32{checkpoint.CompanionTopic: 1})
	r, damaged := write(t, c.Addr(), []byte("pay"))
	_, whole := write(t, c.Addr(), []byte("other"))
	rig.Damage(t, c.Segment(checkpoint.CompanionTopic, 0), 0, rig.Rewrite("pay", "owe"))
	if got, err := read(r, damaged); got != nil || !errors.Is(err, errGone) {
		t.Errorf("got %q and %v", got, err)
	}
	if got, err := read(r, whole); string(got) != "other" {
		t.Errorf("the next overflow is %q, with %v", got, err)
	}
}

func TestManyOverflowsAreReadInAFewFetchesWhateverLiesBetween(t *testing.T) {
	t.Parallel()
	c := rig.Cluster(t, nil)
	target := client.Target{Config: cluster.At(c.Addr()), Log: slog.New(slog.DiscardHandler)}
	w, err := NewWriter(target)
	rig.Must(t, err)
	defer w.Close()
	want, refs := map[client.Partition][]byte{}, map[client.Partition]checkpoint.OverflowRef{}
	for _, topic := range []string{"early", "late"} {
		overflows := map[string][]byte{}
		for number := range 100 {
			overflows[strconv.Itoa(number)] = fmt.Append(nil, topic, number)
		}
		chunks, err := w.Write(overflows)
		rig.Must(t, err)
		for number := range 100 {
			id, key := client.Partition{Topic: topic, Number: int32(number)}, strconv.Itoa(number)
			ref := checkpoint.OverflowRef{}.Next(overflows[key])
			ref.Chunks = chunks[key]
			want[id], refs[id] = overflows[key], ref
		}
		_, err = w.Write(map[string][]byte{"another group's": make([]byte, 3*mostSkipped)})
		rig.Must(t, err)
	}
	beyond := client.Partition{Topic: "beyond"}
	refs[beyond] = checkpoint.OverflowRef{Sum: 1, Chunks: []checkpoint.Chunk{{Offset: 1000}}}

	var fetches atomic.Int64
	c.Fake().ControlKey(int16(kmsg.Fetch), func(kmsg.Request) (kmsg.Response, error, bool) {
		fetches.Add(1)
		return nil, nil, false
	})
	r := &Reader{Target: target}
	defer r.Close()
	results := r.Read(refs)
	for id, overflow := range want {
		if got := results[id]; got.Err != nil || !bytes.Equal(got.Overflow, overflow) {
			t.Fatalf("%v: got %q and %v", id, got.Overflow, got.Err)
		}
	}
	if err := results[beyond].Err; !errors.Is(err, errGone) {
		t.Errorf("past the log's end: %v", err)
	}
	if n := fetches.Load(); n > 100 {
		t.Errorf("%d fetches for %d overflows", n, len(want))
	}
}
