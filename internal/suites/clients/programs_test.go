//go:build kafka

package clients

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/testkit/clitest"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

var chosen = flag.String("clients", "java,kcat,franz-go", "those to run, of these and python, sarama and kafkajs")

// A program is a client. Its methods return the arguments for each job.
type program struct {
	name string
	clitest.Command
	produce func(address, topic string) []string
	consume func(address, topic, group string) []string
	// silent says that it prints no acknowledgments. An exit with 0 stands for them all.
	silent bool
}

// plain returns a program that takes the arguments of the package comment, after some of its own.
func plain(command clitest.Command, own ...string) program {
	return program{
		Command: command,
		produce: func(address, topic string) []string { return slices.Concat(own, []string{"produce", address, topic}) },
		consume: func(address, topic, group string) []string {
			return slices.Concat(own, []string{"consume", address, topic, group})
		},
	}
}

// programs builds or installs those that are chosen.
func programs(t *testing.T, classPath string) (all []program) {
	source, err := filepath.Abs("testdata")
	rig.Must(t, err)
	dir := t.TempDir()
	run := func(path string, args ...string) {
		clitest.Command{Path: path, Dir: source, Env: []string{"GOWORK=off"}, Patience: 5 * time.Minute}.Run(t, 0, args...)
	}
	for name := range strings.SplitSeq(*chosen, ",") {
		var p program
		switch name {
		case "java":
			run("javac", "-proc:none", "-cp", classPath, "-d", dir, "Client.java")
			p = plain(clitest.Command{Path: "java"}, "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData",
				"-cp", classPath+string(os.PathListSeparator)+dir, "Client")
		case "kcat":
			// Without -E, kcat ends when it loses its only broker. Its own -u would write a value and its newline
			// apart, and so mix the lines of two consumers.
			p = program{
				Command: clitest.Command{Path: "stdbuf"}, silent: true,
				produce: func(address, topic string) []string {
					return []string{"-oL", "kcat", "-E", "-b", address, "-P", "-t", topic, "-K", " "}
				},
				consume: func(address, topic, group string) []string {
					return []string{"-oL", "kcat", "-E", "-b", address, "-G", group, topic}
				},
			}
		case "franz-go":
			self, err := os.Executable()
			rig.Must(t, err)
			p = plain(clitest.Command{Path: self}.With(asFranz + "=1"))
		case "python":
			run("python3", "-m", "pip", "install", "--quiet", "--target", dir, "confluent-kafka==2.16.2")
			p = plain(clitest.Command{Path: "python3"}.With("PYTHONPATH="+dir), filepath.Join(source, "client.py"))
		case "sarama":
			run("go", "build", "-C", "sarama", "-buildvcs=false", "-o", filepath.Join(dir, name), ".")
			p = plain(clitest.Command{Path: filepath.Join(dir, name)})
		case "kafkajs":
			run("npm", "install", "--prefix", dir, "--no-audit", "--no-fund", "kafkajs@2.2.4")
			p = plain(clitest.Command{Path: "node"}.With("NODE_PATH="+filepath.Join(dir, "node_modules")), filepath.Join(source, "client.js"))
		default:
			t.Fatalf("there is no client %q", name)
		}
		p.name, p.Dir = name, dir
		all = append(all, p)
	}
	return all
}
