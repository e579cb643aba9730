package search

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/config/suggest"
	"github.com/dbdyno/dbdyno/internal/db"
)

const mb, gb = bytesize.MB, bytesize.GB

var postgres = suggest.Inputs{Engine: db.Postgres, Version: installed.Version{Major: 17}, Memory: 16 * gb, CPUs: 4}

func read(t *testing.T, text string, inputs suggest.Inputs) (Space, error) {
	path := filepath.Join(t.TempDir(), "space.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return ReadSpace(path, inputs)
}

func TestCurated(t *testing.T) {
	for _, engine := range []db.Scheme{db.Postgres, db.OpenGauss, db.MySQL, db.MariaDB} {
		for _, known := range catalog.Builtin(engine) {
			for _, inputs := range []suggest.Inputs{
				{Memory: 256 * mb, CPUs: 1, Disk: gb}, {Memory: gb, CPUs: 64, Terminals: 5000, Data: 10 * mb},
				{Memory: 7 * gb, CPUs: 6, Data: 50 * gb, Terminals: 300, Disk: 3 * gb}, {Memory: 16 * gb, CPUs: 2, Data: gb, Terminals: 8, Disk: 100 * gb},
				{Memory: 500 * gb, CPUs: 128, Data: 107 * gb, Terminals: 1000, HugePages: 64 * gb}, {Memory: 8 * bytesize.TB, CPUs: 1024, Unsafe: true},
			} {
				inputs.Engine, inputs.Version = engine, known.Version
				if known.Series() == "8.0" && inputs.CPUs > 2 {
					inputs.Version.Patch = 33
				}
				t.Run(inputs.Describe(), func(t *testing.T) {
					space, err := Curated(inputs, inputs.CPUs == 6)
					if err != nil {
						t.Fatal(err)
					}
					checkCurated(t, space, known, inputs)
					checkRoundTrips(t, space, inputs)
				})
			}
		}
	}
}

func checkCurated(t *testing.T, space Space, known *catalog.Catalog, inputs suggest.Inputs) {
	least, most, suggested := map[string]float64{}, map[string]float64{}, map[string]float64{}
	for _, s := range suggest.For(inputs) {
		value, _ := parseAmount(s.Value)
		suggested[s.Key] = value.number
	}
	var safe, unsafe, knobs int
	for _, d := range space.Dimensions {
		name, isSetting := strings.CutPrefix(d.Key, SetPrefix)
		if least[name], most[name] = float64(d.Min), float64(d.Max); strings.HasPrefix(name, HostPrefix) {
			knobs++
		}
		if !isSetting {
			continue
		}
		s, steps := known.Settings[name], d.Steps(inputs.Engine)
		for _, step := range steps {
			value, err := known.Parse(s, step)
			if err != nil || (!s.Listed && (known.Engine != db.OpenGauss || !s.Shown || s.Fixed)) || s.Ignored || (s.Min < s.Max && (value.Number < s.Min || value.Number > s.Max)) {
				t.Errorf("%s = %s does not fit %+v: %v", name, step, s, err)
			}
		}
		if slices.ContainsFunc(steps, func(step string) bool { return weakens(known, name, step) }) {
			unsafe++
		} else {
			safe++
		}
	}
	if safe < 6 || safe > 10 || (unsafe > 0) != inputs.Unsafe || (knobs > 0) != (inputs.CPUs == 6) {
		t.Errorf("the keys are %v", space.Keys())
	}
	shared := most["shared_buffers"] + most["wal_buffers"] + most["innodb_buffer_pool_size"] + most["innodb_log_buffer_size"]
	log := most["max_wal_size"] + most["innodb_redo_log_capacity"] + most["innodb_log_file_size"]
	for what, wrong := range map[string]bool{
		"memory":       shared+most[Terminals]*float64(4*mb) > 0.87*float64(inputs.Memory),
		"huge pages":   inputs.HugePages > 0 && shared > 0.9*float64(inputs.HugePages),
		"disk":         inputs.Disk > 0 && log > float64(inputs.Disk/4),
		"connections":  most[Terminals] < 2 || most[Terminals] > suggested["max_connections"]-10,
		"min_wal_size": least["max_wal_size"] < suggested["min_wal_size"],
		"I/O capacity": most["innodb_io_capacity"] > suggested["innodb_io_capacity_max"],
	} {
		if wrong {
			t.Errorf("the space goes beyond its %s:\n%s", what, space.Text())
		}
	}
}

func checkRoundTrips(t *testing.T, space Space, inputs suggest.Inputs) {
	if again, err := read(t, space.Text(), inputs); err != nil || !reflect.DeepEqual(again, space) {
		t.Errorf("%s reads as %+v, %v", space.Text(), again, err)
	}
	var again Space
	stored, _ := json.Marshal(space)
	if err := json.Unmarshal(stored, &again); err != nil || !reflect.DeepEqual(again, space) {
		t.Errorf("%s reads as %+v, %v", stored, again, err)
	}
}

func TestReadSpace(t *testing.T) {
	for text, want := range map[string]string{
		`key = "terminals", min = 1, max = "2 cpus"`:                                      "1 2 3 4 5 6 7 8",
		`key = "terminals", min = 1, max = 1024, scale = "log"`:                           "1 2 4 6 8 14 20 30 50 80 120 200 300 400 600 1024",
		`key = "terminals", min = "8 cpus", max = 10`:                                     "10",
		`key = "set.temp_file_limit", min = 0, max = "4kB"`:                               "0GB 1kB 2kB 3kB 4kB",
		`key = "set.shared_buffers", min = "33% memory", max = "min(2 data, 5GB+512 MB)"`: "5632MB",
		`key = "set.jit", values = [true, "off"], since = 12, before = 17.1`:              "true off",
		`key = "set.commit_delay", values = [1_000, " 20 ", 0x10]`:                        "1000 20 16",
		`key = "terminals", min = 1, max = "MIN(1\u00a0CPUs, 9)", scale = "Log"`:          "1 2 3 4",
		`key = "set.a.b", values = ["1_0", "0x10", "on_off"]`:                             "1_0 0x10 on_off",
		`key = "set.random_page_cost", values = [1.1, 4]`:                                 "1.1 4",
		`key = "set.some.extension", values = ['a "b" \ é']`:                              `a "b" \ é`,
		`key = "host.vm.dirty_bytes", min = "8kB", max = "9kB"`:                           "8192 9216",
	} {
		space, err := read(t, "\ufeffdimension = [{"+text+"}]\r\n", postgres)
		if err != nil {
			t.Errorf("%s: %v", text, err)
			continue
		}
		if got := strings.Join(space.Dimensions[0].Steps(db.Postgres), " "); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
		checkRoundTrips(t, space, postgres)
	}
}

func TestReadSpaceErrors(t *testing.T) {
	for text, want := range map[string]string{
		`key = "terminals"; mni = 1`:                                                  "space.toml:3: dimension.mni: there is no such key",
		`values = [1]`:                                                                "space.toml: dimension 1 has no key",
		`key = "terminals"; values = [1]; since = 18`:                                 "has no [[dimension]] for PostgreSQL 17",
		`key = "terminals"; values = [1]; since = "new"`:                              "since: give a version",
		`key = "terminals"; values = []`:                                              "space.toml: terminals: give either values, or min and max",
		`key = "terminals"; values = [1]; max = 4`:                                    "give either values",
		`key = "terminals"; values = [1, 1]`:                                          "twice",
		`key = "set.work_mem"; values = ["1GB", "1024MB"]`:                            "twice",
		`key = "set.wal_compression"; values = ["on, off"]`:                           "is not one choice",
		`key = "set.commit_delay"; min = 0; max = "min(10,000, 99 cpus)"`:             `"10,000" may be one number or two`,
		`key = "set.checkpoint_timeout"; min = "5min"; max = "30min"`:                 "list anything else as values",
		`key = "terminals"; values = [0]`:                                             "not a number of terminals",
		`key = "terminals"; min = 8; max = 4`:                                         "min is above max",
		`key = "terminals"; min = 1.5; max = 4`:                                       "whole numbers",
		`key = "terminals"; min = 1; max = "4 cores"`:                                 `max: "4 cores" is not a number`,
		`key = "terminals"; min = 1; max = "min(4,"`:                                  "is not a number",
		`key = "terminals"; min = 1; max = "2 terminals"`:                             `max: "terminals" is not known here`,
		`key = "terminals"; min = 1; max = 4; scale = "exp"`:                          "linear or log",
		`key = "set.commit_delay"; min = 0; max = 4; scale = "log"`:                   "above 0",
		`key = "set.commit_delay"; min = 0; max = 200_000`:                            "outside its range of 0 to 100000",
		`key = "set.work_mem"; min = 4; max = "1GB"`:                                  "do not go together",
		`key = "set.work_mem"; values = ["4M"]`:                                       "its unit is one of",
		`key = "set.work_men"; values = ["4MB"]`:                                      "PostgreSQL 17 has no such setting",
		`key = "work_mem"; values = ["4MB"]`:                                          "a key is terminals, set.NAME or host.KEY",
		`key = "set.a.b"; values = ["1\nfsync=off"]`:                                  "control character",
		`key = "set.FSYNC"; values = ["on", "of"]`:                                    `set.FSYNC: "of" weakens durability`,
		`key = "set.synchronous_commit"; min = 0; max = 1`:                            "weakens durability",
		`key = "host.vm.nothing"; values = [1]`:                                       "not a knob",
		`key = "host.online:cpu1"; values = [2]`:                                      "not a value of",
		`key = "set.jit"; values = [0]; [[dimension]]; key = "set.JIT"; values = [1]`: "an earlier dimension sets the same",
	} {
		if _, err := read(t, "[[dimension]]\n"+strings.ReplaceAll(text, "; ", "\n"), postgres); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
	if _, err := Curated(suggest.Inputs{Engine: db.SQLite}, false); err == nil {
		t.Error("SQLite has a space")
	}
}
