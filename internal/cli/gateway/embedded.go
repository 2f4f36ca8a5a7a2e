package gateway

import (
	"context"
	"sync"

	"github.com/dualkafka/dualkafka/dualwrite"
)

// Start serves on a free loopback port, for a client in this process. stop returns when Serve has.
func Start(writer *dualwrite.Writer, opts Options) (g *Gateway, address string, stop func(), err error) {
	if g, err = New(writer, opts); err != nil {
		return nil, "", nil, err
	}
	listener, err := Listen(Address{Host: "127.0.0.1"}, TLSFiles{})
	if err != nil {
		return nil, "", nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() { g.Serve(ctx, listener) })
	return g, listener.Addr().String(), func() {
		cancel()
		serving.Wait()
	}, nil
}
