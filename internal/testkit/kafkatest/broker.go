package kafkatest

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dualkafka/dualkafka/internal/testkit/proxy"
)

const (
	// quickStartFlags trade peak speed for a short start on few cores.
	quickStartFlags = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
	setUpTimeout    = 2 * time.Minute
)

// broker is one Kafka node: its files, and its process if it has been started.
type broker struct {
	version     string
	jars        string
	dir         string
	environment map[string]string
	ports       portMap
	process     *Process
	zooKeeper   *Process     // of a first broker that needs one; it outlives a kill
	front       *proxy.Proxy // where it tells clients to go, after a Move
	archiveTo   string       // where its JVMs archive their classes, during Prepare
}

func newBroker(s service, jars, dir string) (*broker, error) {
	b := &broker{version: s.version, jars: jars, dir: dir, ports: portMap{}}
	var err error
	if b.environment, err = localEnvironment(s, b.ports, b.dataDir()); err != nil {
		b.ports.release()
		return nil, err
	}
	return b, nil
}

func (b *broker) dataDir() string    { return filepath.Join(b.dir, "data") }
func (b *broker) backupDir() string  { return filepath.Join(b.dir, "backup") }
func (b *broker) logPath() string    { return filepath.Join(b.dir, "kafka.log") }
func (b *broker) configDir() string  { return filepath.Join(b.dir, "config") }
func (b *broker) properties() string { return filepath.Join(b.configDir(), "server.properties") }

func (b *broker) alive() bool { return b.process != nil && b.process.Alive() }

func (b *broker) start() error {
	if _, err := os.Stat(filepath.Join(b.dataDir(), "meta.properties")); err != nil {
		if err := b.setUp(); err != nil {
			return fmt.Errorf("format storage: %w", err)
		}
	}
	if b.before(firstWithKRaft) {
		if err := b.awaitZooKeeper(); err != nil {
			return err
		}
	}
	// A Move comes after the properties are written.
	advertised := "advertised.listeners=" + b.environment[advertisedListeners]
	process, err := StartProcess(b.java("kafka.Kafka", b.properties(), "--override", advertised), b.logPath())
	b.process = process
	return err
}

// setUp writes server.properties and formats the storage, as the image's entry point does.
func (b *broker) setUp() error {
	if b.before(firstWithWrapper) {
		return b.setUpWithoutWrapper()
	}
	defaults := filepath.Join(b.dir, "defaults")
	for _, dir := range []string{defaults, b.configDir()} {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
	}
	// The wrapper insists on these files, but needs nothing from them.
	for _, name := range []string{"server.properties", "log4j2.yaml", "tools-log4j2.yaml"} {
		if err := os.WriteFile(filepath.Join(defaults, name), nil, 0o644); err != nil {
			return err
		}
	}
	command := b.java("kafka.docker.KafkaDockerWrapper", "setup",
		"--default-configs-dir", defaults, "--mounted-configs-dir", defaults, "--final-configs-dir", b.configDir())
	return runProcess(command, b.logPath(), setUpTimeout)
}

func (b *broker) java(class string, args ...string) *exec.Cmd {
	command := exec.Command("java", slices.Concat(
		strings.Fields(b.environment[heapFlags]),
		strings.Fields(cmp.Or(b.environment[performanceFlags], quickStartFlags)),
		b.archiveFlags(class),
		[]string{
			"-XX:-UsePerfData", // A killed JVM would leave its counters in the temporary directory.
			"-Djava.io.tmpdir=" + b.dir,
			"-Djava.net.preferIPv4Stack=true",
			"-Dorg.slf4j.simpleLogger.showDateTime=true",
			"-Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS",
			"-cp", b.classPath(), class,
		},
		args,
	)...)
	command.Dir = b.dir
	// The developer's own KAFKA_ variables would become settings of the broker.
	command.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "KAFKA_") })
	for name, value := range b.environment {
		command.Env = append(command.Env, name+"="+value)
	}
	return command
}

// classPath puts our logger first, since some versions bring one that is silent without a file of settings.
func (b *broker) classPath() string {
	logger, _ := filepath.Glob(filepath.Join(b.jars, "slf4j-simple-*.jar"))
	return strings.Join(append(logger, filepath.Join(b.jars, "*")), string(os.PathListSeparator))
}

func (b *broker) kill() error {
	if b.process == nil {
		return nil
	}
	return b.process.Kill()
}

// close ends the broker for good. A nil one has nothing to end.
func (b *broker) close() error {
	if b == nil {
		return nil
	}
	defer b.ports.release()
	if b.front != nil {
		defer b.front.Close()
	}
	return errors.Join(b.kill(), b.eraseZooKeeper())
}
