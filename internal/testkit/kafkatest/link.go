package kafkatest

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/dualkafka/dualkafka/internal/testkit/proxy"
)

// AddLink returns a way into the cluster that can be cut while all others work. A client goes wherever a broker
// advertises, so each link has a listener of its own that advertises the proxy. It must be added between [New] and
// the first start, and leads to the first broker only.
func (c *Cluster) AddLink(t testing.TB) *proxy.Proxy {
	t.Helper()
	var link *proxy.Proxy
	err := c.change("add a link to", func() error {
		b := c.broker
		if b.process != nil {
			return errors.New("it has been started")
		}
		name := "LINK" + strconv.Itoa(len(b.ports))
		inner, err := b.ports.addr(name)
		if err != nil {
			return err
		}
		outer, err := b.ports.addr(name + " proxy")
		if err != nil {
			return err
		}
		b.environment[listeners] += "," + name + "://" + inner
		b.environment[advertisedListeners] += "," + name + "://" + outer
		b.environment["KAFKA_LISTENER_SECURITY_PROTOCOL_MAP"] += "," + name + ":PLAINTEXT"
		link, err = proxy.Start(outer, inner)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(link.Close)
	return link
}

// Move kills the broker, and has it advertise a new address from its next start. [Cluster.Addr] still leads to it, as
// a bootstrap address does, and the address of an earlier Move refuses connections. So a test of a broker that moves
// calls it before the first start too.
func (c *Cluster) Move() error {
	return c.change("move", func() error {
		b := c.broker
		if err := b.kill(); err != nil {
			return err
		}
		addr, err := b.ports.addr("front " + strconv.Itoa(len(b.ports)))
		if err != nil {
			return err
		}
		front, err := proxy.Start(addr, c.addr)
		if err != nil {
			return err
		}
		old := c.addr
		if b.front != nil {
			old = b.front.Addr()
			b.front.Close()
		}
		b.front = front
		b.environment[advertisedListeners] = strings.Replace(b.environment[advertisedListeners], old, addr, 1)
		return nil
	})
}
