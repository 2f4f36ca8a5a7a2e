package send

import (
	"maps"
	"slices"
	"sync"

	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
)

// Lacking asks some clusters, in any order, about a closed directory's topics. For each of the directory's clusters it
// returns the topics that it has lost, and whether it answered. One that did not may have been replaced by a stranger
// among those that did, and is then taken to have lost all.
func Lacking(targets []client.Target, stored outbox.Stored) (lacking [2][]string, answered [2]bool) {
	topics := slices.Sorted(maps.Keys(stored.Topics))
	surveys := make([]client.FullSurvey, len(targets))
	var asking sync.WaitGroup
	for i, target := range targets {
		asking.Go(func() {
			if surveyor, err := client.NewSurveyor(target); err == nil {
				defer client.CloseBriefly(surveyor)
				if survey, err := surveyor.Survey(topics, nil); err == nil {
					surveys[i] = survey
				}
			}
		})
	}
	asking.Wait()

	ids := stored.Meta.ClusterIDs
	stranger := slices.ContainsFunc(surveys, func(s client.FullSurvey) bool { return s.ClusterID != "" && !slices.Contains(ids[:], s.ClusterID) })
	for c, id := range ids {
		i := slices.IndexFunc(surveys, func(s client.FullSurvey) bool { return id != "" && s.ClusterID == id })
		answered[c] = i >= 0
		for _, name := range topics {
			if i < 0 && stranger || i >= 0 && lost(surveys[i], name, stored.Topics[name].IDs[c]) {
				lacking[c] = append(lacking[c], name)
			}
		}
	}
	return lacking, answered
}

func lost(survey client.FullSurvey, topic, id string) bool {
	now := survey.IDs[topic]
	return survey.Topics[topic].Missing() || now != "" && id != "" && now != id
}
