// Package lint finds the mistakes in configuration files: those that a server would refuse, and those that it
// would take without a word.
package lint

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/conffile"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
)

// The ids of findings, beside those of conffile and result.TopicDurability.
const (
	TopicDuplicate     finding.Topic = "duplicate"
	TopicContradiction finding.Topic = "contradiction"
	TopicUnknown       finding.Topic = "unknown_key"
	TopicRemoved       finding.Topic = "removed_key"
	TopicMisspelt      finding.Topic = "misspelt_key"
	TopicValue         finding.Topic = "invalid_value"
	TopicRange         finding.Topic = "out_of_range"
	TopicRefused       finding.Topic = "refused"
	TopicNoEffect      finding.Topic = "no_effect"
	TopicMemory        finding.Topic = "memory"
	TopicHugePages     finding.Topic = "huge_pages"
	TopicDisk          finding.Topic = "disk"
	TopicCPUs          finding.Topic = "cpus"
	TopicPlanner       finding.Topic = "planner"
	TopicDiagnosis     finding.Topic = "diagnosis"
	TopicSecurity      finding.Topic = "security"
	TopicRisk          finding.Topic = "risk"
	TopicEffective     finding.Topic = "not_effective"
)

// Options says what the files are for. All of it may be left out.
type Options struct {
	Engine  db.Scheme
	Version installed.Version
	// MogDB is true if the product is that one, which adds settings to openGauss's.
	MogDB bool
	// Program or Server is asked for the names and ranges, in place of any other that is installed. With both, the
	// program is the server's own.
	Program *installed.Program
	Server  *Server
	Machine Machine
	// AsStored is true if a server is to read the files themselves, and not what dbdyno makes of them.
	AsStored bool
	// Layered is true if the settings go on top of others, for a server that will run on this machine.
	Layered bool
}

// Subject is what a file was taken for.
type Subject struct {
	File    string          `json:"file"`
	Kind    conffile.Syntax `json:"kind"`
	Engine  string          `json:"engine"`
	Catalog string          `json:"catalog"` // where the names and ranges are from
	// JudgedBy is the server's program, if that has judged the file too.
	JudgedBy string `json:"judged_by,omitempty"`
}

// Report is all that there is to say of some files.
type Report struct {
	Files    []Subject         `json:"files"`
	Findings conffile.Findings `json:"findings"`
	// Unchecked is the checks that could not be made, and why.
	Unchecked []string     `json:"not_checked"`
	Settings  []Comparison `json:"settings,omitempty"`
}

// subject is one file with its includes, being checked.
type subject struct {
	*conffile.File // a copy of source, to which findings are added
	*catalog.Catalog
	source  *conffile.File
	options *Options
	machine *Machine

	// asked is the version that the flags or the file's place give. certain is true if the catalog is of that series.
	asked   installed.Version
	certain bool
	// named is true if the catalog is from the server or the program that the user has named, so that the build is known too.
	named bool
	// candidates is the products that the file may be for, if its version is only a guess.
	candidates []db.Scheme
	// derived is true for a product that adds settings of its own to the catalog's, as MogDB does.
	derived bool
	// trial is true if the findings serve only to compare guesses.
	trial bool

	// program is the one that may judge the file. ownProgram is true if it is the very one that will read it.
	program    *installed.Program
	ownProgram bool
	judgedBy   string

	// settings is the lines that the server reads, in order, and winners the one that stands for each name.
	settings []*setting
	winners  map[string]*setting
	// excused is the lines whose errors another guess would not have.
	excused     map[line]bool
	pluginWords map[string]bool
	perconaKeys *bool
	unchecked   []string
	// hugeNeed is what the server wants in huge pages.
	hugeNeed memoryUse
}

func newSubject(source *conffile.File, options *Options) *subject {
	file := *source
	file.Findings = slices.Clone(source.Findings)
	return &subject{File: &file, source: source, options: options, machine: &options.Machine,
		winners: map[string]*setting{}, excused: map[line]bool{}}
}

// again is the same file, not yet read, for another guess.
func (s *subject) again() *subject {
	other := newSubject(s.source, s.options)
	other.candidates, other.derived = s.candidates, s.derived
	return other
}

// setting is an entry as the server understands it.
type setting struct {
	conffile.Entry
	key   catalog.Key
	kind  catalog.Kind // empty if the catalog has no such setting
	value catalog.Value
	valid bool // so that value counts
	// ofKernel is true for a sysctl.
	ofKernel bool
	// doubtful is true if lint has refused a word of the value, which some build may have all the same.
	doubtful bool
	// judged is true once the server's program has taken or refused it.
	judged bool
}

// Check checks each file by itself, except that a sysctl.conf among them stands for the kernel's settings.
func Check(ctx context.Context, files []*conffile.File, options Options) (*Report, error) {
	var subjects []*subject
	for _, file := range files {
		s := newSubject(file, &options)
		if err := s.identify(ctx); err != nil {
			return nil, err
		}
		s.read()
		if s.Engine == catalog.Linux {
			options.Machine.sysctls = append(options.Machine.sysctls, s)
		}
		subjects = append(subjects, s)
	}
	report := &Report{Findings: conffile.Findings{}, Unchecked: []string{}}
	for i, s := range subjects {
		if s.Engine == catalog.Linux {
			continue
		}
		s.judge(subjects)
		s = s.reconsider(ctx)
		s.sayWhatWasGuessed()
		s.consultProgram(ctx)
		s.sayWhatIsFreeText()
		if options.Server != nil && options.Server.Engine == s.Engine {
			report.Settings = append(report.Settings, s.compare(options.Server)...)
		}
		subjects[i] = s
	}
	for _, s := range subjects {
		if s.Engine == catalog.Linux { // once the servers have said what they need of it
			s.judge(subjects)
		}
		if options.AsStored {
			s.checkStorage()
		}
		report.add(s)
	}
	return report, ctx.Err()
}

// judge finds what is wrong with the settings together.
func (s *subject) judge(all []*subject) {
	map[db.Scheme]func(){db.Postgres: s.postgres, db.OpenGauss: s.openGauss, db.MySQL: s.mysql, db.MariaDB: s.mysql, db.YashanDB: s.yashan,
		catalog.Linux: func() { s.sysctl(all) }}[s.Engine]()
}

func (r *Report) add(s *subject) {
	r.Files = append(r.Files, Subject{s.Paths[0], s.Syntax, s.String(), s.Source, s.judgedBy})
	order := map[string]int{}
	for i, path := range slices.Backward(s.Paths) {
		order[path] = i
	}
	slices.SortStableFunc(s.Findings, func(a, b conffile.Finding) int {
		return cmp.Or(order[a.File]-order[b.File], a.Line-b.Line)
	})
	seen := map[conffile.Finding]bool{} // a file may be included twice
	for _, found := range s.Findings {
		if !seen[found] {
			seen[found] = true
			r.Findings = append(r.Findings, found)
		}
	}
	for _, reason := range s.unchecked {
		r.Unchecked = append(r.Unchecked, s.Paths[0]+": "+reason)
	}
}

// Refused reports whether a finding is an error for which a server would not start, or would not read a line as it was meant.
func Refused(engine db.Scheme, f conffile.Finding) bool {
	refused := []finding.Topic{conffile.TopicSyntax, conffile.TopicPasted, conffile.TopicInclude,
		TopicUnknown, TopicRemoved, TopicMisspelt, TopicValue, TopicRefused}
	return f.Severity == finding.Error && (slices.Contains(refused, f.ID) || (f.ID == TopicRange && !catalog.IsMySQL(engine)))
}

func (s *subject) skipf(format string, args ...any) {
	if reason := fmt.Sprintf(format, args...); !slices.Contains(s.unchecked, reason) {
		s.unchecked = append(s.unchecked, reason)
	}
}

// value is the one that a setting ends up with: the file's, or else its default.
func (s *subject) value(name string) catalog.Value {
	if winner := s.winners[name]; winner != nil && winner.valid {
		return winner.value
	}
	usual, _ := s.Parse(s.Settings[name], s.Settings[name].Default) // zero if it is not known
	return usual
}

func (s *subject) is(name string, texts ...string) bool {
	return slices.Contains(texts, s.value(name).Text)
}
func (s *subject) number(name string) float64 { return s.value(name).Number }
func (s *subject) sets(name string) bool      { return s.winners[name] != nil && s.winners[name].valid }

// shown is a line as a message quotes it.
func (t *setting) shown() string {
	if t.Bare {
		return t.Key
	}
	value := []rune(t.shownValue())
	if len(value) > 80 {
		value = append(value[:80], '…')
	}
	return t.Key + " = " + cmp.Or(string(value), "''")
}

// shownValue is stars for a value that may be secret. One that should be a number, a switch or a choice is quoted even
// if it is malformed, and so is a kernel's.
func (t *setting) shownValue() string {
	typed := t.kind != "" && t.kind != catalog.Text
	if (typed || t.ofKernel) && !db.LooksSecret(t.key.Name, t.Value) {
		return t.Value
	}
	return db.RedactSetting(t.key.Name, t.Value)
}

// sayf adds a finding on the line that sets a name, if one does. The message follows that line's text.
func (s *subject) sayf(name string, id finding.Topic, severity finding.Severity, format string, args ...any) {
	if s.sets(name) {
		s.Findings.Addf(s.winners[name].Entry, id, severity, "%s %s", s.winners[name].shown(), fmt.Sprintf(format, args...))
	}
}

// rule is something to say of a setting that the file gives a certain value.
type rule struct {
	name, value string
	id          finding.Topic
	severity    finding.Severity
	message     string
}

func (s *subject) apply(rules ...rule) {
	for _, r := range rules {
		if value := s.value(r.name); r.value == value.Text || (value.Text == "" && r.value == catalog.FormatNumber(value.Number)) {
			s.sayf(r.name, r.id, r.severity, "%s", r.message)
		}
	}
}
