// Package outfile keeps dbdyno from replacing a file that it did not write.
package outfile

import (
	"io/fs"
	"os"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/base/usage"
)

// largest is the size in bytes above which a file is not read to see whose it is.
const largest = 256 << 20

// Check returns a usage error if writing to path would destroy something of the user's. isOwn tells from a file's
// content whether dbdyno wrote it. A symbolic link is judged by its target. An empty file, a pipe and a terminal
// hold nothing to lose.
func Check(path string, isOwn func(content []byte) bool) error {
	info, _ := os.Stat(path)
	switch {
	case info == nil: // nothing is there, or else the write will fail and say why
		return nil
	case info.IsDir() || info.Mode()&(fs.ModeCharDevice|fs.ModeNamedPipe) != 0:
		return nil
	case info.Mode().IsRegular() && info.Size() == 0:
		return nil
	case info.Mode().IsRegular() && info.Size() <= largest:
		content, err := os.ReadFile(path)
		if err == nil && isOwn(content) {
			return nil
		}
	}
	return usage.Errorf("%s exists, and is not dbdyno's own earlier output; move it, write elsewhere, or pass %v",
		path, spelling.Flag{Name: "overwrite"})
}
