package dualwrite

import (
	"math"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/dualkafka/dualkafka/internal/write/outbox"
)

// brokerErrors returns Kafka's list, as a client other than librdkafka has it.
func brokerErrors(t *testing.T) map[kafka.ErrorCode]*kerr.Error {
	t.Helper()
	list := map[kafka.ErrorCode]*kerr.Error{}
	for code := -1; code <= math.MaxInt16; code++ {
		if e := kerr.TypedErrorForCode(int16(code)); e != nil && int(e.Code) == code {
			list[kafka.ErrorCode(code)] = e
		}
	}
	if inKafka41 := 134; len(list) < inKafka41 {
		t.Fatalf("the list has %d errors, and Kafka 4.1 has %d", len(list), inKafka41)
	}
	return list
}

// There are no exceptions: a verdict on a record that a retry would deliver takes it out of the stream.
func TestNothingRetriableIsAVerdict(t *testing.T) {
	for code, e := range brokerErrors(t) {
		// Kafka's own client retries CONCURRENT_TRANSACTIONS, which kerr does not flag.
		if (e.Retriable || e == kerr.ConcurrentTransactions) && faultOf(code) == outbox.Refused {
			t.Errorf("%s (%d) is retriable, but is taken for a verdict", e.Message, code)
		}
	}
}

func TestEveryBrokerErrorHasItsFault(t *testing.T) {
	notOutages := map[*kerr.Error]outbox.Fault{
		// What a leader answers when it will not append the batch that it was sent.
		kerr.MessageTooLarge:       outbox.Refused,
		kerr.RecordListTooLarge:    outbox.Refused,
		kerr.InvalidRecord:         outbox.Refused,
		kerr.InvalidTimestamp:      outbox.Refused,
		kerr.InvalidTopicException: outbox.Refused,
		// What it answers when it and the producer disagree, which a new producer mends.
		kerr.OutOfOrderSequenceNumber: outbox.Aborted,
		kerr.DuplicateSequenceNumber:  outbox.Aborted,
		kerr.UnknownProducerID:        outbox.Aborted,
		kerr.InvalidProducerEpoch:     outbox.Aborted,
	}
	for code, e := range brokerErrors(t) {
		want, listed := notOutages[e]
		if !listed {
			want = outbox.Outage
		}
		if got := faultOf(code); got != want {
			t.Errorf("%s (%d) is fault %d, want %d", e.Message, code, got, want)
		}
	}
}

// librdkafka's own codes are the negative ones. Neither they nor a later Kafka's can condemn a record.
func TestNoOtherCodeIsAVerdict(t *testing.T) {
	known := brokerErrors(t)
	for code := kafka.ErrorCode(math.MinInt16); code <= math.MaxInt16; code++ {
		if known[code] == nil && faultOf(code) == outbox.Refused {
			t.Errorf("%s (%d) is taken for a verdict", code, code)
		}
	}
}

// As outages these would be blamed on their topic, and have each of its partitions probed.
func TestRecordsDroppedForAnothersFaultAreBystanders(t *testing.T) {
	for _, code := range []kafka.ErrorCode{
		kafka.ErrInvalidDifferentRecord, kafka.ErrPurgeQueue, kafka.ErrPurgeInflight,
		kafka.ErrFatal, kafka.ErrGaplessGuarantee, kafka.ErrDestroy,
	} {
		if got := faultOf(code); got != outbox.Aborted {
			t.Errorf("%s is fault %d, want a bystander", code, got)
		}
	}
}
