package lint

import (
	"context"
	"regexp"
	"slices"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/validate"
	"github.com/dbdyno/dbdyno/internal/db"
)

// consultProgram lets the installed program judge the lines that lint's own rules pass, or may be wrong about.
func (s *subject) consultProgram(ctx context.Context) {
	if s.program == nil {
		if canJudge(s.Engine) {
			s.skipf("what the server's own program makes of it, since no %s was found; name its directory with --bin-dir", s.Catalog)
		}
		return
	}
	// A running server also has the settings of its plugins, which the program alone does not know.
	known, err := catalog.OfProgram(ctx, *s.program)
	if err != nil {
		s.skipf("what the server's own program makes of it, since %v", err)
		return
	}
	settings := s.settingsToJudge(known)
	lines := make([]validate.Line, len(settings))
	for i, t := range settings {
		lines[i] = validate.Line{Key: t.key, Kind: known.Settings[t.key.Name].Kind, Value: t.Value, Bare: t.Bare}
	}
	verdict, err := validate.Ask(ctx, *s.program, lines)
	if err != nil {
		s.skipf("all that the server's own program refuses, since %v", err)
	}
	if err == nil || len(verdict.Refusals) > 0 {
		s.judgedBy = s.program.String() + " (" + s.program.Path + ")"
	}
	s.applyVerdict(settings, verdict)
}

// settingsToJudge leaves out what lint has refused for certain, so that nothing is reported twice.
func (s *subject) settingsToJudge(known *catalog.Catalog) (settings []*setting) {
	refused := s.faults()
	withheld := map[string]bool{}
	for _, t := range s.settings {
		switch {
		case !known.Has(t.key.Name):
		case s.Engine == db.Postgres && s.winners[t.key.Name] != t: // it checks only the last
		case refused[fault{t.line(), TopicRefused}] && (!t.doubtful || s.winners[t.key.Name] != t):
			withheld[t.key.Name] = true
		default:
			settings = append(settings, t)
		}
	}
	return slices.DeleteFunc(settings, func(t *setting) bool {
		needed := validate.DependsOn(t.key.Name)
		return needed != "" && (withheld[needed] || (s.winners[needed] == nil && s.isFragment()))
	})
}

// applyVerdict gives the program the last word on the lines that it has judged.
func (s *subject) applyVerdict(settings []*setting, verdict validate.Verdict) {
	reported := map[line]int{}
	for i, found := range s.Findings {
		// MySQL clamps a number, and a name's start is only a warning there: neither says why it refuses the line.
		if isAboutLine(found) && found.ID != TopicMisspelt && (found.ID != TopicRange || s.Engine == db.Postgres) {
			reported[lineOf(found)] = i
		}
	}
	overruled := map[line]bool{}
	for i, t := range settings {
		reason, refused := verdict.Refusals[i]
		t.judged = refused || verdict.Taken[i]
		earlier, isReported := reported[t.line()]
		switch {
		case !refused:
			overruled[t.line()] = t.judged && t.doubtful
		case !isReported:
			s.reportRefusal(t, reason)
		case s.doubtAbout(t) == "" && !s.excused[t.line()] && s.Findings[earlier].Severity == finding.Warning:
			s.Findings[earlier].Severity = finding.Error
		}
	}
	kept := s.Findings[:0]
	for _, found := range s.Findings {
		if found.ID != TopicValue || !overruled[lineOf(found)] {
			kept = append(kept, found)
		}
	}
	s.Findings = kept
}

func (s *subject) reportRefusal(t *setting, reason string) {
	message := t.shown() + " is refused by " + s.program.String()
	if t.shownValue() == t.Value { // the program's words quote the value
		message += ": " + reason
	}
	severity := finding.Error
	if doubt := s.doubtAbout(t); doubt != "" {
		severity, message = finding.Warning, message+"; "+doubt
	}
	s.Findings.Addf(t.Entry, TopicRefused, severity, "%s", message)
}

var (
	// ofMachine matches PostgreSQL's settings that it checks against the locales and limits of the machine.
	ofMachine = regexp.MustCompile(`^(lc_\w+|max_stack_depth)$`)
	// ofVersion matches the free text whose words differ between products or versions.
	ofVersion = regexp.MustCompile(`^(log_connections|debug_io_direct|wal_consistency_checking|old_mode|` +
		`log_slow_\w+|note_verbosity|binlog_checksum|block_encryption_mode|\w+_type_conversions|\w+_skip_errors|` +
		`admin_tls_version|optimizer_trace\w*)$`)
)

// doubtAbout says why the file's real server may take a line that the installed program refuses. It is empty if none would.
func (s *subject) doubtAbout(t *setting) string {
	name := t.key.Name
	if s.Engine == db.Postgres && ofMachine.MatchString(name) && !s.options.Layered && !s.inUse() {
		return "that depends on the machine, so the server's may take it"
	}
	if s.ownProgram {
		return ""
	}
	if extra, found := s.extraOf(t); found {
		return "it needs " + extra.Needs
	}
	switch needed := validate.DependsOn(name); {
	case needed != "" && s.winners[needed] == nil:
		return "that depends on the build's default for " + needed
	case pluginName.MatchString(name):
		return "another build may have it"
	case s.asksOtherRelease():
		return "release " + s.asked.String() + " may take it"
	case len(s.candidates) > 0 && ofVersion.MatchString(name):
		return "another product or version may take it; say which with --engine and --engine-version"
	}
	return ""
}

// asksOtherRelease reports whether the user has named a release within the series, and the program is of another.
func (s *subject) asksOtherRelease() bool {
	namesRelease := s.asked.Patch > 0 || (s.Engine == db.Postgres && s.asked.Minor > 0)
	return namesRelease && s.asked != s.program.Version
}

// sayWhatIsFreeText adds the values that neither lint nor the program has checked to the checks that could not be made.
func (s *subject) sayWhatIsFreeText() {
	if s.Engine == catalog.Linux {
		return
	}
	for _, t := range s.settings {
		switch {
		case s.Settings[t.key.Name].Kind != catalog.Text || t.Bare || t.judged:
		case s.judgedBy == "":
			s.skipf("values that are free text, such as paths and time zones")
		default:
			s.skipf("values that name files, libraries, commands or other machines, which the program is not shown")
		}
	}
}
