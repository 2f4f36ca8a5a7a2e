package kafkatest

import (
	"os"
	"path/filepath"
	"sync"
	"testing"
)

// installMaven puts a stand-in mvn on PATH, which runs script with the jars' directory made.
func installMaven(t *testing.T, script string) {
	t.Helper()
	bin := t.TempDir()
	must(t, os.WriteFile(filepath.Join(bin, "mvn"), []byte("#!/bin/sh\nset -e\nmkdir jars\n"+script), 0o755))
	t.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))
}

func TestConcurrentTestsFetchOnce(t *testing.T) {
	cache := t.TempDir()
	installMaven(t, "printf x >> ../runs; touch jars/kafka.jar")
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			jars, err := cachedJars(cache, "4.1.1")
			if err == nil {
				_, err = os.Stat(filepath.Join(jars, "kafka.jar"))
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	if runs, err := os.ReadFile(filepath.Join(cache, "runs")); len(runs) != 1 {
		t.Errorf("Maven ran %d times (%v), want once", len(runs), err)
	}
}

func TestInterruptedFetchIsNotUsed(t *testing.T) {
	cache := t.TempDir()
	installMaven(t, "touch jars/torn.jar; echo connection reset; exit 1")
	_, err := cachedJars(cache, "4.1.1")
	wantError(t, err, "connection reset")

	installMaven(t, "touch jars/kafka.jar")
	jars, err := cachedJars(cache, "4.1.1")
	must(t, err)
	if files, err := os.ReadDir(jars); len(files) != 1 || files[0].Name() != "kafka.jar" {
		t.Errorf("the cache holds %v (%v), want only kafka.jar", files, err)
	}
}

func TestMissingMavenIsNamed(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := cachedJars(t.TempDir(), "4.1.1")
	wantError(t, err, "needs Maven")
}
