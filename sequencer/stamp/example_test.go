package stamp_test

import (
	"fmt"
	"log"

	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

func ExampleParse() {
	s, err := stamp.Parse([]byte("1:9f2c41d07ab3:7:5be0c6a1d944:1042"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(s.Producer, s.Epoch, s.Run, s.Seq)
	// Output: 9f2c41d07ab3 7 5be0c6a1d944 1042
}

// Each partition counts from 1, so an idempotency key needs the topic and the partition too.
func ExampleStamp_String() {
	topic, partition := "orders", 3
	s := stamp.Stamp{Producer: 0x9f2c41d07ab3, Epoch: 7, Run: 0x5be0c6a1d944, Seq: 1042}
	fmt.Printf("%s/%d/%s\n", topic, partition, s)
	// Output: orders/3/1:9f2c41d07ab3:7:5be0c6a1d944:1042
}

// The first record after a restart follows the last before it.
func ExampleStamp_Compare() {
	before := stamp.Stamp{Producer: 0x9f2c41d07ab3, Epoch: 7, Run: 0x5be0c6a1d944, Seq: 1042}
	after := stamp.Stamp{Producer: 0x9f2c41d07ab3, Epoch: 8, Run: 0x03d1e77a20c5, Seq: 1}
	fmt.Println(before.Compare(after))
	// Output: -1
}
