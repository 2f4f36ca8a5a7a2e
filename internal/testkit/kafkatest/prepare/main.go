// Prepare fills the cache from which the tests start Apache Kafka. See [kafkatest.Prepare].
package main

import (
	"log"

	"github.com/dualkafka/dualkafka/internal/testkit/kafkatest"
)

func main() {
	if err := kafkatest.Prepare(); err != nil {
		log.Fatal(err)
	}
}
