// Package version says which build of dbdyno this is, from what the Go toolchain has stamped into it.
package version

import (
	"regexp"
	"runtime/debug"
	"strings"
	"sync"
)

// Build is one binary.
type Build struct {
	// Version is a tag, or else Go's name for a commit, or "devel" if the toolchain stamped none.
	Version string `json:"version"`
	// Commit is empty if it is not known, as with `go run` or outside a clone.
	Commit string `json:"commit"`
	// Modified is true if the tree had changes beside the commit.
	Modified bool   `json:"modified"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

// Own returns the build that is running.
var Own = sync.OnceValue(func() Build {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		info = &debug.BuildInfo{}
	}
	return Of(info)
})

var pseudoVersion = regexp.MustCompile(`\d{14}-([0-9a-f]{12})$`)

// Of returns the build that has these stamps.
func Of(info *debug.BuildInfo) Build {
	settings := map[string]string{}
	for _, setting := range info.Settings {
		settings[setting.Key] = setting.Value
	}
	b := Build{
		Version:  info.Main.Version,
		Commit:   settings["vcs.revision"],
		Modified: settings["vcs.modified"] == "true",
		Go:       info.GoVersion,
		Platform: settings["GOOS"] + "/" + settings["GOARCH"],
	}
	if !strings.HasPrefix(b.Version, "v") {
		b.Version = "devel"
	}
	// A module that was downloaded has no repository around it.
	if match := pseudoVersion.FindStringSubmatch(b.Version); b.Commit == "" && match != nil {
		b.Commit = match[1]
	}
	return b
}

func (b Build) String() string {
	origin := "commit " + b.Commit
	if b.Commit == "" {
		origin = "commit not recorded"
	}
	if b.Modified {
		origin += ", modified"
	}
	return b.Version + " (" + origin + ") " + b.Go + " " + b.Platform
}
