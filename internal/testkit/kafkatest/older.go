package kafkatest

import (
	"errors"
	"fmt"
	"go/version"
	"io"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	firstWithWrapper         = "4.0" // that takes the files which setUp gives it
	firstWithKRaft           = "3.3" // that is fit for use
	firstWithDefaultReplicas = "2.4" // in a request to create a topic
	firstWithScala213        = "2.4"
)

// earlier compares versions of Kafka, which since 1.0 have the form of Go's.
func earlier(kafka, first string) bool { return version.Compare("go"+kafka, "go"+first) < 0 }

func (b *broker) before(first string) bool { return earlier(b.version, first) }

// setUpWithoutWrapper does the wrapper's work for an earlier version.
func (b *broker) setUpWithoutWrapper() error {
	settings := map[string]string{}
	for name, value := range b.environment {
		if key, ok := strings.CutPrefix(name, "KAFKA_"); ok && name != heapFlags && name != performanceFlags {
			settings[strings.ReplaceAll(strings.ToLower(key), "_", ".")] = value
		}
	}
	if b.before(firstWithKRaft) {
		settings["broker.id"], settings["zookeeper.connect"] = b.environment[nodeID], b.zooKeeperAddr()
		settings["listeners"] = withoutController(service{environment: b.environment}).environment[listeners]
		settings["zookeeper.connection.timeout.ms"] = fmt.Sprint(readyTimeout.Milliseconds())
		for _, key := range []string{"node.id", "process.roles", "controller.quorum.voters", "controller.listener.names"} {
			delete(settings, key)
		}
	}
	if err := writeProperties(b.properties(), settings); err != nil || b.before(firstWithKRaft) {
		return err
	}
	return runProcess(b.java("kafka.tools.StorageTool", "format", "--cluster-id", b.environment[clusterID], "--config", b.properties()), b.logPath(), setUpTimeout)
}

func writeProperties(path string, settings map[string]string) error {
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		fmt.Fprintf(&text, "%s=%s\n", key, settings[key])
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text.String()), 0o644)
}

// zooKeeperAddr is where the controller would be.
func (b *broker) zooKeeperAddr() string { return hostPort.FindString(b.environment[quorumVoters]) }

func (b *broker) zooKeeperDir() string { return filepath.Join(b.dir, "zookeeper") }

// awaitZooKeeper starts it if this is the first broker, and waits until the broker can register: a killed one stays
// registered until its session runs out.
func (b *broker) awaitZooKeeper() error {
	if b.zooKeeper == nil && strings.Contains(b.environment[processRoles], "controller") {
		host, port, _ := strings.Cut(b.zooKeeperAddr(), ":")
		path := filepath.Join(b.configDir(), "zookeeper.properties")
		err := writeProperties(path, map[string]string{
			"dataDir": b.zooKeeperDir(), "clientPortAddress": host, "clientPort": port,
			"admin.enableServer": "false", "4lw.commands.whitelist": "dump",
		})
		if err != nil {
			return err
		}
		if b.zooKeeper, err = StartProcess(b.java("org.apache.zookeeper.server.ZooKeeperServerMain", path), b.logPath()); err != nil {
			return err
		}
	}
	return await(setUpTimeout, func() (bool, error) {
		sessions, err := dumpSessions(b.zooKeeperAddr())
		if err == nil && (!strings.Contains(sessions, "Sessions with Ephemerals") || strings.Contains(sessions, "/brokers/ids/"+b.environment[nodeID]+"\n")) {
			err = errors.New("ZooKeeper says: " + sessions)
		}
		return err == nil, err
	})
}

func dumpSessions(addr string) (string, error) {
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		return "", err
	}
	defer func() { _ = conn.Close() }()
	if err := conn.SetDeadline(time.Now().Add(probeMillis * time.Millisecond)); err != nil {
		return "", err
	}
	if _, err := io.WriteString(conn, "dump"); err != nil {
		return "", err
	}
	answer, err := io.ReadAll(conn)
	return string(answer), err
}

// eraseZooKeeper ends it, if there is one, and deletes its data.
func (b *broker) eraseZooKeeper() error {
	if b.zooKeeper == nil {
		return nil
	}
	process := b.zooKeeper
	b.zooKeeper = nil
	return errors.Join(process.Kill(), os.RemoveAll(b.zooKeeperDir()))
}
