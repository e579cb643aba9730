package server

import (
	"cmp"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/db"
)

// The patterns that the logs of all products share. LogTraits adds to them.
var (
	faultLine = regexp.MustCompile(`(?i)\[ERROR\]|\b(FATAL|PANIC|DETAIL|HINT):|error:|cannot|not found`)
	fatalLine = regexp.MustCompile(`\b(FATAL|PANIC):`)
	crashLine = regexp.MustCompile(`\bPANIC:|got (signal|exception) |Assertion failure|\[FATAL\]`)
	// endingLine is narrower than faultLine, since a whole run's log has many errors that are only a session's.
	endingLine = regexp.MustCompile(`(?i:no space left|disk (is )?full|out of memory)|\[ERROR\]`)
	// linePrefix matches the time, and the id of a process or a thread.
	linePrefix = regexp.MustCompile(`^\d{4}-\d\d-\d\d[ T] ?[\d:.]+Z?( [A-Z]+| [-+]\d+)? (\[\d+\]|\d+) +`)
)

// matches is false for a pattern that is nil.
func matches(pattern *regexp.Regexp, text string) bool {
	return pattern != nil && pattern.MatchString(text)
}

func (t LogTraits) isFault(line string) bool {
	if strings.Contains(line, db.IntendedRollback) {
		return false
	}
	return (faultLine.MatchString(line) || matches(t.Fault, line)) && !matches(t.Chatter, line)
}

// showsCrash is also true of a crash from which the server recovers by itself.
func (t LogTraits) showsCrash(log string) bool {
	return crashLine.MatchString(log) || matches(t.Crash, log)
}

func (t LogTraits) mayExplainEnd(line string) bool {
	return t.showsCrash(line) || endingLine.MatchString(line) || matches(t.Ending, line)
}

// MessagesFile returns the file that has the server's messages.
func (s *Server) MessagesFile() string { return s.File(cmp.Or(s.traits().Log.File, LogFile)) }

// LogMark is how long each of the server's logs was at some time. The zero LogMark is their beginning.
type LogMark map[string]int64

// MarkLogs returns the present end of the server's logs.
func (s *Server) MarkLogs() LogMark {
	mark := LogMark{}
	for _, path := range []string{s.File(LogFile), s.MessagesFile()} {
		if info, err := os.Stat(path); err == nil {
			mark[path] = info.Size()
		}
	}
	return mark
}

// logSince returns what the server has logged since a mark. What cannot be read is left out.
func (s *Server) logSince(mark LogMark) string {
	end := s.MarkLogs()
	output := s.File(LogFile)
	text := readLog(output, mark[output], end[output])

	if own := s.MessagesFile(); own != output {
		_ = s.Account.Do(func() error {
			text += readLog(own, mark[own], end[own])
			return nil
		})
	}
	return text
}

// readLog returns a part of a log, or the last megabyte of that part.
func readLog(path string, start, end int64) string {
	const most = 1 << 20
	log, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = log.Close() }()

	if start > end { // the server has begun a new file
		start = 0
	}
	content, _ := io.ReadAll(io.NewSectionReader(log, max(start, end-most), most))
	return string(content)
}

// CauseSince quotes what the server has logged of a failure since a mark, in words that follow a message.
func (s *Server) CauseSince(mark LogMark) string { return s.causeIn(s.logSince(mark)) }

// causeIn quotes the lines of a log that say why something failed, in words that follow a message.
func (s *Server) causeIn(log string) string {
	lines := s.traits().Log.linesToQuote(s.hideSecrets(log))
	if len(lines) == 0 {
		return "; it logged nothing, so it may have been killed, as for lack of memory"
	}
	text := "; it logged:\n" + strings.Join(lines, "\n")
	if s.Ready { // otherwise the log is about to be removed
		text += "\nThe whole log is " + s.MessagesFile()
	}
	return text
}

// linesToQuote returns the first few faults in a log, or without any its last few lines.
func (t LogTraits) linesToQuote(log string) []string {
	const (
		mostLines = 8
		longest   = 500
	)
	var all, faults []string
	for line := range strings.Lines(log) {
		line = linePrefix.ReplaceAllString(strings.TrimSpace(line), "")
		if line == "" || matches(t.Aftermath, line) {
			continue
		}
		line = db.Redact(line[:min(len(line), longest)])
		all = append(all, line)
		if t.isFault(line) && !slices.Contains(faults, line) {
			faults = append(faults, line)
		}
	}
	if len(faults) == 0 {
		return all[max(len(all)-mostLines, 0):]
	}

	// Some servers warn of much at every start, which must not crowd out what ended them.
	if fatal := slices.IndexFunc(faults, fatalLine.MatchString); fatal >= mostLines {
		faults = faults[fatal-mostLines/2:]
	}
	return faults[:min(len(faults), mostLines)]
}

// hideSecrets takes the values of settings and variables that may be secret out of a log.
func (s *Server) hideSecrets(log string) string {
	for _, entry := range s.entries() {
		log = replaceWord(log, entry.Value, db.RedactSetting(entry.Key, entry.Value))
	}
	for _, assignment := range s.Placement.Environment {
		name, value, _ := strings.Cut(assignment, "=")
		log = replaceWord(log, value, db.RedactEnvironment(name, value))
	}
	return log
}

// replaceWord replaces a value wherever it stands as a whole word.
func replaceWord(text, value, replacement string) string {
	if replacement == value || !strings.Contains(text, value) {
		return text
	}
	word := regexp.MustCompile(`(^|\W)` + regexp.QuoteMeta(strings.ToValidUTF8(value, "")) + `(\W|$)`)
	return word.ReplaceAllString(text, "${1}"+strings.ReplaceAll(replacement, "$", "$$")+"${2}")
}
