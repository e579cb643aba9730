package spelling

import (
	"strings"
	"testing"
)

func TestHintNamesOnlyWhatIsClose(t *testing.T) {
	known := []string{"json", "password", "tpcc", "terminals", "start", "mariadb", "oltp_read_write", "oltp_read_only"}
	for name, want := range map[string]string{
		"version": "", "profPort": "", "app.sql": "", "": "", "oltp_read": "", strings.Repeat("json", 1000): "",
		"terminls": "terminals", "TPCC": "tpcc", "satrt": "start", "maria": "mariadb",
		"oltp-readwrite": "oltp_read_write", "read_only": "oltp_read_only",
	} {
		if want != "" {
			want = "; the nearest is " + want
		}
		if got := Hint(name, known); got != want {
			t.Errorf("%.20q: got %q, want %q", name, got, want)
		}
	}
	if got := FlagHint("version", known[:3]); got != "; the choices are --json, --password and --tpcc" {
		t.Errorf("with few choices: %q", got)
	}
	if got := Hint("version", nil); got != "" {
		t.Errorf("with no choices: %q", got)
	}
}
