package server

import (
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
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
	// NextPort is the second one that it takes, if it does. Open is true if it listens on all addresses, whatever Listen is.
	NextPort int  `json:"next_port,omitempty"`
	Open     bool `json:"listens_everywhere,omitempty"`
	// User and Database are those of the URL, and RunsAs is the system's user.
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
	// Unfinished says what another command is doing with the server, or what a killed one has left to the next.
	// AwaitsRestore is true if the data in use is still an experiment's.
	Unfinished    string `json:"unfinished,omitempty"`
	AwaitsRestore bool   `json:"awaits_restore"`
	// Problems is what could not be read.
	Problems []string `json:"problems,omitempty"`
}

// Status looks at the server without connecting to it.
func (s *Server) Status() *Status {
	target, passwordErr := s.Target()
	status := &Status{Directory: s.Directory, Program: s.Program, State: s.State(), PID: s.PID(), URL: target.String(), Listen: s.Listen, Port: s.Port,
		User: target.User, Database: Database, RunsAs: s.Account.Name, PasswordFile: s.File(PasswordFile), SettingsFile: s.SettingsFile(), LogFile: s.Messages(),
		DataDirectory: s.DataDirectory(), Tablespaces: map[string]string{}, Placement: s.Placement.Redacted(), Checks: s.Verify()}
	if status.Running = status.State == Running; s.Layout.Log != "" {
		status.LogDirectory = s.Layout.Log.Data()
	}
	if status.Open = s.flavor.traits().everywhere; s.flavor.traits().nextPort {
		status.NextPort = s.Port + 1
	}
	for name, home := range s.Layout.Tablespaces {
		status.Tablespaces[name] = home.Data()
	}
	s.describeUnfinished(status)
	var snapshotErr error
	status.Snapshots, snapshotErr = s.Snapshots()
	for _, err := range []error{passwordErr, snapshotErr, s.checkHomes()} {
		if err != nil {
			status.Problems = append(status.Problems, err.Error())
		}
	}
	return status
}

// Redacted is the placement with stars for the values of variables that may be secret.
func (p *Placement) Redacted() Placement {
	redacted := *p
	redacted.Environment = slices.Clone(p.Environment)
	for i, assignment := range p.Environment {
		name, value, _ := strings.Cut(assignment, "=")
		redacted.Environment[i] = name + "=" + db.RedactEnvironment(name, value)
	}
	return redacted
}

// Redacted is the settings with stars for values that may be secret.
func (settings Settings) Redacted() Settings {
	redacted := slices.Clone(settings)
	for i, setting := range settings {
		redacted[i].Value = db.RedactSetting(setting.Key, setting.Value)
	}
	return redacted
}
