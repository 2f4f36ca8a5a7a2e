package bench

import (
	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/broker/sandbox"
)

// Embedded is a pair of clusters in this process, for a run that was given none.
type Embedded [2]*sandbox.Cluster

// StartEmbedded starts both.
func StartEmbedded() (e Embedded, err error) {
	if e[cluster.A], err = sandbox.Start(sandbox.Options{}); err != nil {
		return e, err
	}
	if e[cluster.B], err = sandbox.Start(sandbox.Options{}); err != nil {
		e[cluster.A].Close()
	}
	return e, err
}

// Addrs returns their addresses.
func (e Embedded) Addrs() [2]string { return [2]string{e[cluster.A].Addr(), e[cluster.B].Addr()} }

// Freeze is for Options.Freeze.
func (e Embedded) Freeze(c cluster.Name, frozen bool) error {
	if frozen {
		e[c].Freeze()
	} else {
		e[c].Thaw()
	}
	return nil
}

// Link is for Options.Link.
func (e Embedded) Link() Link { return Link{Addr: e[cluster.B].Addr(), Delay: e[cluster.B].Delay} }

// Close stops both.
func (e Embedded) Close() {
	for _, c := range e {
		c.Close()
	}
}
