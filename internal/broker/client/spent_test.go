package client

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

func TestOnlyAGroupLeftWithARequestIsSpentAndLongBeforeItsTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := &Group{}
		g.ctx = t.Context()
		for _, answered := range []bool{true, false} {
			err := g.askCoordinator(func(ctx context.Context, _ kafka.AdminOptionRequestTimeout) error {
				if !answered {
					<-ctx.Done()
				}
				return ctx.Err()
			})
			time.Sleep(longestRequestTimeout / 10)
			if g.Spent() == answered || (err == nil) != answered {
				t.Errorf("answered: %v; spent: %v; error: %v", answered, g.Spent(), err)
			}
		}
	})
}
