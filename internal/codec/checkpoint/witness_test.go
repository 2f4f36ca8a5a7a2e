package checkpoint

import (
	"reflect"
	"testing"
	"time"
)

func TestAWitnessCountsOnlyAtThePlaceThatItWasWrittenFor(t *testing.T) {
	cp := Checkpoint{Streams: []Stream{{StreamID: StreamID{Epoch: 1}, Mark: 7}}}
	for c, id := range []string{"east", "west"} {
		cp.Lanes[c] = LaneAt(Identity{ClusterID: id}, 7, 0)
		cp.Lanes[c].Witness = WitnessOf(int64(6+c), ^uint64(c))
	}
	metadata, _ := cp.Encode(MaxMetadata)
	if got, err := Decode(metadata); err != nil || !reflect.DeepEqual(got, cp) {
		t.Fatalf("%+v, %v", got, err)
	}

	// A consumer that takes witnesses for streams moves one lane on, and has the clusters the other way round.
	carried := Checkpoint{Streams: cp.withPseudoStreams(cp.Streams)}
	carried.Lanes = [2]Lane{LaneAt(cp.Lanes[1].Identity, 7, 0), LaneAt(cp.Lanes[0].Identity, 8, 0)}
	metadata, _ = carried.Encode(MaxMetadata)
	got, err := Decode(metadata)
	if err != nil || got.Lanes[0] != cp.Lanes[1] || got.Lanes[1] != carried.Lanes[1] || len(got.Streams) != 1 {
		t.Fatalf("%+v, %v", got, err)
	}
}

func TestTheIDsHoldOnlyForTheOffsetsThatTheyWereWrittenAt(t *testing.T) {
	cp := Checkpoint{IDs: IDs{Known: true, From: 5000, Recall: 77}}
	cp.Lanes[0].ClusterID, cp.Lanes[1].ClusterID = "a", "b"
	metadata, _ := cp.Encode(MaxMetadata)
	if got, err := Decode(metadata); err != nil || got.IDs != cp.IDs || len(got.Streams) > 0 {
		t.Errorf("got %+v and %v", got, err)
	}
	// A consumer that knows nothing of them carries them along as a stream.
	moved := Checkpoint{Lanes: cp.Lanes, Streams: cp.withPseudoStreams(nil)}
	moved.Lanes[1].Offset++
	metadata, _ = moved.Encode(MaxMetadata)
	if got, err := Decode(metadata); err != nil || got.IDs.Known || len(got.Streams) > 0 {
		t.Errorf("got %+v and %v", got, err)
	}
}

// A lane that was only just placed has no witness to tell of that.
func TestALaneStartsOverInAClusterThatWasReplaced(t *testing.T) {
	var cp Checkpoint
	cp.Lanes[0], cp.Lanes[1] = LaneAt(Identity{ClusterID: "a"}, 5, 0), LaneAt(Identity{ClusterID: "b"}, 7, 0)
	metadata, _ := cp.Encode(MaxMetadata)
	replaced := &Commit{Identity: Identity{ClusterID: "new"}, Offset: NoOffset}
	r, err := Resume([2]*Commit{{Identity: Identity{ClusterID: "a"}, Offset: 5, Metadata: metadata}, replaced}, time.Time{})
	if want := [2]Lane{cp.Lanes[0], {Identity: replaced.Identity}}; err != nil || r.Lanes != want {
		t.Errorf("got %+v and %v", r.Lanes, err)
	}
}
