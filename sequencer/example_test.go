package sequencer_test

import (
	"fmt"
	"log"
	"os"

	"github.com/dualkafka/dualkafka/sequencer"
)

func Example() {
	dir, err := os.MkdirTemp("", "writer")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	for range 2 {
		s, err := sequencer.Open(dir)
		if err != nil {
			log.Fatal(err)
		}
		for range 2 {
			next := s.Stream("orders", 0).Next()
			fmt.Println("epoch", next.Epoch, "seq", next.Seq)
		}
		if err := s.Close(); err != nil {
			log.Fatal(err)
		}
	}
	// Output:
	// epoch 1 seq 1
	// epoch 1 seq 2
	// epoch 2 seq 1
	// epoch 2 seq 2
}
