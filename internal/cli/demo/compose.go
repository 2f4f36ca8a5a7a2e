package demo

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
)

const (
	composeFile = "docker-compose.yml"
	// upTimeout leaves time to pull the image.
	upTimeout      = 10 * time.Minute
	commandTimeout = 2 * time.Minute
	stderrKept     = 600
)

// The services of the compose file, and their ports for clients on the host.
var services = [2]struct{ name, port string }{{"kafka-a", "19092"}, {"kafka-b", "29092"}}

// errNoCompose is wrapped by the errors of Compose.
var errNoCompose = errors.New("'dualctl demo' without --compose needs neither Docker nor that file")

type compose struct {
	docker, file string
	// project is new at each run, so that removing its volumes can remove nobody else's.
	project string
}

// Compose returns the Stage of the docker-compose.yml in the working directory.
func Compose() (Stage, error) {
	docker, err := exec.LookPath("docker")
	if err != nil {
		return nil, fmt.Errorf("--compose plays %s with docker, which is not on the PATH; %w", composeFile, errNoCompose)
	}
	file, err := filepath.Abs(composeFile)
	if err == nil {
		_, err = os.Stat(file)
	}
	if err != nil {
		return nil, fmt.Errorf("--compose must be run in a checkout of dualkafka, beside %s (%w); %w", composeFile, err, errNoCompose)
	}
	return &compose{docker: docker, file: file, project: "dualkafka-demo-" + strings.ToLower(rand.Text()[:8])}, nil
}

func (*compose) String() string { return "Apache Kafka clusters" }

func (*compose) patience() time.Duration { return 90 * time.Second }

func (c *compose) up(ctx context.Context) (addrs [2]string, err error) {
	if _, err := c.run(ctx, upTimeout, "up", "--detach", "--wait"); err != nil {
		return addrs, fmt.Errorf("%w; it needs a running Docker engine, and the ports %s and %s free", err, services[0].port, services[1].port)
	}
	for i, service := range services {
		out, err := c.run(ctx, commandTimeout, "port", service.name, service.port)
		if err != nil {
			return addrs, err
		}
		addrs[i], _, _ = strings.Cut(strings.TrimSpace(out), "\n")
		if _, _, err := net.SplitHostPort(addrs[i]); err != nil {
			return addrs, fmt.Errorf("docker compose port %s: %w", service.name, err)
		}
	}
	return addrs, nil
}

func (c *compose) apply(ctx context.Context, do action, to ...cluster.Name) error {
	args := []string{string(do)}
	for _, name := range to {
		args = append(args, services[name].name)
	}
	_, err := c.run(ctx, commandTimeout, args...)
	return err
}

func (c *compose) down() error {
	if _, err := c.run(context.Background(), commandTimeout, "down", "--volumes", "--timeout", "1"); err != nil {
		return fmt.Errorf("%w; remove what may be left with 'docker compose -p %s down --volumes'", err, c.project)
	}
	return nil
}

func (c *compose) run(ctx context.Context, timeout time.Duration, args ...string) (stdout string, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, c.docker, append([]string{"compose", "-f", c.file, "-p", c.project}, args...)...)
	// Outside the terminal's process group, a second Ctrl-C cannot cut the cleaning up short.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGINT) }
	cmd.WaitDelay = 10 * time.Second
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%w: %s", err, strings.TrimSpace(string(exit.Stderr[max(0, len(exit.Stderr)-stderrKept):])))
	}
	if err != nil {
		return "", fmt.Errorf("docker compose %s: %w", args[0], err)
	}
	return string(out), nil
}
