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
	path := filepath.Join(t.TempDir(), "plan.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Read[plan](path)
}

func TestEncodings(t *testing.T) {
	const text = "repeat = 3\r\n[[variant]]\r\nname = 'größer'"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	for _, saved := range []string{text, "\ufeff" + text, wide} {
		if got, err := read(t, saved); err != nil || !reflect.DeepEqual(got, &plan{Repeat: 3, Variant: []variant{{"größer"}}}) {
			t.Errorf("%q: %+v, %v", saved, got, err)
		}
	}
}

func TestErrors(t *testing.T) {
	for text, want := range map[string]string{
		"repaet = 3\n[[variant]]\nnome = 'a'": "plan.toml:3: variant.nome: there is no such key",
		"\nrepeat = '3'":                      "plan.toml:2: repeat: a TOML string does not fit here; give a whole number",
		" \n":                                 "plan.toml is empty",
		"values = 'a'":                        "plan.toml:1: values: a TOML string does not fit here; give a list",
		"values = [1]":                        "plan.toml:1: values: a TOML integer does not fit here; give a text in quotes",
		"variant = [1]":                       "plan.toml:1: variant: a TOML integer does not fit here",
		"[repeat]":                            "plan.toml:1: repeat: a TOML table does not fit here; give a whole number",
		"repeat = 1\nrepeat = 2":              "plan.toml:2: repeat: key repeat is already defined",
		"\n\nrepeat = 4GB":                    "plan.toml:3: ",
	} {
		if _, err := read(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestPastedCharactersAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"\n\u00a0repeat = 3":      ":2: there is a no-break space (U+00A0)",
		"repeat\u00a0= 3":         ":1: there is a no-break space",
		"repeat = 3\u200b":        ":1: there is a zero-width space",
		"values = [“a”]":          ":1: there is a curly quote",
		"values = ['a'，'b']":      ":1: there is a full-width ,",
		"\nvalues = ['a\u00a0b']": ":2: the quotes hold a no-break space",
	} {
		if _, err := read(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
	if got, err := read(t, `values = ["a\u00a0b"]`); err != nil || got.Values[0] != "a\u00a0b" {
		t.Errorf("an escape gives %+v, %v", got, err)
	}
}

func TestLimits(t *testing.T) {
	for text, want := range map[string]string{
		strings.Repeat("a.", 200_000) + "b = 1":                               "at most 16 parts",
		"[" + strings.Repeat("a", 200_000) + "]":                              "at most 200 characters",
		"values = " + strings.Repeat("[", 5000) + strings.Repeat("]", 5000):   "at most 16 deep",
		strings.Repeat("[[variant]]\n", 30_000):                               "at most 20000 keys",
		strings.Repeat("[[variant]]\nnome = 1\n", 9000) + "variant = [{x=1}]": "variant.nome: there is no such key; the nearest is name",
	} {
		if _, err := read(t, text); err == nil || !strings.Contains(err.Error(), want) || len(err.Error()) > 10_000 {
			t.Errorf("%.30q: got %.200v, want %s", text, err, want)
		}
	}
}
