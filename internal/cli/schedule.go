package cli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/base/idset"
	"github.com/dbdyno/dbdyno/internal/experiment"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/report"
	"github.com/dbdyno/dbdyno/internal/server"
)

// schedule is the trials that a sweep has still to run.
type schedule struct {
	Options record.Values  `json:"options"`
	Points  []plannedPoint `json:"points"`
	Trials  []plannedTrial `json:"trials"`
	// Seconds is the warm-ups and the windows. It leaves out those of trials that end at a count.
	Seconds float64 `json:"seconds"`
	// Disk is about the most that temporary servers take.
	Disk     bytesize.Size `json:"temporary_disk_bytes,omitempty"`
	Findings finding.List  `json:"findings,omitempty"`

	counted bool
}

// plannedPoint is a point, and what it comes to on the machine.
type plannedPoint struct {
	record.Point
	CPUs       idset.Set     `json:"cpus,omitempty"`
	ClientCPUs idset.Set     `json:"client_cpus,omitempty"`
	Policy     server.Policy `json:"numa_policy,omitempty"`
	Nodes      idset.Set     `json:"numa_nodes,omitempty"`
	// Settings is all that a server gets which dbdyno starts, and Host the knobs that are set.
	Settings record.Values `json:"settings,omitempty"`
	Host     record.Values `json:"host,omitempty"`

	followers record.Values // the settings that follow from the placement
}

type plannedTrial struct {
	Number  int     `json:"number"`
	Round   int     `json:"round"`
	Name    string  `json:"name"`
	Seconds float64 `json:"seconds"`
}

func planPoint(point record.Point, s *experiment.Setup, root kernel.Root) plannedPoint {
	placement, spec := s.Variation.Placement, server.Spec{}
	p := plannedPoint{Point: record.Point{Name: point.Name, Values: point.Values.Public()}, CPUs: placement.CPUs, ClientCPUs: s.Run.CPUs,
		Policy: placement.Policy, Nodes: placement.Nodes, Host: record.Values{}}
	for _, change := range s.Host {
		p.Host[string(change.Key)] = change.To
	}
	if s.Server != nil {
		spec = s.Server.Spec
	} else if s.Temporary != nil {
		spec.Program = s.Temporary.Program
	}
	values := func(settings server.Settings) record.Values {
		all := record.Values{}
		for _, setting := range settings {
			all[setting.Key] = record.PublicValue(record.SetPrefix+setting.Key, setting.Value)
		}
		return all
	}
	followed := s.Variation.Followed(root, spec, s.OwnSettings)
	p.Settings, p.followers = values(slices.Concat(s.OwnSettings(), followed)), values(followed[:len(followed)-len(s.Variation.Settings)])
	return p
}

func scheduleOf(r *record.Record, setups []*experiment.Setup, root kernel.Root) *schedule {
	s := &schedule{Options: r.Plan.Options.Public(), Trials: []plannedTrial{}, Disk: experiment.TemporaryDisk(setups), Findings: r.Notes}
	for i, point := range r.Points {
		s.Points = append(s.Points, planPoint(point, setups[i], root))
	}
	for _, trial := range r.Trials {
		if run := setups[trial.Point].Run; trial.Outcome == record.Pending {
			seconds := (run.Warmup + run.Duration).Seconds()
			s.Trials = append(s.Trials, plannedTrial{trial.Number, trial.Round, r.Points[trial.Point].Name, seconds})
			s.Seconds, s.counted = s.Seconds+seconds, s.counted || run.Duration == 0
		}
	}
	return s
}

// text is what the point's name does not say.
func (p plannedPoint) text() (text string) {
	const width = 100
	rest := record.Values{}
	for key, value := range p.Values {
		if !strings.Contains(p.Name, key+"=") && value != "" {
			rest[key] = value
		}
	}
	memory := ""
	if p.Policy != "" {
		memory = fmt.Sprintf("%s, nodes %s", p.Policy, p.Nodes)
	}
	for _, row := range [][2]string{{"has", rest.String()}, {"database", p.CPUs.String()}, {"client", p.ClientCPUs.String()}, {"memory", memory},
		{"settings", p.followers.String()}, {"host", p.Host.String()}} {
		if row[1] != "" {
			text += report.Paragraph(fmt.Sprintf("  %-10s", row[0]), report.Plain(row[1]), width)
		}
	}
	return text
}

func (s *schedule) text() string {
	span := func(seconds float64) string { return time.Duration(seconds * float64(time.Second)).String() }
	rows := [][]string{{"trial", "round", "time", "point"}}
	for _, trial := range s.Trials {
		rows = append(rows, []string{strconv.Itoa(trial.Number), strconv.Itoa(trial.Round), span(trial.Seconds), trial.Name})
	}
	text := report.Columns("", rows) + "\nAll points\n" + plannedPoint{Point: record.Point{Values: s.Options}}.text()
	for i := 0; i < len(s.Points); { // of those in a row that are alike, it names the first and the last
		first, name := s.Points[i], s.Points[i].Name
		for i++; i < len(s.Points) && s.Points[i].text() == first.text(); i++ {
			name = first.Name + " to " + s.Points[i].Name
		}
		if first.text() != "" {
			text += report.Plain(name) + "\n" + first.text()
		}
	}
	more := "any load, and each trial's restore and start"
	if s.counted {
		more = "the windows that end at a count, " + more
	}
	text += fmt.Sprintf("\n%s of %s take %s, plus %s.\n", report.Count(len(s.Trials), "trial"), report.Count(len(s.Points), "point"), span(s.Seconds), more)
	if s.Disk >= bytesize.GB {
		text += fmt.Sprintf("The temporary server and its snapshots take up to about %s in TMPDIR.\n", s.Disk)
	}
	return text
}
