package textfile

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func inUTF16(t *testing.T, text string, order unicode.Endianness, mark unicode.BOMPolicy) string {
	t.Helper()
	encoded, err := unicode.UTF16(order, mark).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func TestAByteOrderMarkNamesTheEncoding(t *testing.T) {
	const text = "a = 数\r\nb\rc\n"
	cases := []struct {
		name, content string
		marked        bool
	}{
		{"UTF-8", text, false},
		{"UTF-8 with a mark", "\ufeff" + text, true},
		{"UTF-16LE", inUTF16(t, text, unicode.LittleEndian, unicode.UseBOM), true},
		{"UTF-16BE", inUTF16(t, text, unicode.BigEndian, unicode.UseBOM), true},
	}
	for _, c := range cases {
		want := []Line{
			{Number: 1, Text: "a = 数", Marked: c.marked},
			{Number: 2, Text: "b"},
			{Number: 3, Text: "c"},
			{Number: 4},
		}
		got, err := Split([]byte(c.content))
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", c.name, got, err)
		}
	}
}

func TestUTF16WithoutAMarkIsRefusedByName(t *testing.T) {
	path := filepath.Join(t.TempDir(), "my.cnf")
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		content := inUTF16(t, "a = 1\n", order, unicode.IgnoreBOM)
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := Read(path)
		if !errors.Is(err, errZeroByte) || !strings.HasPrefix(err.Error(), path+":1: ") {
			t.Errorf("got %v", err)
		}
	}
}

func TestBytesOfAnotherEncodingAreKeptAndFound(t *testing.T) {
	const gbkComment = "# \xd7\xa2\xca\xcd"
	for _, mark := range []string{"", "\ufeff"} {
		lines, err := Split([]byte(mark + gbkComment + "\nname = größe"))
		if err != nil || lines[0].Text != gbkComment || lines[0].Marked != (mark != "") {
			t.Fatalf("got %+v, %v", lines, err)
		}
		if err := CheckEncoding(lines[0].Text); !errors.Is(err, ErrNotUTF8) {
			t.Errorf("GBK gave %v", err)
		}
		if err := CheckEncoding(lines[1].Text); err != nil {
			t.Errorf("UTF-8 gave %v", err)
		}
	}
}
