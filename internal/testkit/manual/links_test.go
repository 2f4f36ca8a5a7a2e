package manual_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/dualkafka/dualkafka/internal/testkit/manual"
)

const root = "../../.."

var (
	link        = regexp.MustCompile(`\]\(([^):\s]+)\)`) // one with a colon leads elsewhere
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestLinksResolveAndReachEveryPage(t *testing.T) {
	pages := manual.Read(t, root)
	anchors := map[string]bool{}
	for _, page := range pages {
		for _, title := range heading.FindAllStringSubmatch(page.Prose, -1) {
			anchors[page.Path+"#"+strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-")] = true
		}
	}
	linked := map[string]bool{}
	for _, page := range pages {
		for _, target := range link.FindAllStringSubmatch(page.Prose, -1) {
			path := page.Path
			file, anchor, anchored := strings.Cut(target[1], "#")
			if file != "" {
				path = filepath.Join(filepath.Dir(page.Path), file)
				linked[path] = true
			}
			if _, err := os.Stat(path); err != nil || anchored && !anchors[path+"#"+anchor] {
				t.Errorf("%s: the link to %s leads nowhere", page.Path, target[1])
			}
		}
	}
	for _, page := range pages {
		if filepath.Dir(page.Path) == filepath.Join(root, "docs") && !linked[page.Path] {
			t.Errorf("no page links to %s", page.Path)
		}
	}
}
