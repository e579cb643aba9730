// Package conffile reads the configuration files of servers and of the kernel as their own parsers do, and notes
// what those would refuse. It knows their syntax, and nothing of what a setting means.
package conffile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/textfile"
)

// Syntax is a kind of file.
type Syntax string

// The kinds of file.
const (
	Postgres Syntax = "postgresql.conf"
	MySQL    Syntax = "my.cnf"
	Yashan   Syntax = "yasdb.ini"
	Sysctl   Syntax = "sysctl.conf"
)

// The ids of findings about a file's text.
const (
	TopicSyntax  finding.Topic = "syntax"
	TopicPasted  finding.Topic = "pasted_text"
	TopicComment finding.Topic = "inline_comment"
	TopicInclude finding.Topic = "include"
)

// The limits on includes. PostgreSQL and MySQL stop at the same depth.
const (
	maxDepth = 10
	maxFiles = 200
	maxLines = 200_000
	// maxIncludes counts each file and directory that is named, whether or not it can be read.
	maxIncludes = 1000
)

// Place is a line of a file, or all of it if Line is 0.
type Place struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

func (p Place) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Entry is one setting.
type Entry struct {
	Place
	Group string // of a my.cnf, in lower case
	Key   string // as it is written
	Value string // without quotes and escapes
	// Bare is true if there is no value, as in skip-log-bin.
	Bare bool
	// Optional is true for a line of sysctl.conf whose failure is to be ignored.
	Optional bool
}

// Finding is something to say of a line. Its message never quotes a value that may be secret.
type Finding struct {
	Place
	Key string `json:"key"`
	finding.Finding
}

func (f Finding) String() string {
	return fmt.Sprintf("%s: %s: %s [%s]", f.Place, f.Severity, f.Message, f.ID)
}

// Findings collects findings.
type Findings []Finding

// Addf adds a finding about an entry.
func (f *Findings) Addf(at Entry, id finding.Topic, severity finding.Severity, format string, args ...any) {
	*f = append(*f, Finding{at.Place, at.Key, finding.Finding{ID: id, Severity: severity, Message: fmt.Sprintf(format, args...)}})
}

// Errors is those of the findings that are errors.
func (f *Findings) Errors() Findings {
	return slices.DeleteFunc(slices.Clone(*f), func(found Finding) bool { return found.Severity != finding.Error })
}

// File is a file with all that it includes.
type File struct {
	Syntax Syntax
	// Paths is the files that were read, and Entries their settings, both in the order that a server meets them.
	Paths    []string
	Entries  []Entry
	Findings Findings
	// Marked is the files that have a byte-order mark or are in UTF-16, which no server reads.
	Marked []string
	// Missing is the absolute paths that lines include, and that this machine does not have.
	Missing map[Place]string
}

// reader reads one File.
type reader struct {
	File
	open  []fs.FileInfo // the chain of includes
	lines int
	group string
	// includes counts the attempts, and exhausted is set once a limit has stopped them.
	includes  int
	exhausted bool
}

// ErrUnknownKind is that of a file whose syntax was neither given nor found.
var ErrUnknownKind = errors.New("neither its name nor its content tells what kind of file it is")

// Read reads a file in a syntax, or if that is empty in the one that its name and content suggest.
// It fails only if the file itself cannot be read.
func Read(path string, syntax Syntax) (*File, error) {
	if syntax == "" {
		return Detect(path, "")
	}
	lines, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, lines, syntax), nil
}

// Detect reads a file in the syntax that its place, content and name show. Where they leave doubt, it takes the likely one.
func Detect(path string, likely Syntax) (*File, error) {
	lines, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	syntax := detect(path, lines, likely)
	if syntax == "" {
		return nil, fmt.Errorf("%s: %w", path, ErrUnknownKind)
	}
	return Parse(path, lines, syntax), nil
}

// Parse reads lines as those of the file at path, beside which it looks for includes.
func Parse(path string, lines []textfile.Line, syntax Syntax) *File {
	r := &reader{File: File{Syntax: syntax, Missing: map[Place]string{}}}
	if info, err := os.Stat(path); err == nil {
		r.open = append(r.open, info)
	}
	r.parse(path, lines)
	// PostgreSQL reads what ALTER SYSTEM has written last of all.
	if auto := filepath.Join(filepath.Dir(path), "postgresql.auto.conf"); syntax == Postgres && filepath.Base(path) == string(Postgres) {
		if _, err := os.Lstat(auto); err == nil {
			r.include(Entry{Place: Place{File: path}}, auto, finding.Note)
		}
	}
	return &r.File
}

func (r *reader) parse(path string, lines []textfile.Line) {
	r.Paths, r.lines = append(r.Paths, path), r.lines+len(lines)
	parseLine := map[Syntax]func(Place, string){Postgres: r.postgres, MySQL: r.mysql, Yashan: r.yashan, Sysctl: r.sysctl}[r.Syntax]
	if len(lines) > 0 && lines[0].Marked {
		r.Marked = append(r.Marked, path)
	}
	outer := r.group
	r.group = ""
	for _, line := range lines {
		at, before := Place{path, line.Number}, len(r.Findings)
		text, damage := repair(line.Text, r.Syntax)
		if text = strings.TrimSpace(text); text != "" {
			parseLine(at, text)
		}
		if damage != "" {
			entry := Entry{Place: at}
			if n := len(r.Entries); n > 0 && r.Entries[n-1].Place == at {
				entry = r.Entries[n-1]
			} else if len(r.Findings) > before && r.Findings[before].ID == TopicSyntax {
				continue // a line of prose is reported once
			}
			r.Findings.Addf(entry, TopicPasted, finding.Error, "%s, as text pasted from a page does; type it again", damage)
		}
	}
	r.group = outer
}

func (r *reader) refuse(at Entry, format string, args ...any) {
	r.Findings.Addf(at, TopicSyntax, finding.Error, format, args...)
}

func (at Entry) target() string {
	if filepath.IsAbs(at.Value) {
		return at.Value
	}
	return filepath.Join(filepath.Dir(at.File), at.Value)
}

// mayInclude counts an attempt. The first one past a limit is an error, and the later ones are passed over.
func (r *reader) mayInclude(at Entry, path string) bool {
	r.includes++
	if !r.exhausted && (len(r.Paths) >= maxFiles || r.lines >= maxLines || r.includes > maxIncludes) {
		r.exhausted = true
		r.Findings.Addf(at, TopicInclude, finding.Error,
			"%s and all later includes were not read: dbdyno follows at most %d includes, to %d files and %d lines",
			path, maxIncludes, maxFiles, maxLines)
	}
	return !r.exhausted
}

// include reads another file in place of a line. missing is what it means if there is none.
func (r *reader) include(at Entry, path string, missing finding.Severity) {
	if !r.mayInclude(at, path) {
		return
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
	case !info.Mode().IsRegular():
		err = errors.New("it is not a regular file")
	case slices.ContainsFunc(r.open, func(other fs.FileInfo) bool { return os.SameFile(info, other) }):
		err = errors.New("it includes itself")
	case len(r.open) > maxDepth:
		err = fmt.Errorf("includes are nested more than %d deep", maxDepth)
	default:
		var lines []textfile.Line
		if lines, err = textfile.Read(path); err == nil {
			r.open = append(r.open, info)
			r.parse(path, lines)
			r.open = r.open[:len(r.open)-1]
		}
	}
	r.noteInclude(at, path, err, missing)
}

// includeDirectory reads the files with an extension, in the order of their names.
func (r *reader) includeDirectory(at Entry, extension string) {
	if !r.mayInclude(at, at.target()) {
		return
	}
	entries, err := os.ReadDir(at.target())
	r.noteInclude(at, at.target(), err, finding.Error)
	for _, entry := range entries {
		if name := entry.Name(); filepath.Ext(name) == extension && name[0] != '.' && !entry.IsDir() {
			r.include(at, filepath.Join(at.target(), name), finding.Error)
		}
	}
}

func (r *reader) noteInclude(at Entry, path string, err error, missing finding.Severity) {
	severity := finding.Error
	switch {
	case err == nil:
		return
	case errors.Is(err, fs.ErrNotExist):
		severity = missing
		if filepath.IsAbs(at.Value) {
			r.Missing[at.Place] = at.Value
		}
	case errors.Is(err, fs.ErrPermission): // the server may be allowed to
		severity = finding.Warning
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	r.Findings.Addf(at, TopicInclude, severity, "%s was not read: %v", path, err)
}
