package obinfo_test

import (
	"testing"

	"github.com/dbdyno/dbdyno/internal/engine/oceanbase/obinfo"
)

func TestVersions(t *testing.T) {
	for banner, want := range map[string]string{
		"OceanBase 3.1.4 (r1-b4bfa0) (Built Jul 15 2022 11:45:14) 5.7.25": "3.1.4",

		"OceanBase_CE 4.3.0.1 (r1) 8.0.30":    "4.3.0.1",
		" 5.7.25-OceanBase-v3.2.3.1":          "3.2.3.1",
		" 5.7.25-OceanBase_CE-v4.2.0.0":       "4.2.0.0",
		" 3.1.2-OceanBase CE":                 "3.1.2",
		"MySQL Community Server - GPL 8.4.2":  "",
		"Debian 12 10.11.6-MariaDB-0+deb12u1": "",
	} {
		if got := obinfo.Version(banner); got != want {
			t.Errorf("%q gives %q, not %q", banner, got, want)
		}
	}
}
