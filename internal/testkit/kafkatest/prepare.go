package kafkatest

import (
	"errors"
	"os"
	"path/filepath"
)

// Prepare fetches the jars of the compose file's Kafka, and runs a broker once so that the JVM archives the classes
// that it loads. Later starts map them in, which takes far less work than reading them. Tests run without it too.
func Prepare() error {
	services, err := readServices()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "kafkatest")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	c, err := newCluster(services["kafka-a"], dir)
	if err != nil {
		return err
	}
	return errors.Join(c.archiveClasses(), c.close())
}

// archiveClasses makes the broker's directory of archives. It appears by a rename, so one that exists is complete.
func (c *Cluster) archiveClasses() (err error) {
	b := c.broker
	cache := filepath.Dir(b.jars)
	lock, err := lockCache(cache)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	if _, err := os.Stat(b.archives()); err == nil {
		return nil
	}
	if b.archiveTo, err = os.MkdirTemp(cache, "classes"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(b.archiveTo) }()
	if err := c.Restart(); err != nil {
		return err
	}
	if err := errors.Join(c.CreateTopic("orders", 1, nil), c.Stop()); err != nil {
		return err
	}
	return os.Rename(b.archiveTo, b.archives())
}

func (b *broker) archives() string { return b.jars + ".classes" }

// archiveFlags has the JVM write or use the archive of a main class. It ignores one that another JVM has made.
func (b *broker) archiveFlags(class string) []string {
	if b.archiveTo != "" {
		return []string{"-XX:ArchiveClassesAtExit=" + filepath.Join(b.archiveTo, class)}
	}
	archive := filepath.Join(b.archives(), class)
	if _, err := os.Stat(archive); err != nil {
		return nil
	}
	return []string{"-XX:SharedArchiveFile=" + archive}
}
