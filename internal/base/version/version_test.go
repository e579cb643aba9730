package version

import (
	"runtime/debug"
	"testing"
)

func TestStamps(t *testing.T) {
	const commit = "0123456789abcdef0123456789abcdef01234567"
	for _, c := range []struct{ version, revision, modified, want string }{
		{"v1.2.0", commit, "false", "v1.2.0 (commit " + commit + ")"},
		{"v1.2.0+dirty", commit, "true", "v1.2.0+dirty (commit " + commit + ", modified)"},
		{"v1.2.1-0.20260131120000-0123456789ab", "", "", "v1.2.1-0.20260131120000-0123456789ab (commit 0123456789ab)"},
		{"(devel)", "", "", "devel (commit not recorded)"},
	} {
		info := &debug.BuildInfo{GoVersion: "go1.26.0", Main: debug.Module{Version: c.version}}
		info.Settings = []debug.BuildSetting{
			{Key: "GOOS", Value: "linux"},
			{Key: "GOARCH", Value: "arm64"},
			{Key: "vcs.revision", Value: c.revision},
			{Key: "vcs.modified", Value: c.modified},
		}
		if got := Of(info).String(); got != c.want+" go1.26.0 linux/arm64" {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}
