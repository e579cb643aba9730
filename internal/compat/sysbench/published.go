package sysbench

import (
	"crypto/sha256"
	_ "embed" // for the digests of the published scripts
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/textfile"
	oltp "github.com/dbdyno/dbdyno/internal/workload/sysbench"
	"github.com/dbdyno/dbdyno/internal/workload/tpcc"
)

//go:embed published.txt
var published string

// notCode matches a first line that names an interpreter, comments and blanks.
var notCode = regexp.MustCompile(`\A#!.*|--.*|\s`)

// editedFile returns a script, or a file beside it that it loads, whose code is that of no published version.
// It returns "" if there is none, as when the script is only a name.
func editedFile(script string, isLegacy bool) string {
	if !isFile(script) {
		return ""
	}
	var loaded []string
	name := scriptOf(script)
	switch {
	case name == string(oltp.BulkInsert):
	case name == tpcc.Name:
		loaded = []string{"tpcc_common.lua", "tpcc_run.lua"}
	case isLegacy:
		loaded = []string{"common.lua"}
	default:
		loaded = []string{"oltp_common.lua"}
	}
	paths := []string{script}
	for _, name := range loaded {
		paths = append(paths, filepath.Join(filepath.Dir(script), name))
	}
	for _, path := range paths {
		if isFile(path) && !isPublished(path) {
			return path
		}
	}
	return ""
}

// isPublished is also true of a file without any code, which can have changed nothing.
func isPublished(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(file, textfile.MaxSize))
	if err != nil {
		return false
	}
	code := notCode.ReplaceAll(text, nil)
	sum := sha256.Sum256(code)
	for line := range strings.Lines(published) {
		words := strings.Fields(line)
		if words[0] == scriptOf(path) && slices.Contains(words, hex.EncodeToString(sum[:4])) {
			return true
		}
	}
	return len(code) == 0
}
