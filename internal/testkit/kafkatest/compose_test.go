package kafkatest

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func TestComposeFileHasTwoIndependentClusters(t *testing.T) {
	services, err := readServices()
	must(t, err)
	a, b := services["kafka-a"], services["kafka-b"]
	if a.version == "" || a.version != b.version {
		t.Errorf("versions are %q and %q", a.version, b.version)
	}
	if a.environment[clusterID] == b.environment[clusterID] || a.published == b.published {
		t.Errorf("the services share an id or a port:\n%+v\n%+v", a, b)
	}
}

func exampleService() composeService {
	return composeService{
		Image: "apache/kafka:4.1.1",
		Ports: []string{"127.0.0.1:19092:9094"},
		Environment: map[string]string{
			clusterID:           "id",
			listeners:           "HOST://:9094,INTERNAL://:9092,CONTROLLER://0.0.0.0:9093",
			advertisedListeners: "HOST://127.0.0.1:19092,INTERNAL://kafka-a:9092",
			quorumVoters:        "1@localhost:9093",
			logDirs:             "/var/lib/kafka/data",
			"KAFKA_OTHER":       "kafka-a:9092",
		},
	}
}

func TestOnlyAddressesAndDirectoriesAreRewritten(t *testing.T) {
	s, err := newService("kafka-a", exampleService())
	must(t, err)
	ports := portMap{}
	defer ports.release()
	got, err := localEnvironment(s, ports, "/data")
	must(t, err)

	client, internal, controller := ports["9094"].Addr(), ports["9092"].Addr(), ports["9093"].Addr()
	want := exampleService().Environment
	want[listeners] = "HOST://" + client + ",INTERNAL://" + internal + ",CONTROLLER://" + controller
	want[advertisedListeners] = "HOST://" + client + ",INTERNAL://" + internal
	want[quorumVoters] = "1@" + controller
	want[logDirs] = "/data"
	if !maps.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestMistakesThatOnlyDockerWouldShowAreRefused(t *testing.T) {
	for want, spoil := range map[string]func(*composeService){
		"exact version":       func(s *composeService) { s.Image = "apache/kafka:latest" },
		"single 127.0.0.1":    func(s *composeService) { s.Ports[0] = "19092:9094" },
		"published address":   func(s *composeService) { s.Environment[advertisedListeners] = "HOST://kafka-a:9094" },
		"on every interface":  func(s *composeService) { s.Environment[listeners] = "HOST://localhost:9094" },
		clusterID + " is not": func(s *composeService) { delete(s.Environment, clusterID) },
	} {
		declared := exampleService()
		spoil(&declared)
		_, err := newService("kafka-a", declared)
		wantError(t, err, want)
	}
}

func TestSecondBrokerSharesOnlyTheControllerAndTheSettings(t *testing.T) {
	services, err := readServices()
	must(t, err)
	for name, s := range services {
		first, err := newBroker(s, "", t.TempDir())
		must(t, err)
		second, err := newSecondBroker(s, first)
		must(t, err)

		var differ []string
		for key, value := range first.environment {
			if second.environment[key] != value {
				differ = append(differ, key)
			}
		}
		slices.Sort(differ)
		if want := []string{advertisedListeners, listeners, logDirs, nodeID, processRoles}; !slices.Equal(differ, want) {
			t.Errorf("%s: the brokers differ in %v, want %v", name, differ, want)
		}
		if got := second.environment[listeners]; strings.Contains(got, s.environment[controllerListener]) {
			t.Errorf("%s: the second broker listens as a controller: %s", name, got)
		}
		if got := first.environment[nodeID]; got != strconv.Itoa(int(FirstBroker)) {
			t.Errorf("%s: the first broker's id is %s", name, got)
		}
		must(t, errors.Join(first.close(), second.close()))
	}
}
