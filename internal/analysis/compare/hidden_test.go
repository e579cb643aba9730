package compare

import (
	"strings"
	"testing"

	"github.com/dbdyno/dbdyno/internal/base/finding"
	"github.com/dbdyno/dbdyno/internal/result"
)

func TestHiddenValuesAreNamed(t *testing.T) {
	r := &result.Result{Engine: result.Engine{
		Settings:  map[string]string{"work_mem": "4MB", "archive_command": "***"},
		Placement: map[string]string{"env API_KEY": "***", "env TZ": "UTC"},
	}}
	var findings finding.List
	noteHidden(&findings, []*Point{{runs: []run{{Result: r}}}, {}})
	if len(findings) != 1 || !strings.HasSuffix(findings[0].Message, ": archive_command, env API_KEY") {
		t.Errorf("the findings are %v", findings)
	}
}
