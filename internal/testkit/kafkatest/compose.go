package kafkatest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

const composeFileName = "docker-compose.yml"

var (
	pinnedImage  = regexp.MustCompile(`^apache/kafka:(\d+\.\d+\.\d+)$`)
	loopbackPort = regexp.MustCompile(`^(127\.0\.0\.1:\d+):(\d+)$`)
)

// service is what the harness takes from one service of the compose file.
type service struct {
	name    string
	version string
	// published is the address that clients on the host dial, and clientPort
	// the container's port behind it.
	published   string
	clientPort  string
	environment map[string]string
}

type composeService struct {
	Profiles    []string
	Image       string
	Ports       []string
	Environment map[string]string
}

// findComposeFile looks upward from the working directory, which for a test is its package's.
func findComposeFile() (string, error) {
	start, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for dir := start; ; dir = filepath.Dir(dir) {
		path := filepath.Join(dir, composeFileName)
		if _, err := os.Stat(path); err == nil {
			return path, nil
		}
		if dir == filepath.Dir(dir) {
			return "", fmt.Errorf("no %s in %s or above it", composeFileName, start)
		}
	}
}

func readServices() (map[string]service, error) {
	path, err := findComposeFile()
	if err != nil {
		return nil, err
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var file struct{ Services map[string]composeService }
	if err := yaml.Unmarshal(text, &file); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	services := make(map[string]service)
	for name, declared := range file.Services {
		if len(declared.Profiles) > 0 { // docker compose does not start it unasked either
			continue
		}
		if services[name], err = newService(name, declared); err != nil {
			return nil, fmt.Errorf("%s: service %s: %w", path, name, err)
		}
	}
	return services, nil
}

// newService refuses the mistakes that would break the service under Docker
// but that rewriting its addresses would hide.
func newService(name string, declared composeService) (service, error) {
	image := pinnedImage.FindStringSubmatch(declared.Image)
	if image == nil {
		return service{}, fmt.Errorf("image %q is not apache/kafka at an exact version", declared.Image)
	}
	port := loopbackPort.FindStringSubmatch(strings.Join(declared.Ports, " "))
	if port == nil {
		return service{}, fmt.Errorf("ports %q are not a single 127.0.0.1:HOST:CONTAINER", declared.Ports)
	}
	s := service{name: name, version: image[1], published: port[1], clientPort: port[2], environment: declared.Environment}
	if !strings.Contains(s.environment[advertisedListeners]+",", "://"+s.published+",") {
		return service{}, fmt.Errorf("%s lacks the published address %s", advertisedListeners, s.published)
	}
	if !strings.Contains(s.environment[listeners]+",", "://:"+s.clientPort+",") {
		return service{}, fmt.Errorf("%s has no listener on every interface at the published port %s", listeners, s.clientPort)
	}
	if s.environment[clusterID] == "" {
		return service{}, errors.New(clusterID + " is not set, so the image would give both clusters the same one")
	}
	return s, nil
}
