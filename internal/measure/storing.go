package measure

import (
	"fmt"
	"log/slog"
	"os"

	"github.com/dbdyno/dbdyno/internal/analysis/verdict"
	"github.com/dbdyno/dbdyno/internal/measure/runner"
)

// saveEvery is how many intervals may pass before result.json is brought up to date.
const saveEvery = 5

// StoreError says that a result could not be stored in its directory.
type StoreError struct {
	Cause error
	// FallbackDirectory is the directory that has the whole result instead, or empty if there is none.
	FallbackDirectory string
}

func (e *StoreError) Error() string {
	message := fmt.Sprintf("store the result: %v", e.Cause)
	if e.FallbackDirectory != "" {
		message += fmt.Sprintf("\nAll of it is in %s instead; move that to a place that lasts", e.FallbackDirectory)
	}
	return message
}

func (e *StoreError) Unwrap() error { return e.Cause }

// save brings the result up to date and stores it.
func (m *measurement) save() error {
	r := m.result
	m.takeSamples()
	m.summary.Fill(r)
	if m.Command != nil {
		r.Command = m.Command(r)
	}
	r.Client.PeakRSS = runner.PeakRSS(m.HelperPID)
	r.Verdict = verdict.Judge(r)
	return m.directory.Save(r)
}

// warnIfNotStored tells the observer of the first failure to store during a run, while there is time to mend its cause.
func (m *measurement) warnIfNotStored(err error) {
	if err == nil || m.warnedOfStoring {
		return
	}
	if observer, ok := m.observer.(StoreObserver); ok {
		m.warnedOfStoring = true
		observer.NotStored(err)
	}
}

// saveFinally stores the result in its directory, or else in the first other place that has room.
// The last of those places is memory, for a machine with one disk.
func (m *measurement) saveFinally() error {
	slog.Debug("storing the result", "directory", m.directory.Path)
	saveErr := m.save()
	if saveErr == nil {
		return nil
	}
	for _, parent := range []string{os.TempDir(), "/var/tmp", "/dev/shm"} {
		if copied, err := m.directory.SaveCopy(m.result, parent); err == nil {
			return &StoreError{Cause: saveErr, FallbackDirectory: copied}
		}
	}
	cause := fmt.Errorf("%w; no temporary directory has room for it either, so keep what was printed", saveErr)
	return &StoreError{Cause: cause}
}
