package job_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/dbdyno/dbdyno/internal/job"
	"github.com/dbdyno/dbdyno/internal/job/option"
)

func TestAShardIsSentTheDirectoriesOfAManagedMariaDB(t *testing.T) {
	directory := t.TempDir()
	var status syscall.Stat_t
	if err := syscall.Stat(directory, &status); err != nil {
		t.Fatal(err)
	}
	writeFile(t, filepath.Join(directory, "password"), "hunter2")
	writeFile(t, filepath.Join(directory, "server.json"), `{
		"format": 1, "id": "abc", "ready": true, "engine": "mariadb", "version": "10.11.6",
		"listen": "127.0.0.1", "port": 1, "directory_inode": `+fmt.Sprint(status.Ino)+`,
		"layout": {"tablespaces": {"a": "/a/dbdyno-abc-tablespace-a", "b": "/b/dbdyno-abc-tablespace-b"}}
	}`)

	here := mustResolve(t, describe(t, option.Load, "server="+directory, "tablespace=a,stock=b"))
	_, there := send(t, here)
	want := map[string]string{"*": "/a/dbdyno-abc-tablespace-a/data", "bmsql_stock": "/b/dbdyno-abc-tablespace-b/data"}
	for _, j := range []*job.Job{here, there} {
		if got := j.Load.Spec.Layout.Tablespaces; !maps.Equal(got, want) {
			t.Errorf("the tablespaces are %v", got)
		}
	}
}
