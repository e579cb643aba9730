package conffile

import (
	"io/fs"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/textfile"
)

const notASetting = "this is not a setting: write name = value, or begin a comment with #"

// parser reads one File.
type parser struct {
	File
	// group is the group of a my.cnf that the parser is in.
	group string

	// includeChain holds the files that are being read, the outermost first.
	includeChain []fs.FileInfo
	lineCount    int
	// includeCount counts the attempts, and limitReached is set once a limit has stopped them.
	includeCount int
	limitReached bool
}

func (p *parser) parseFile(path string, lines []textfile.Line) {
	p.Paths = append(p.Paths, path)
	p.lineCount += len(lines)
	if len(lines) > 0 && lines[0].Marked {
		p.Marked = append(p.Marked, path)
	}

	outerGroup := p.group
	p.group = ""
	for _, line := range lines {
		p.parseLine(finding.Place{File: path, Line: line.Number}, line.Text)
	}
	p.group = outerGroup
}

// parseLine reads a line as it was meant, and reports any pasted character in it.
func (p *parser) parseLine(at finding.Place, text string) {
	earlierFindings := len(p.Findings)
	text, damage := repairPastedText(text, p.Syntax)
	p.parseStatement(at, strings.TrimSpace(text))
	if damage == "" {
		return
	}

	entry, isSetting := p.entryAt(at)
	wasRefused := len(p.Findings) > earlierFindings && p.Findings[earlierFindings].ID == TopicSyntax
	if !isSetting && wasRefused {
		return // a line of prose is reported once
	}
	p.report(entry, TopicPasted, finding.Error, "%s, as text pasted from a page does; type it again", damage)
}

func (p *parser) parseStatement(at finding.Place, text string) {
	if text == "" || text[0] == '#' || (text[0] == ';' && p.Syntax != Postgres) {
		return
	}
	if err := textfile.CheckEncoding(p.withoutComment(text)); err != nil {
		p.parseUndecodable(at, text, err)
		return
	}
	p.parseSetting(at, text)
}

// parseUndecodable reports a line whose key or value is not UTF-8. The setting is kept if it can be read, with its
// bytes as they are, since a client's password in a my.cnf may be in any encoding.
func (p *parser) parseUndecodable(at finding.Place, text string, cause error) {
	earlierFindings := len(p.Findings)
	p.parseSetting(at, text)
	p.Findings = p.Findings[:earlierFindings] // the encoding explains them

	entry, isSetting := p.entryAt(at)
	if isSetting {
		p.refuse(entry, "the value of %s cannot be read: %v", entry.Key, cause)
	} else {
		p.refuse(entry, "this line cannot be read: %v", cause)
	}
}

func (p *parser) parseSetting(at finding.Place, text string) {
	switch p.Syntax {
	case Postgres:
		p.parsePostgres(at, text)
	case MySQL:
		p.parseMySQL(at, text)
	case Yashan:
		p.parseYashan(at, text)
	case Sysctl:
		p.parseSysctl(at, text)
	}
}

// withoutComment returns the part of a line that the parser reads.
func (p *parser) withoutComment(text string) string {
	if p.Syntax == Sysctl {
		key, value, _ := strings.Cut(text, "=")
		value, _ = cutSysctlComment(value)
		return key + "=" + value
	}
	if group := mysqlGroup.FindString(text); p.Syntax == MySQL && group != "" {
		return group
	}
	return cutComment(text)
}

// entryAt returns the setting that the line just parsed holds, or else an entry that has only the place.
func (p *parser) entryAt(at finding.Place) (entry Entry, isSetting bool) {
	if n := len(p.Entries); n > 0 && p.Entries[n-1].Place == at {
		return p.Entries[n-1], true
	}
	return Entry{Place: at}, false
}

func (p *parser) report(entry Entry, id finding.Topic, severity finding.Severity, format string, args ...any) {
	p.Findings = append(p.Findings, entry.Findingf(id, severity, format, args...))
}

// refuse reports an error of syntax.
func (p *parser) refuse(entry Entry, format string, args ...any) {
	p.report(entry, TopicSyntax, finding.Error, format, args...)
}

// cutComment cuts a line at the first # that is not between quotes.
func cutComment(text string) string {
	var quote byte
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch {
		case quote != 0 && c == '\\':
			i++
		case quote == 0 && c == '#':
			return text[:i]
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case c == quote:
			quote = 0
		}
	}
	return text
}
