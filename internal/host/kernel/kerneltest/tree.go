// Package kerneltest makes file trees that stand in for a kernel's.
package kerneltest

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
)

var braces = regexp.MustCompile(`\{([\d,-]+)\}`)

// Tree makes one from lines of a path and its text, or of a path, -> and the target of a link. In a path, {0-3,8}
// stands for each of those numbers, and cpu/ and node/ for their directories in sys. In a text, # is that number,
// \n a new line and ␀ a zero byte.
func Tree(t testing.TB, description string) kernel.Root {
	t.Helper()
	root := kernel.Root(t.TempDir())
	for line := range strings.Lines(description) {
		pattern, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		if strings.HasPrefix(pattern, "cpu/") || strings.HasPrefix(pattern, "node/") {
			pattern = "sys/devices/system/" + pattern
		}
		if pattern == "" {
			continue
		}
		numbers := idset.Set{0}
		if match := braces.FindStringSubmatch(pattern); match != nil {
			numbers, _ = idset.Parse(match[1])
		}
		for _, number := range numbers {
			path := root.Path(braces.ReplaceAllString(pattern, fmt.Sprint(number)))
			if err := create(path, text, number); err != nil {
				t.Fatal(err)
			}
		}
	}
	return root
}

func create(path, text string, number int) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if target, isLink := strings.CutPrefix(text, "-> "); isLink {
		return os.Symlink(target, path)
	}
	content := strings.NewReplacer("#", fmt.Sprint(number), `\n`, "\n", "␀", "\n\x00").Replace(text)
	return os.WriteFile(path, []byte(content+"\n"), 0o644)
}
