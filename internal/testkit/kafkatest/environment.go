package kafkatest

import (
	"maps"
	"regexp"
	"strings"

	"github.com/dualkafka/dualkafka/internal/broker/sandbox"
)

// The variables of the apache/kafka image that the harness has to understand.
const (
	clusterID           = "CLUSTER_ID"
	listeners           = "KAFKA_LISTENERS"
	advertisedListeners = "KAFKA_ADVERTISED_LISTENERS"
	quorumVoters        = "KAFKA_CONTROLLER_QUORUM_VOTERS"
	nodeID              = "KAFKA_NODE_ID"
	processRoles        = "KAFKA_PROCESS_ROLES"
	controllerListener  = "KAFKA_CONTROLLER_LISTENER_NAMES"
	logDirs             = "KAFKA_LOG_DIRS"
	heapFlags           = "KAFKA_HEAP_OPTS"
	performanceFlags    = "KAFKA_JVM_PERFORMANCE_OPTS"
)

// hostPort matches the address in NAME://host:port and in id@host:port.
var hostPort = regexp.MustCompile(`[\w.-]*:\d+`)

// portMap gives each port of a container a reserved one on loopback.
type portMap map[string]*sandbox.Port

func (m portMap) addr(containerPort string) (string, error) {
	if m[containerPort] == nil {
		port, err := sandbox.ReservePort(0)
		if err != nil {
			return "", err
		}
		m[containerPort] = port
	}
	return m[containerPort].Addr(), nil
}

func (m portMap) release() {
	for _, port := range m {
		port.Release()
	}
}

// localEnvironment returns the service's environment for a broker that runs outside a container.
func localEnvironment(s service, ports portMap, dataDir string) (map[string]string, error) {
	environment := maps.Clone(s.environment)
	environment[logDirs] = dataDir
	for _, name := range []string{listeners, advertisedListeners, quorumVoters} {
		entries := strings.Split(environment[name], ",")
		for i, entry := range entries {
			address := hostPort.FindString(entry)
			if address == "" {
				continue
			}
			_, port, _ := strings.Cut(address, ":")
			if address == s.published {
				port = s.clientPort
			}
			local, err := ports.addr(port)
			if err != nil {
				return nil, err
			}
			entries[i] = strings.Replace(entry, address, local, 1)
		}
		environment[name] = strings.Join(entries, ",")
	}
	return environment, nil
}
