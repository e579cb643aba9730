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
		numbers, _ := idset.Parse(append(braces.FindStringSubmatch(pattern), "", "0")[1])
		for _, n := range numbers {
			path := root.Path(braces.ReplaceAllString(pattern, fmt.Sprint(n)))
			err := os.MkdirAll(filepath.Dir(path), 0o755)
			if target, isLink := strings.CutPrefix(text, "-> "); err == nil && isLink {
				err = os.Symlink(target, path)
			} else if err == nil && pattern != "" {
				err = os.WriteFile(path, []byte(strings.NewReplacer("#", fmt.Sprint(n), `\n`, "\n", "␀", "\n\x00").Replace(text)+"\n"), 0o644)
			}
			if err != nil {
				t.Fatal(err)
			}
		}
	}
	return root
}
