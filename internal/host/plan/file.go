package plan

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/dbdyno/dbdyno/internal/base/textfile"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/host/knob"
)

// UnmarshalJSON also takes a bare number for a value, as someone who edits a plan may write it, and insists on a new value.
func (c *Change) UnmarshalJSON(text []byte) error {
	var loose struct {
		Key      knob.Key
		From, To json.RawMessage
		Why      string
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&loose); err != nil {
		return err
	}
	if len(loose.To) == 0 || string(loose.To) == "null" {
		return fmt.Errorf(`the change of %q has no "to"`, loose.Key)
	}
	value := func(raw json.RawMessage) (text string) {
		if json.Unmarshal(raw, &text) != nil {
			return string(raw)
		}
		return text
	}
	*c = Change{loose.Key, value(loose.From), value(loose.To), loose.Why}
	return nil
}

// Read reads a saved plan, however an editor saved it, and makes sure that it names only known knobs.
func Read(path string) (*Plan, error) {
	lines, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(textfile.Trim(line.Text) + "\n")
	}
	p, err := Parse(text.String())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return p, nil
}

// Parse is Read for a text.
func Parse(text string) (*Plan, error) {
	var p Plan
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&p)
	if _, rest := decoder.Token(); err == nil && !errors.Is(rest, io.EOF) {
		err = errors.New("there is text after the plan")
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		if name := textfile.DescribeAt(text, int(syntax.Offset)-1); name != "" {
			err = errors.New("there is " + name)
		}
		err = fmt.Errorf("line %d: %w", 1+strings.Count(text[:min(int(syntax.Offset), len(text))], "\n"), err)
	}
	switch {
	case p.Format > Format:
		return nil, fmt.Errorf("the plan has format %d, and this dbdyno reads up to %d; use a newer one", p.Format, Format)
	case err != nil:
		return nil, fmt.Errorf("this is not a plan as `dbdyno host plan --json` writes it: %w", err)
	case p.Changes == nil:
		return nil, errors.New(`this is not a plan: it has no "changes"`)
	}
	p.Format = Format
	var errs []error
	seen := map[knob.Key]bool{}
	for _, change := range slices.Concat(p.Changes, p.Unchanged) {
		k, err := knob.Open(kernel.Live, change.Key)
		if err == nil {
			err = k.Accepts(change.To)
		}
		errs = append(errs, err)
	}
	for _, change := range p.Changes {
		if seen[change.Key] {
			errs = append(errs, fmt.Errorf("%s is changed twice", change.Key))
		}
		seen[change.Key] = true
	}
	p.Unchanged = slices.DeleteFunc(p.Unchanged, func(c Change) bool { return seen[c.Key] })
	return &p, errors.Join(errs...)
}

// Against returns the plan with the values that a machine has now in place of those that it was made from.
// It fails for a value that the machine cannot have.
func (p *Plan) Against(root kernel.Root) (*Plan, error) {
	now := *p
	now.Changes = slices.Clone(p.Changes)
	mounts := slices.ContainsFunc(p.Changes, func(c Change) bool { return c.Key == knob.Mount.Key("resctrl") })
	var errs []error
	for i, change := range p.Changes {
		k, err := knob.Open(root, change.Key)
		if err != nil {
			return nil, err
		}
		if from, err := k.Read(); err == nil {
			now.Changes[i].From = from
		} else if !errors.Is(err, fs.ErrPermission) && (!mounts || change.Key.Kind() != knob.CacheMask) {
			errs = append(errs, fmt.Errorf("this machine has no %s; plan again, or take it out of the plan", change.Key))
		}
		errs = append(errs, k.Check(change.To))
	}
	return &now, errors.Join(errs...)
}
