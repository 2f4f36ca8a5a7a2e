package kafkatest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// Options changes the brokers of one test. The zero value runs the compose file as it is.
type Options struct {
	// Environment is laid over both services' own, in the image's terms:
	// KAFKA_MESSAGE_MAX_BYTES sets message.max.bytes. KAFKA_JVM_PERFORMANCE_OPTS
	// replaces the flags that favour a quick start, as a benchmark should.
	Environment map[string]string
	// Authorize turns ACLs on, for [Cluster.Deny]. Whatever has no ACL is allowed.
	Authorize bool
	// Secure adds every [Listener] to each cluster, and refuses their users whatever [Cluster.Grant] has not allowed.
	Secure bool
	// VersionA, such as 3.6.2, replaces the image's tag for cluster A. Before 3.3 the broker gets a ZooKeeper, which
	// Kill, Freeze, BackUp and Restore leave alone.
	VersionA string
}

// Project is the two clusters of the compose file.
type Project struct {
	// A is the service kafka-a, and B is kafka-b.
	A, B *Cluster
}

// Start returns both clusters, running and empty.
func Start(t testing.TB, options Options) *Project {
	t.Helper()
	project := New(t, options)
	if err := project.Up(); err != nil {
		t.Fatal(err)
	}
	return project
}

// New returns both clusters with their addresses fixed, but starts neither.
func New(t testing.TB, options Options) *Project {
	t.Helper()
	if _, err := exec.LookPath("java"); err != nil {
		t.Fatalf("Apache Kafka needs Java 17 or later (on Debian: apt-get install default-jdk-headless): %v", err)
	}
	services, err := readServices()
	if err != nil {
		t.Fatal(err)
	}
	adopt := func(name, version string) *Cluster {
		t.Helper()
		s, found := services[name]
		if !found {
			t.Fatalf("%s has no service %s", composeFileName, name)
		}
		s.version = cmp.Or(version, s.version)
		if options.Authorize {
			maps.Copy(s.environment, authorizerSettings)
		}
		var security *Security
		if options.Secure {
			if security, err = secure(s, t.TempDir()); err != nil {
				t.Fatal(err)
			}
		}
		maps.Copy(s.environment, options.Environment)
		cluster, err := newCluster(s, t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		cluster.security = security
		t.Cleanup(func() {
			if err := cluster.close(); err != nil {
				t.Error(err)
			}
			if t.Failed() {
				t.Logf("the log of %s ends:\n%s", name, cluster.LogTail())
				if second := cluster.second; second != nil {
					t.Logf("the log of its second broker ends:\n%s", logTail(second.logPath()))
				}
			}
		})
		return cluster
	}
	return &Project{A: adopt("kafka-a", options.VersionA), B: adopt("kafka-b", "")}
}

func newCluster(s service, dir string) (*Cluster, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	jars, err := cachedJars(filepath.Join(cache, "dualkafka"), s.version)
	if err != nil {
		return nil, err
	}
	broker, err := newBroker(s, jars, dir)
	if err != nil {
		return nil, err
	}
	return &Cluster{name: s.name, addr: broker.ports[s.clientPort].Addr(), service: s, broker: broker}, nil
}

// Clusters returns A and B, so that a cluster.Name can pick one.
func (p *Project) Clusters() [2]*Cluster { return [2]*Cluster{p.A, p.B} }

// Addrs returns the bootstrap addresses of A and B.
func (p *Project) Addrs() [2]string { return [2]string{p.A.Addr(), p.B.Addr()} }

// CreateTopic is [Cluster.CreateTopic] on both clusters.
func (p *Project) CreateTopic(name string, partitions int, configs map[string]string) error {
	return p.both(func(c *Cluster) error { return c.CreateTopic(name, partitions, configs) })
}

// Service returns the cluster with the given service name.
func (p *Project) Service(name string) (*Cluster, error) {
	for _, cluster := range p.Clusters() {
		if cluster.name == name {
			return cluster, nil
		}
	}
	return nil, fmt.Errorf("no such service: %s", name)
}

// Up starts whichever clusters are not running, side by side, and waits until both are ready.
func (p *Project) Up() error { return p.both((*Cluster).Restart) }

// Down kills both clusters. Their data is kept; see [Cluster.Erase].
func (p *Project) Down() error { return p.both((*Cluster).Kill) }

func (p *Project) both(apply func(*Cluster) error) error {
	var errA, errB error
	var group sync.WaitGroup
	group.Go(func() { errA = apply(p.A) })
	group.Go(func() { errB = apply(p.B) })
	group.Wait()
	return errors.Join(errA, errB)
}
