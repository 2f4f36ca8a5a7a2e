package merge

import (
	"cmp"
	"maps"

	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/read/consume"
	"github.com/dualkafka/dualkafka/internal/read/overflow"
)

// listPlaces asks for the bounds of the partitions that want a lookup.
func (s *source) listPlaces(requests requests) (places, error) {
	times := map[client.Partition]int64{}
	for id, req := range requests {
		if req.Lookup {
			times[id] = req.Since
		}
	}
	return s.admin.Get().Places(times)
}

// placesFor returns the bounds that go with the responses: those listed alongside, unless a commit is past them.
func (s *source) placesFor(view *view, wanted requests, responses responses, listed *call[places]) (places, error) {
	listed.wait()
	found, again := places{}, requests{}
	for id, at := range listed.result {
		switch req, r := wanted[id], responses[id]; {
		case !req.Takes(r):
		case r.Beyond(view.identity(id.Topic), at.End):
			again[id] = req
		default:
			found[id] = at
		}
	}
	later, err := s.listPlaces(again)
	maps.Copy(found, later)
	return found, cmp.Or(listed.err, err)
}

// lookUp completes the responses of the partitions that want a lookup.
func (s *source) lookUp(view *view, requests requests, responses responses, listed *call[places]) error {
	places, err := s.placesFor(view, requests, responses, listed)
	if len(places) == 0 {
		return err
	}
	byWriter, refs := map[client.Partition]int64{}, map[client.Partition]checkpoint.OverflowRef{}
	for id := range places {
		refs[id] = responses[id].Checkpoint.OverflowRef
		if req := requests[id]; req.ByWriter {
			byWriter[id] = req.Since
		}
	}
	found, unfound := s.searchBack(byWriter, places)
	for id := range byWriter {
		if offset, ok := found[id]; ok {
			places[id] = client.Place{Start: places[id].Start, End: places[id].End, AtTime: offset}
		} else {
			delete(places, id)
		}
	}
	starts := map[string]*consume.GroupStart{}
	for id, r := range responses {
		if s.c.group != nil {
			starts[id.Topic] = starts[id.Topic].Earlier(r.GroupStart(s.c.group.Owner, s.c.opened))
		}
	}
	reader := overflow.Reader{Target: s.target}
	defer s.c.tasks.Go(reader.Close)
	overflows := reader.Read(refs)
	for id, at := range places {
		r, read := responses[id], overflows[id]
		if read.Err != nil { // the other cluster's may make up for it
			s.log.Warn("part of a checkpoint cannot be read; records may be repeated", "topic", id.Topic, "partition", id.Number, "error", read.Err)
		}
		r.Lookup = &consume.Lookup{
			Commit:   checkpoint.Commit{Identity: view.identity(id.Topic), Offset: r.Offset, Metadata: r.Metadata, Overflow: read.Overflow},
			Revision: view.revision, Start: at.Start, End: at.End, Since: requests[id].Since, AtSince: at.AtTime, GroupStart: starts[id.Topic],
		}
	}
	return cmp.Or(err, unfound)
}
