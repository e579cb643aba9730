package server

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/textlayout"
	"github.com/dbdyno/dbdyno/internal/base/wording"
	"github.com/dbdyno/dbdyno/internal/config/installed"
)

// Status is all that there is to show of a server. It holds no secret.
type Status struct {
	Directory string `json:"directory"`
	installed.Program
	State   State  `json:"state"`
	Running bool   `json:"running"`
	PID     int    `json:"pid,omitempty"`
	URL     string `json:"url"`
	Listen  string `json:"listen"`
	Port    int    `json:"port"`
	// NextPort is the second port that the server takes, if it takes one.
	NextPort int `json:"next_port,omitempty"`
	// Open is true if the server listens on all addresses, whatever Listen is.
	Open bool `json:"listens_everywhere,omitempty"`
	// User and Database are the URL's, and RunsAs is the system's user.
	User          string            `json:"user"`
	Database      string            `json:"database"`
	RunsAs        string            `json:"runs_as"`
	PasswordFile  string            `json:"password_file"`
	SettingsFile  string            `json:"settings_file"`
	LogFile       string            `json:"log_file"`
	DataDirectory string            `json:"data_directory"`
	LogDirectory  string            `json:"log_directory,omitempty"`
	Tablespaces   map[string]string `json:"tablespaces"`
	Placement     Placement         `json:"placement"`
	Checks        Checks            `json:"checks"`
	Snapshots     []Snapshot        `json:"snapshots"`
	// Unfinished says what another command is doing with the server, or what a killed command has left to the next.
	Unfinished string `json:"unfinished,omitempty"`
	// AwaitsRestore is true if the data in use is still an experiment's.
	AwaitsRestore bool `json:"awaits_restore"`
	// Problems says what could not be read.
	Problems []string `json:"problems,omitempty"`
}

// Status looks at the server without connecting to it.
func (s *Server) Status() *Status {
	target, passwordErr := s.Target()
	snapshots, snapshotErr := s.Snapshots()
	state := s.State()
	network := s.traits().Network
	status := &Status{
		Directory:     s.Directory,
		Program:       s.Program,
		State:         state,
		Running:       state == Running,
		PID:           s.PID(),
		URL:           target.String(),
		Listen:        s.Listen,
		Port:          s.Port,
		Open:          network.ListensEverywhere,
		User:          target.User,
		Database:      Database,
		RunsAs:        s.Account.Name,
		PasswordFile:  s.File(PasswordFile),
		SettingsFile:  s.SettingsFile(),
		LogFile:       s.MessagesFile(),
		DataDirectory: s.DataDirectory(),
		Tablespaces:   map[string]string{},
		Placement:     s.Placement.Redacted(),
		Checks:        s.Verify(),
		Snapshots:     snapshots,
	}
	if network.TakesNextPort {
		status.NextPort = s.Port + 1
	}
	if s.Layout.Log != "" {
		status.LogDirectory = s.Layout.Log.Data()
	}
	for name, home := range s.Layout.Tablespaces {
		status.Tablespaces[name] = home.Data()
	}
	status.Unfinished, status.AwaitsRestore = s.describeUnfinished()

	for _, err := range []error{passwordErr, snapshotErr, s.checkHomes()} {
		if err != nil {
			status.Problems = append(status.Problems, err.Error())
		}
	}
	return status
}

// describeUnfinished says what a command is doing with the server, or what a killed command has left to the next.
func (s *Server) describeUnfinished() (description string, awaitsRestore bool) {
	if s.CheckFree() != nil {
		return "a sweep or a tuning has the server, and lets no other client in", false
	}
	if lease, _ := s.abandonedLease(); lease != nil && s.hasSnapshot(lease.Snapshot) {
		if why := s.changeSinceKill(*lease); why != "" {
			return s.describeChoice(why), true
		}
		return "the data awaits a restore, since a sweep or a tuning was killed; it has not changed since, " +
			"so the next command that uses the server restores it", true
	}
	if s.hasFile(returnFile) {
		return "the data awaits a restore that was cut short; the next command that uses the server finishes it", true
	}

	undo, _ := s.abandonedUndo()
	switch {
	case undo == nil:
		return "", false
	case undo.WasRunning:
		return "a command restarted the server and did not finish; " +
			"the next one that uses it has it run as before", false
	default:
		return "a command started the server and did not finish; " +
			"the next one that uses it tidies up, and stops it again", false
	}
}

// Text returns the status for a terminal.
func (s *Status) Text() string {
	text := fmt.Sprintf("%s in %s %s\n", s.Program, s.Directory, s.describeState())
	text += textlayout.Columns("  ", s.rows())
	if s.Unfinished != "" {
		text += "Note: " + strings.ReplaceAll(s.Unfinished, "\n", "\n  ") + "\n"
	}
	if len(s.Checks) > 0 {
		text += "From /proc:\n" + textlayout.Columns("  ", s.Checks.rows())
	}
	return wording.Plain(text)
}

func (s *Status) describeState() string {
	switch s.State {
	case Running:
		return fmt.Sprintf("is running as %s, process %d", s.RunsAs, s.PID)
	case Stopped:
		return "is stopped"
	case Crashed:
		return "is stopped, and not cleanly: it will recover when it starts"
	case Foreign:
		return "is in use by a process that dbdyno did not start"
	default:
		return "is " + string(s.State)
	}
}

func (s *Status) rows() [][]string {
	var rows [][]string
	add := func(label, value string) { rows = append(rows, []string{label, value}) }

	add("URL", s.URL)
	add("Password in", s.PasswordFile)
	add("Settings in", s.SettingsFile)
	add("Messages in", s.LogFile)
	if s.Open {
		add("Listens on", "all addresses, and its second port takes no password: "+
			"keep other hosts from that with a firewall")
	} else if s.Listen != Loopback {
		add("Listens on", s.Listen)
	}
	if s.NextPort != 0 {
		add("Second port", strconv.Itoa(s.NextPort))
	}
	if s.LogDirectory != "" {
		add("Log in", s.LogDirectory)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Tablespaces)) {
		add("Tablespace "+name, s.Tablespaces[name])
	}
	for _, snapshot := range s.Snapshots {
		taken := snapshot.Taken.Local().Format(time.DateTime)
		add("Snapshot "+snapshot.Name, fmt.Sprintf("%s, taken %s", snapshot.Total().Size, taken))
	}
	for _, problem := range s.Problems {
		add("Problem", problem)
	}
	return rows
}

func (c Checks) rows() [][]string {
	var rows [][]string
	for _, check := range c {
		found := check.Found
		if check.Fails() {
			found += ", but should be " + check.Asked
		}
		rows = append(rows, []string{check.What, found})
	}
	return rows
}
