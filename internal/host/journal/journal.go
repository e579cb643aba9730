// Package journal changes a machine's knobs so that they can be put back. Each old value is on the disk before the
// first write that could change it, so a revert needs nothing else, however the command that wrote it ended.
package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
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

// Directory is where a machine's journal is. It outlasts a reboot, so that the next command can notice the reboot.
const Directory = "/var/lib/dbdyno"

// Entry is what the journal holds of one knob.
type Entry struct {
	Key      knob.Key `json:"key"`
	Original string   `json:"original"`
	// Applied is the knob's value at the end of the last apply. It counts only if Settled is true: otherwise an
	// apply or a revert was under way, and may have changed the knob since.
	Applied string `json:"applied"`
	Settled bool   `json:"settled"`
	// Possible lists the values that the unfinished command can have left. An empty list allows any value.
	Possible []string `json:"possible,omitempty"`
	// Planned is false for a knob that is in the journal only because another knob can change it.
	Planned bool `json:"planned"`
}

// record is the content of the journal's file.
type record struct {
	Format int `json:"format"`
	// Boot and Network say what the values belong to: many sysctls exist once in each network namespace.
	Boot    string    `json:"boot_id"`
	Network string    `json:"network_namespace"`
	Began   time.Time `json:"began"`
	Entries []Entry   `json:"entries"`
}

// find returns the entry of a knob, or nil.
func (r *record) find(key knob.Key) *Entry {
	i := slices.IndexFunc(r.Entries, func(entry Entry) bool { return entry.Key == key })
	if i < 0 {
		return nil
	}
	return &r.Entries[i]
}

// Journal is the journal of one machine.
type Journal struct {
	Directory string
	Root      kernel.Root
	// Step, if it is set, is called just before and just after each write. The key is empty for the journal itself.
	Step func(key knob.Key, done bool)
}

// Live returns the journal of this machine.
func Live() *Journal { return &Journal{Directory: Directory, Root: kernel.Live} }

// Path returns the path of the journal's file.
func (j *Journal) Path() string { return filepath.Join(j.Directory, "host-journal.json") }

// step runs one write between the two calls of Step.
func (j *Journal) step(key knob.Key, write func() error) error {
	if j.Step != nil {
		j.Step(key, false)
		defer j.Step(key, true)
	}
	return write()
}

// knob returns the knob of a key that has been opened before, and so is known to be valid.
func (j *Journal) knob(key knob.Key) *knob.Knob {
	k, _ := knob.Open(j.Root, key)
	return k
}

// setKnob writes a knob as one step.
func (j *Journal) setKnob(k *knob.Knob, value string) error {
	return j.step(k.Key, func() error { return k.Set(value) })
}

func (j *Journal) emptyRecord() *record {
	network, _ := os.Readlink(j.Root.Path("proc/self/ns/net"))
	return &record{Format: Format, Boot: j.Root.BootID(), Network: network, Began: time.Now().UTC()}
}

// load reads the journal. It returns an empty record if there is no file, or if the machine has restarted since the
// file was written.
func (j *Journal) load() (r *record, rebooted bool, err error) {
	empty := j.emptyRecord()
	r, err = durable.ReadJSON[record](j.Path(), "a dbdyno journal", Format)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return empty, false, nil
	case err != nil:
		return nil, false, err
	case r.Boot != empty.Boot:
		return empty, true, nil
	case r.Network != empty.Network:
		return nil, false, fmt.Errorf("%s was written in the network namespace %s, and this is %s; "+
			"run dbdyno in that one", j.Path(), r.Network, empty.Network)
	}

	for i := range r.Entries {
		entry := &r.Entries[i]
		k, err := knob.Open(j.Root, entry.Key)
		if err != nil {
			return nil, false, fmt.Errorf("%s: %w; use the dbdyno that wrote it", j.Path(), err)
		}
		entry.refreshIfUntouched(k)
	}
	return r, false, nil
}

// refreshIfUntouched takes the current value as the original of a knob that dbdyno never changed. Whatever someone
// else has set it to since is the value to keep.
func (e *Entry) refreshIfUntouched(k *knob.Knob) {
	untouched := e.Settled && !e.Planned && e.Applied == e.Original
	if !untouched {
		return
	}
	if current, err := k.Read(); err == nil {
		e.Original = current
		e.Applied = current
	}
}

// save writes a record to the disk. It removes the file if the record has no entry.
func (j *Journal) save(r *record) error {
	slog.Debug("save the host's journal", "path", j.Path(), "entries", len(r.Entries))
	err := j.step("", func() error {
		if len(r.Entries) == 0 {
			return j.removeFile()
		}
		return durable.WriteJSON(j.Path(), r, 0o644)
	})
	if err != nil {
		return fmt.Errorf("write the journal: %w", err)
	}
	return nil
}

func (j *Journal) removeFile() error {
	if err := os.Remove(j.Path()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return durable.Sync(j.Directory)
}

// lock keeps other commands from changing the machine until release is called.
func (j *Journal) lock() (release func(), err error) {
	if _, err := os.Stat(j.Directory); err != nil {
		if err := j.makeDirectory(); err != nil {
			return nil, fmt.Errorf("make the journal's directory: %w", err)
		}
	}
	return durable.Lock(j.Directory)
}

// makeDirectory makes the journal's directory readable by every user, whatever the umask, since Status needs no root.
func (j *Journal) makeDirectory() error {
	if err := os.MkdirAll(j.Directory, 0o755); err != nil {
		return err
	}
	if err := os.Chmod(j.Directory, 0o755); err != nil {
		return err
	}
	return durable.Sync(filepath.Dir(j.Directory))
}
