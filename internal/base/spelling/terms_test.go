package spelling

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"testing"
)

// keys spells every term as the key of a file.
type keys struct{}

func (keys) Flag(flag Flag) string          { return flag.Name + "=" + flag.Value }
func (keys) Command(command Command) string { return command.Verb }

func TestTermsAreSpeltAgainThroughAnyWrapping(t *testing.T) {
	size := Flag{Name: "size", Value: "4"}
	load := Command{Verb: "load", Workload: "w"}
	inner := Errorf("pass %v for the file %q: %w", size, "--size 4", fs.ErrNotExist)
	err := fmt.Errorf("open: %w", errors.Join(inner, Errorf("run `%v`; 100%% of %w", load, inner)))

	const first = `pass --size 4 for the file "--size 4": file does not exist`
	if want := "open: " + first + "\nrun `dbdyno load w`; 100% of " + first; err.Error() != want {
		t.Errorf("the message is %q", err)
	}
	const again = `pass size=4 for the file "--size 4": file does not exist`
	if got := Message(err, keys{}); got != "open: "+again+"\nrun `load`; 100% of "+again {
		t.Errorf("in another vocabulary it is %q", got)
	}
	if !errors.Is(err, fs.ErrNotExist) || !slices.Equal(Terms(err), []Term{size, load, size}) {
		t.Errorf("its terms are %v", Terms(err))
	}
}
