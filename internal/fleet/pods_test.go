package fleet

import (
	"encoding/json"
	"testing"
)

func TestTheStateOfAPod(t *testing.T) {
	container := func(state string) string {
		return `{"status":{"containerStatuses":[{"name":"dbdyno","state":` + state + `}]}}`
	}
	tests := []struct {
		pod, reason, err string
		running          bool
	}{
		{pod: `null`, reason: "the Job has made no pod for it"},
		{pod: container(`{"running":{}}`), running: true},
		{pod: container(`{"waiting":{"reason":"ErrImagePull","message":"no\n tag"}}`), reason: "ErrImagePull: no tag"},
		{pod: container(`{"waiting":{"reason":"InvalidImageName"}}`), err: "InvalidImageName"},
		{
			pod: container(`{"terminated":{"exitCode":137,"reason":"OOMKilled"}}`),
			err: "its container ended with exit code 137, OOMKilled",
		},
		{pod: `{"metadata":{"deletionTimestamp":"now"}}`, err: "its pod was deleted"},
		{pod: `{"status":{"phase":"Failed","reason":"Evicted"}}`, err: "its pod failed: Evicted"},
		{
			pod: `{"status":{"phase":"Pending","conditions":[` +
				`{"type":"PodScheduled","status":"False","reason":"Unschedulable"}]}}`,
			reason: "its pod is Pending, Unschedulable",
		},
	}
	for _, test := range tests {
		var p *pod
		expectNoError(t, json.Unmarshal([]byte(test.pod), &p))

		running, reason, err := p.state()
		var message string
		if err != nil {
			message = err.Error()
		}
		if running != test.running || reason != test.reason || message != test.err {
			t.Errorf("%s gives %v, %q and %v", test.pod, running, reason, err)
		}
	}
}
