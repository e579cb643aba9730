// Package journal changes a machine's knobs so that they can be put back. Each old value is on the disk before the
// first write that could change it, so a revert needs nothing else, however the command that wrote it ended.
package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/dbdyno/dbdyno/internal/base/durable"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/host/knob"
)

// Format is the version of a journal.
const Format = 1

// Directory is where a machine's journal is. It outlasts a reboot, so that one can be noticed.
const Directory = "/var/lib/dbdyno"

// Entry is one knob.
type Entry struct {
	Key      knob.Key `json:"key"`
	Original string   `json:"original"`
	// Applied is what it read as when the last apply had ended. It counts only if Settled is true: otherwise an
	// apply or a revert was under way, and the value may be its doing.
	Applied string `json:"applied"`
	Settled bool   `json:"settled"`
	// Possible is the values that such a command can have left. If it is empty, that is any value.
	Possible []string `json:"possible,omitempty"`
	// Planned is false for a knob that was only kept because another can change it.
	Planned bool `json:"planned"`
}

// record is the file.
type record struct {
	Format int `json:"format"`
	// Boot and Network say what the values belong to: many sysctls are those of one network namespace.
	Boot    string    `json:"boot_id"`
	Network string    `json:"network_namespace"`
	Began   time.Time `json:"began"`
	Entries []Entry   `json:"entries"`
}

// Journal is that of one machine.
type Journal struct {
	Directory string
	Root      kernel.Root
	// Step, if it is set, is told of each write to the journal or to a knob, just before it and just after.
	Step func(key knob.Key, done bool)
}

// Live is the journal of this machine.
func Live() *Journal { return &Journal{Directory: Directory, Root: kernel.Live} }

// Path is that of the file.
func (j *Journal) Path() string { return filepath.Join(j.Directory, "host-journal.json") }

func (j *Journal) step(key knob.Key, write func() error) error {
	if j.Step != nil {
		j.Step(key, false)
		defer j.Step(key, true)
	}
	return write()
}

func (j *Journal) fresh() *record {
	network, _ := os.Readlink(j.Root.Path("proc/self/ns/net"))
	return &record{Format: Format, Boot: j.Root.BootID(), Network: network, Began: time.Now().UTC()}
}

// load returns an empty record if there is none, or if the machine has restarted since: then stale is the old one.
func (j *Journal) load() (r, stale *record, err error) {
	fresh := j.fresh()
	r, err = durable.ReadJSON[record](j.Path(), "a dbdyno journal", Format)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fresh, nil, nil
	case err != nil:
		return nil, nil, err
	case r.Boot != fresh.Boot:
		return fresh, r, nil
	case r.Network != fresh.Network:
		return nil, nil, fmt.Errorf("%s was written in the network namespace %s, and this is %s; run dbdyno in that one", j.Path(), r.Network, fresh.Network)
	}
	for i, entry := range r.Entries {
		k, err := knob.Open(j.Root, entry.Key)
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w; use the dbdyno that wrote it", j.Path(), err)
		}
		// What someone has since made of a knob that dbdyno never changed is the value to keep.
		if entry.Settled && !entry.Planned && entry.Applied == entry.Original {
			if now, err := k.Read(); err == nil {
				r.Entries[i].Original, r.Entries[i].Applied = now, now
			}
		}
	}
	return r, nil, nil
}

// save removes the file of a record that has no entry.
func (j *Journal) save(r *record) error {
	err := j.step("", func() error {
		if len(r.Entries) > 0 {
			return durable.WriteJSON(j.Path(), r, 0o644)
		}
		if err := os.Remove(j.Path()); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return durable.Sync(j.Directory)
	})
	if err != nil {
		return fmt.Errorf("write the journal: %w", err)
	}
	return nil
}

func (j *Journal) lock() (release func(), err error) {
	if _, err := os.Stat(j.Directory); err != nil {
		if err := errors.Join(os.MkdirAll(j.Directory, 0o755), os.Chmod(j.Directory, 0o755), durable.Sync(filepath.Dir(j.Directory))); err != nil {
			return nil, fmt.Errorf("make the journal's directory: %w", err)
		}
	}
	return durable.Lock(j.Directory)
}

// knob is for a key that has been opened before.
func (j *Journal) knob(key knob.Key) *knob.Knob {
	k, _ := knob.Open(j.Root, key)
	return k
}

func (r *record) find(key knob.Key) *Entry {
	if i := slices.IndexFunc(r.Entries, func(entry Entry) bool { return entry.Key == key }); i >= 0 {
		return &r.Entries[i]
	}
	return nil
}

// State is what is known of a knob, or what became of it.
type State string

// The states.
const (
	Applied  State = "applied"
	Drifted  State = "drifted"    // someone else has changed it since
	Pending  State = "unfinished" // a command was killed, or is still at work
	Restored State = "restored"
	Gone     State = "gone" // the machine no longer has it
	Failed   State = "failed"
)

// Item is one knob of a report.
type Item struct {
	Key      knob.Key `json:"key"`
	Original string   `json:"original"`
	Applied  string   `json:"applied"`
	Now      string   `json:"now"`
	State    State    `json:"state"`
	Error    string   `json:"error,omitempty"`
}

// Report is the knobs that dbdyno has changed.
type Report struct {
	Journal string `json:"journal"`
	// Since is null if nothing is applied.
	Since *time.Time `json:"since"`
	// Rebooted is true if the machine has restarted since the last apply, which has undone that.
	Rebooted bool   `json:"rebooted"`
	Knobs    []Item `json:"knobs"`
}

// Count is the number of knobs in some states.
func (r *Report) Count(states ...State) (count int) {
	for _, item := range r.Knobs {
		if slices.Contains(states, item.State) {
			count++
		}
	}
	return count
}

// Status compares the journal with the machine. It needs no root, and takes no lock.
func (j *Journal) Status() (*Report, error) {
	r, stale, err := j.load()
	if err != nil {
		return nil, err
	}
	if !j.hasTrial() {
		return j.report(r, stale), nil
	}
	trial, err := j.ofTrials().Status()
	if err != nil {
		return nil, err
	}
	return j.report(r, stale).with(trial), nil
}

func (j *Journal) report(r, stale *record) *Report {
	report := &Report{Journal: j.Path(), Rebooted: stale != nil, Knobs: []Item{}}
	if len(r.Entries) > 0 {
		report.Since = &r.Began
	}
	for _, entry := range r.Entries {
		// Of the knobs that were only kept, those that never changed are of no interest.
		if item := j.look(entry); entry.Planned || (item.State != Gone && !j.knob(entry.Key).Has(item.Now, entry.Original)) {
			report.Knobs = append(report.Knobs, item)
		}
	}
	return report
}

func (j *Journal) look(entry Entry) Item {
	k := j.knob(entry.Key)
	now, err := k.Read()
	item := Item{Key: entry.Key, Original: entry.Original, Applied: entry.Applied, Now: now, State: Applied}
	switch {
	case errors.Is(err, fs.ErrPermission):
		item.Error = "only root can read it"
	case err != nil:
		item.Now, item.State = "", Gone
	case !entry.Settled && entry.couldHaveLeft(k, now):
		item.State = Pending
	case !entry.Settled:
		item.Applied, item.State = entry.Possible[len(entry.Possible)-1], Drifted
	case !k.Has(now, entry.Applied):
		item.State = Drifted
	}
	return item
}
