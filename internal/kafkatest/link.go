package kafkatest

import (
	"errors"
	"strconv"
	"testing"

	"github.com/dualkafka/dualkafka/internal/proxy"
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
