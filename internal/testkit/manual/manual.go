// Package manual reads the project's Markdown pages, for the tests that keep them true.
package manual

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// A Page is one Markdown file.
type Page struct {
	Path string
	// Prose is the text outside the fenced blocks.
	Prose  string
	Blocks []Block
}

// A Block is fenced code.
type Block struct{ Language, Code string }

var (
	fenced = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	span   = regexp.MustCompile("`([^`]+)`")
)

// Read returns the pages under root.
func Read(t testing.TB, root string) (pages []Page) {
	t.Helper()
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != root && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case filepath.Ext(path) != ".md":
			return nil
		}
		text, err := os.ReadFile(path)
		page := Page{Path: path, Prose: fenced.ReplaceAllString(string(text), "")}
		for _, block := range fenced.FindAllStringSubmatch(string(text), -1) {
			page.Blocks = append(page.Blocks, Block{block[1], block[2]})
		}
		pages = append(pages, page)
		return err
	})
	if err != nil || len(pages) == 0 {
		t.Fatalf("found %d pages under %s: %v", len(pages), root, err)
	}
	return pages
}

// Commands returns what a reader might type: the lines of the shell blocks, those after a prompt in the console
// blocks, and the code spans.
func (p Page) Commands() (commands []string) {
	for _, block := range p.Blocks {
		for line := range strings.Lines(strings.ReplaceAll(block.Code, "\\\n", "")) {
			if line, prompted := strings.CutPrefix(strings.TrimSpace(line), "$ "); prompted || block.Language == "sh" {
				commands = append(commands, line)
			}
		}
	}
	for _, code := range span.FindAllStringSubmatch(p.Prose, -1) {
		commands = append(commands, strings.ReplaceAll(code[1], "\n", " "))
	}
	return commands
}
