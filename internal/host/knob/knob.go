// Package knob is every setting of a machine that dbdyno can change, and how each is read and written. A knob is
// named by a key, never by a path, so no plan or journal can reach any other file.
package knob

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dbdyno/dbdyno/internal/host/kernel"
)

// Key names a knob: a sysctl by its own name, and any other by its kind and its arguments, as in scheduler:nvme0n1.
type Key string

// Kind is a kind of knob.
type Kind string

// The kinds.
const (
	Service     Kind = "service"
	Online      Kind = "online"
	Mount       Kind = "mount"
	Transparent Kind = "transparent_hugepage"
	Sysctl      Kind = "sysctl"
	HugePages   Kind = "nr_hugepages"
	Scheduler   Kind = "scheduler"
	Requests    Kind = "nr_requests"
	Queues      Kind = "queues"
	Offload     Kind = "offload"
	IRQ         Kind = "irq"
	Interrupts  Kind = "irq_affinity"
	Governor    Kind = "governor"
	Energy      Kind = "energy_preference"
	Frequency   Kind = "frequency"
	Uncore      Kind = "uncore_frequency"
	CacheMask   Kind = "cache_mask"
	Feature     Kind = "sched_feature"
	Cpuset      Kind = "cpuset"
	Affinity    Kind = "affinity"
)

// Key returns the key of the knob with these arguments.
func (k Kind) Key(args ...string) Key {
	return Key(strings.Join(append([]string{string(k)}, args...), ":"))
}

// Kind returns the kind of the knob.
func (k Key) Kind() Kind {
	if kind, _, ok := strings.Cut(string(k), ":"); ok {
		return Kind(kind)
	}
	return Sysctl
}

// definition describes a kind.
type definition struct {
	kind Kind
	// args matches what follows the kind in a key, with a group for each argument. values matches the values.
	args, values *regexp.Regexp
	open         func(root kernel.Root, args []string) access
	// isSideEffect is true for a kind that is only ever put back, after another knob has changed it.
	isSideEffect bool
}

func define(kind Kind, args, values string, open func(kernel.Root, []string) access) definition {
	return definition{
		kind:   kind,
		args:   regexp.MustCompile(`^` + args + `$`),
		values: regexp.MustCompile(`^(?:` + values + `)$`),
		open:   open,
	}
}

func sideEffect(d definition) definition {
	d.isSideEffect = true
	return d
}

// Parts of patterns.
const (
	name   = `(\w[\w.!@-]*)` // so neither .. nor a path
	number = `0|[1-9]\d{0,18}`
	list   = `\d[\d,-]*`
	word   = `[\w+-]+`
)

// definitions is in the order of writing, for applying and reverting alike: each kind comes after those that can
// change it.
var definitions = []definition{
	define(Service, `irqbalance`, `running|stopped`, irqbalance),
	define(Online, `(cpu\d+)`, `0|1`, online),
	define(Mount, `(hugetlbfs|tmpfs|resctrl)`, `mounted|none`, mount),
	define(Transparent, `(enabled|defrag)`, word, transparent),
	define(Sysctl, `(.+)`, `[\w ,-]*`, sysctl),
	define(HugePages, `(node\d+):(\d+kB)`, number, hugePages),
	define(Scheduler, name, word, scheduler),
	sideEffect(define(Requests, name, number, file("sys/block/%s/queue/nr_requests"))),
	define(Queues, name, `[1-9]\d{0,3}`, queues),
	define(Offload, name+`:(`+strings.Join(kernel.Offloads(), "|")+`)`, `on|off`, offload),
	sideEffect(define(IRQ, `(\d+)`, list, file("proc/irq/%s/smp_affinity_list"))),
	define(Interrupts, name, list+`([ /]`+list+`)*`, interrupts),
	define(Governor, `(policy\d+)`, word, governor),
	sideEffect(define(Energy, `(policy\d+)`, word, energy)),
	define(Frequency, `(policy\d+)`, `\d+-\d+`, frequency),
	define(Uncore, `(package_\d+_die_\d+|uncore\d+)`, `\d+-\d+`, uncore),
	define(CacheMask, `(L3|L3CODE|L3DATA):(\d+)`, `0x[1-9a-f][0-9a-f]{0,15}`, cacheMask),
	define(Feature, `(STEAL)`, `on|off`, feature),
	sideEffect(define(Cpuset, `(/.+)`, `[\d,-]*`, cpuset)),
	define(Affinity, `(\d{1,9}):(\d{1,19})`, list+`( \d+=`+list+`)*`, affinity),
}

// rank returns the place of a key's kind among the definitions, or -1.
func rank(key Key) int {
	return slices.IndexFunc(definitions, func(d definition) bool { return d.kind == key.Kind() })
}

// access is how one knob is reached. Only read and write are needed.
type access struct {
	read  func() (string, error)
	write func(value string) error
	// same compares a value that was read with one that is wanted, where equal texts are too much to ask.
	same func(read, wanted string) bool
	// check refuses a value that would harm the machine, or that it cannot have.
	check func(value string) error
	// affects lists the knobs that a write can change too.
	affects func() []Key
	// holds is the knob that has to stay as it is for this one to keep its value.
	holds Key
	// delay is how long a value may take to show.
	delay time.Duration
}

// Knob is one knob of one machine.
type Knob struct {
	Key        Key
	definition *definition
	access
}

// Open finds a knob by its key, without looking at the machine.
func Open(root kernel.Root, key Key) (*Knob, error) {
	place := rank(key)
	if place < 0 {
		return nil, unknownKnob(key)
	}
	d := &definitions[place]
	args, prefixed := strings.CutPrefix(string(key), string(d.kind)+":")
	if d.kind == Sysctl && (prefixed || !slices.Contains(sysctls, args)) {
		return nil, unknownKnob(key)
	}
	match := d.args.FindStringSubmatch(args)
	if match == nil {
		return nil, unknownKnob(key)
	}
	return &Knob{Key: key, definition: d, access: d.open(root, match[1:])}, nil
}

func unknownKnob(key Key) error { return fmt.Errorf("%q is not a knob that dbdyno knows", key) }

// Read returns the knob's value. The error is an fs.ErrNotExist if the machine lacks the knob.
func (k *Knob) Read() (string, error) { return k.read() }

// Has reports whether a value that was read is the one that is wanted.
func (k *Knob) Has(read, wanted string) bool {
	return read == wanted || (k.same != nil && k.same(read, wanted))
}

// Affects lists the other knobs that setting this one can change.
func (k *Knob) Affects() []Key {
	if k.affects == nil {
		return nil
	}
	return k.affects()
}

// Holds names the knob that has to stay as it is for this one to keep its value, if there is one.
func (k *Knob) Holds() Key { return k.holds }

// Accepts fails for what no plan may ask of the knob on any machine.
func (k *Knob) Accepts(value string) error {
	if k.definition.isSideEffect {
		return fmt.Errorf("%s is not a knob that a plan can set", k.Key)
	}
	if !k.definition.values.MatchString(value) {
		return fmt.Errorf("%q is not a value of %s", value, k.Key)
	}
	return nil
}

// Check is Accepts, and also fails for what this machine cannot have.
func (k *Knob) Check(value string) error {
	if err := k.Accepts(value); err != nil || k.check == nil {
		return err
	}
	if err := k.check(value); err != nil {
		return fmt.Errorf("%s = %s: %w", k.Key, value, err)
	}
	return nil
}

// Set writes a value and reads it back.
func (k *Knob) Set(value string) error {
	slog.Debug("set a knob", "key", k.Key, "value", value)
	if err := k.write(value); err != nil {
		if failure, ok := errors.AsType[*fs.PathError](err); ok {
			err = failure.Err
		}
		return fmt.Errorf("set %s to %s: %w", k.Key, value, err)
	}
	deadline := time.Now().Add(k.delay)
	for {
		read, err := k.read()
		switch {
		case err != nil:
			return fmt.Errorf("read %s back: %w", k.Key, err)
		case k.Has(read, value):
			return nil
		case !time.Now().Before(deadline):
			return fmt.Errorf("%s was set to %s, but reads back as %s", k.Key, value, read)
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// Compare orders keys for writing.
func Compare(a, b Key) int { return cmp.Compare(rank(a), rank(b)) }

// GoesBackLast is true for a knob that has to keep its value until the others are back: a mount holds other
// knobs, and irqbalance would move the interrupts.
func (k Key) GoesBackLast() bool { return k.Kind() == Mount || k.Kind() == Service }

// plain is a file that reads as it is written.
func plain(root kernel.Root, path string) access {
	return access{
		read:  func() (string, error) { return root.Read(path) },
		write: func(value string) error { return root.Write(path, value) },
	}
}

// file is a kind of plain file, with its one argument in its path.
func file(format string) func(kernel.Root, []string) access {
	return func(root kernel.Root, args []string) access { return plain(root, fmt.Sprintf(format, args[0])) }
}

// choice is a file that lists its choices, with the chosen one in brackets.
func choice(root kernel.Root, path string, affects ...Key) access {
	a := plain(root, path)
	a.read = func() (string, error) {
		text, err := root.Read(path)
		chosen, _ := kernel.Chosen(text)
		return chosen, err
	}
	a.check = func(value string) error {
		if _, choices := kernel.Chosen(root.Text(path)); len(choices) > 1 && !slices.Contains(choices, value) {
			return errors.New("the choices are " + strings.Join(choices, ", "))
		}
		return nil
	}
	a.affects = func() []Key { return affects }
	return a
}

func onOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}
