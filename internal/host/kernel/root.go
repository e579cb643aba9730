// Package kernel reads and writes the kernel's files below a root, which is / or a snapshot of another machine.
package kernel

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/idset"
)

// Root is the directory that holds sys and proc.
type Root string

// Live is this machine.
const Live Root = "/"

// Path returns where a file is.
func (r Root) Path(name string) string { return filepath.Join(string(r), name) }

// Read returns a file's text without blanks around it. Linux 5.15 also ends some lists with a zero byte.
func (r Root) Read(name string) (string, error) {
	text, err := os.ReadFile(r.Path(name))
	return strings.Trim(string(text), " \t\r\n\x00"), err
}

// Text is Read for a file that may be missing.
func (r Root) Text(name string) string {
	text, _ := r.Read(name)
	return text
}

// Int returns the number that a file holds, or the given one if it holds none.
func (r Root) Int(name string, otherwise int) int {
	if n, err := strconv.Atoi(r.Text(name)); err == nil {
		return n
	}
	return otherwise
}

// Set returns the list that a file holds, if it does.
func (r Root) Set(name string) idset.Set {
	set, _ := idset.Parse(r.Text(name))
	return set
}

// Exists reports whether there is such a file, directory or link.
func (r Root) Exists(name string) bool {
	_, err := os.Lstat(r.Path(name))
	return err == nil
}

// List returns the names in a directory that begin with a prefix, in order.
func (r Root) List(directory, prefix string) (names []string) {
	entries, _ := os.ReadDir(r.Path(directory))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// Numbered returns the numbers of a directory's entries such as cpu0 and cpu12, in order.
func (r Root) Numbered(directory, prefix string) (numbers []int) {
	for _, name := range r.List(directory, prefix) {
		if n, err := strconv.Atoi(name[len(prefix):]); err == nil && n >= 0 {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers
}

// Fields reads a file of lines such as "MemTotal: 12 kB". Of two with one name, the first stands.
func (r Root) Fields(name string) map[string]string {
	fields := map[string]string{}
	for _, line := range slices.Backward(strings.Split(r.Text(name), "\n")) {
		if key, value, ok := strings.Cut(line, ":"); ok {
			fields[strings.TrimSpace(key)] = strings.TrimSpace(value)
		}
	}
	return fields
}

// SysctlPath returns the file of a sysctl, below the root. No name leads out of proc/sys.
func SysctlPath(name string) string {
	return filepath.Join("proc/sys", filepath.Clean("/"+strings.NewReplacer(".", "/", "/", ".").Replace(name)))
}

// Write gives a file that exists its value in a single write, as the kernel wants it.
func (r Root) Write(name, value string) error {
	slog.Debug("write to the kernel", "file", r.Path(name), "value", value)
	file, err := os.OpenFile(r.Path(name), os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(value + "\n")
	return errors.Join(err, file.Close())
}

// Chosen splits a text such as "always [madvise] never" into the word in brackets, or the only one, and all of them.
func Chosen(text string) (chosen string, choices []string) {
	for word := range strings.FieldsSeq(text) {
		choice := strings.Trim(word, "[]")
		choices = append(choices, choice)
		if word[0] == '[' || word == text {
			chosen = choice
		}
	}
	return chosen, choices
}
