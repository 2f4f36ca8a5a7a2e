package sandbox

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// maxCommitMetadataBytes is Kafka's default offset.metadata.max.bytes.
	maxCommitMetadataBytes = 4096
	// firstMultiGroupFetchVersion is the OffsetFetch that moved its fields into a list of groups.
	firstMultiGroupFetchVersion = 8
	noOffset                    = -1
)

// keepOffsetsAsKafkaDoes mends the two places where a checkpoint would fare
// differently on kfake: it has no limit on commit metadata, and it calls asking
// for a new group's offsets an error where Kafka answers that there are none.
func keepOffsetsAsKafkaDoes(fake *kfake.Cluster) {
	fake.Fault(kfake.Fault{
		Keys:  []kmsg.Key{kmsg.OffsetCommit},
		When:  hasOversizedMetadata,
		Err:   kerr.OffsetMetadataTooLarge,
		Count: -1,
	})
	fake.ControlKey(kmsg.OffsetFetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		fetch := request.(*kmsg.OffsetFetchRequest)
		if namesKnownGroup(fake, fetch) {
			return nil, nil, false
		}
		return nothingCommitted(fetch), nil, true
	})
}

func hasOversizedMetadata(request kmsg.Request) bool {
	for _, topic := range request.(*kmsg.OffsetCommitRequest).Topics {
		for _, partition := range topic.Partitions {
			if partition.Metadata != nil && len(*partition.Metadata) > maxCommitMetadataBytes {
				return true
			}
		}
	}
	return false
}

func namesKnownGroup(fake *kfake.Cluster, fetch *kmsg.OffsetFetchRequest) bool {
	if fetch.Version < firstMultiGroupFetchVersion {
		return fake.GroupInfo(fetch.Group) != nil
	}
	for _, group := range fetch.Groups {
		if fake.GroupInfo(group.Group) != nil {
			return true
		}
	}
	return false
}

// nothingCommitted fills in both layouts; the response's version picks the one that is sent.
func nothingCommitted(fetch *kmsg.OffsetFetchRequest) kmsg.Response {
	response := fetch.ResponseKind().(*kmsg.OffsetFetchResponse)
	for _, asked := range fetch.Topics {
		topic := kmsg.OffsetFetchResponseTopic{Topic: asked.Topic}
		for _, partition := range asked.Partitions {
			topic.Partitions = append(topic.Partitions,
				kmsg.OffsetFetchResponseTopicPartition{Partition: partition, Offset: noOffset, LeaderEpoch: noOffset})
		}
		response.Topics = append(response.Topics, topic)
	}
	for _, askedGroup := range fetch.Groups {
		group := kmsg.OffsetFetchResponseGroup{Group: askedGroup.Group}
		for _, asked := range askedGroup.Topics {
			topic := kmsg.OffsetFetchResponseGroupTopic{Topic: asked.Topic, TopicID: asked.TopicID}
			for _, partition := range asked.Partitions {
				topic.Partitions = append(topic.Partitions,
					kmsg.OffsetFetchResponseGroupTopicPartition{Partition: partition, Offset: noOffset, LeaderEpoch: noOffset})
			}
			group.Topics = append(group.Topics, topic)
		}
		response.Groups = append(response.Groups, group)
	}
	return response
}
