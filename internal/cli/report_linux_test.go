package cli

import "testing"

func TestAHostPlanReplacesOnlyItsOwnFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	const plan = "host plan --out plan.json --export ."
	expectExit(t, plan, 0)
	expectExit(t, plan+" --role client", 0)

	const mine = "# mine\nvm.swappiness = 1\n"
	for _, name := range []string{"plan.json", "90-dbdyno.conf", "dbdyno-host.service", "host-plan.json"} {
		writeText(t, name, mine)
		expectExit(t, plan, 2)
		if readText(t, name) != mine {
			t.Errorf("%s was replaced", name)
		}
		expectExit(t, plan+" --overwrite", 0)
	}
}
