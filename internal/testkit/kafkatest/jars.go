package kafkatest

import (
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

const (
	copyDependencies = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"
	fetchTimeout     = 10 * time.Minute
)

//go:embed pom.xml
var pom []byte

// cachedJars returns the directory of the given Kafka version's jars, and
// fetches them if need be. The directory appears by a rename, so one that
// exists is complete.
func cachedJars(cache, version string) (string, error) {
	recipe := sha256.Sum256(pom)
	jars := filepath.Join(cache, fmt.Sprintf("kafka-%s-%x", version, recipe[:4]))
	if _, err := os.Stat(jars); err == nil {
		return jars, nil
	}
	// Maven's own repository is not safe from two runs at once either.
	lock, err := lockCache(cache)
	if err != nil {
		return "", err
	}
	defer func() { _ = lock.Close() }()
	if _, err := os.Stat(jars); err == nil {
		return jars, nil
	}

	staging := jars + ".partial"
	if err := os.RemoveAll(staging); err != nil {
		return "", err
	}
	fetched, err := fetchJars(staging, version)
	if err != nil {
		return "", fmt.Errorf("fetch Apache Kafka %s: %w", version, err)
	}
	if err := os.Rename(fetched, jars); err != nil {
		return "", err
	}
	return jars, os.RemoveAll(staging)
}

// lockCache takes a lock that ends when the file is closed or this process dies.
func lockCache(cache string) (*os.File, error) {
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return nil, err
	}
	lock, err := os.Create(filepath.Join(cache, "kafka.lock"))
	if err != nil {
		return nil, err
	}
	err = await(fetchTimeout, func() (bool, error) {
		err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		return !errors.Is(err, syscall.EWOULDBLOCK), err
	})
	if err != nil {
		_ = lock.Close()
		return nil, fmt.Errorf("lock %s: %w", lock.Name(), err)
	}
	return lock, nil
}

func fetchJars(dir, version string) (string, error) {
	maven, err := exec.LookPath("mvn")
	if err != nil {
		return "", fmt.Errorf("this needs Maven (on Debian: apt-get install maven): %w", err)
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return "", err
	}
	if err := os.WriteFile(filepath.Join(dir, "pom.xml"), pom, 0o644); err != nil {
		return "", err
	}
	jars := filepath.Join(dir, "jars")
	scala := "2.13"
	if earlier(version, firstWithScala213) {
		scala = "2.12"
	}
	command := exec.Command(maven, "--batch-mode", "--quiet", "-Dkafka.version="+version, "-Dscala.version="+scala, "-DoutputDirectory="+jars, copyDependencies)
	command.Dir = dir
	return jars, runProcess(command, filepath.Join(dir, "maven.log"), fetchTimeout)
}
