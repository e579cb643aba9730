package tomlfile

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

type variant struct{ Name string }

type plan struct {
	Repeat  int
	Values  []string
	Variant []variant
}

func read(t *testing.T, text string) (*plan, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "plan.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Read[plan](path)
}

// refusal is a text, and a part of the error that it must give.
type refusal struct{ text, want string }

func expectRefusals(t *testing.T, refusals []refusal) {
	t.Helper()
	const maxErrorLength = 10_000
	for _, r := range refusals {
		_, err := read(t, r.text)
		if err == nil || !strings.Contains(err.Error(), r.want) || len(err.Error()) > maxErrorLength {
			t.Errorf("%.50q: got %.200v, want %s", r.text, err, r.want)
		}
	}
}

func TestEncodings(t *testing.T) {
	const text = "repeat = 3\r\n[[variant]]\r\nname = 'größer'"
	const foreignComments = "# \xd7\xa2\xca\xcd\n" + text + " # gr\xf6\xdfer"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	want := &plan{Repeat: 3, Variant: []variant{{Name: "größer"}}}

	for _, saved := range []string{text, "\ufeff" + text, utf16, foreignComments} {
		got, err := read(t, saved)
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: %+v, %v", saved, got, err)
		}
	}
}

func TestBytesThatAreNotTextAreNamed(t *testing.T) {
	expectRefusals(t, []refusal{
		{"\nvalues = ['gr\xf6\xdfer']", "plan.toml:2: values: it holds bytes that are not UTF-8"},
		{"[[variant]]\nname = '\xd7\xa2\xca\xcd'", "plan.toml:2: variant.name: it holds bytes that are not UTF-8"},
		{"'r\xe9peat' = 3", "plan.toml:1: a key cannot be read: it holds bytes that are not UTF-8"},
		{"repeat =\xa03", "plan.toml:1: it holds bytes that are not UTF-8"},
		{"a\x00=\x001\x00", "UTF-16 without a byte-order mark"},
	})
}

func TestErrors(t *testing.T) {
	expectRefusals(t, []refusal{
		{"repaet = 3\n[[variant]]\nnome = 'a'", "plan.toml:3: variant.nome: there is no such key"},
		{"\nrepeat = '3'", "plan.toml:2: repeat: a TOML string does not fit here; give a whole number"},
		{" \n", "plan.toml is empty"},
		{"values = 'a'", "plan.toml:1: values: a TOML string does not fit here; give a list"},
		{"values = [1]", "plan.toml:1: values: a TOML integer does not fit here; give a text in quotes"},
		{"variant = [1]", "plan.toml:1: variant: a TOML integer does not fit here"},
		{"[repeat]", "plan.toml:1: repeat: a TOML table does not fit here; give a whole number"},
		{"repeat = 1\nrepeat = 2", "plan.toml:2: repeat: key repeat is already defined"},
		{"\n\nrepeat = 4GB", "plan.toml:3: "},
	})
}

func TestPastedCharactersAreNamed(t *testing.T) {
	expectRefusals(t, []refusal{
		{"\n\u00a0repeat = 3", ":2: there is a no-break space (U+00A0)"},
		{"repeat\u00a0= 3", ":1: there is a no-break space"},
		{"repeat = 3\u200b", ":1: there is a zero-width space"},
		{"values = [“a”]", ":1: there is a curly quote"},
		{"values = ['a'，'b']", ":1: there is a full-width ,"},
		{"\nvalues = ['a\u00a0b']", ":2: the quotes hold a no-break space"},
	})

	got, err := read(t, `values = ["a\u00a0b"]`)
	if err != nil || got.Values[0] != "a\u00a0b" {
		t.Errorf("an escape gives %+v, %v", got, err)
	}
}

func TestLimits(t *testing.T) {
	manyUnknownKeys := strings.Repeat("[[variant]]\nnome = 1\n", 9000) + "variant = [{x=1}]"
	expectRefusals(t, []refusal{
		{strings.Repeat("a.", 200_000) + "b = 1", "at most 16 parts"},
		{"[" + strings.Repeat("a", 200_000) + "]", "at most 200 characters"},
		{"values = " + strings.Repeat("[", 5000) + strings.Repeat("]", 5000), "at most 16 deep"},
		{strings.Repeat("[[variant]]\n", 30_000), "at most 20000 keys"},
		{manyUnknownKeys, "variant.nome: there is no such key; the nearest is name"},
	})
}
