package merge_test

import (
	"context"
	"testing"

	"github.com/dualkafka/dualkafka/merge"
)

func TestARecordThatIsInterruptedWhileItIsTriedAloneIsNotFinished(t *testing.T) {
	s := newStage(t, 1)
	s.write("ab", "p1:1 p1:2 p1:3")
	alone := make(chan struct{})
	c := s.run(func(ctx context.Context, b *merge.Batch) error {
		err := failOn("p1:3")(ctx, b)
		if err != nil && len(b.Records) == 1 {
			close(alone)
			<-ctx.Done()
		}
		return err
	}, always(merge.Skip()))
	<-alone
	c.stop()
	s.want("p1:3")
}
