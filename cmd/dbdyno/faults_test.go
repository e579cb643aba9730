package main

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/experiment/record"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/result"
	"github.com/dbdyno/dbdyno/internal/testbed"
)

const (
	// lightWorkload takes next to no CPU.
	lightWorkload = " oltp_point_select --table-size 10 --rate 50 --warmup 0s "
	endlessBench  = "bench" + lightWorkload + "--duration 1h "

	noSpace = "no space left on device"
)

func mountSmallDisk(t *testing.T) string {
	t.Helper()
	return testbed.Mount(t, "-t", "tmpfs", "-o", "size=4M", "tmpfs")
}

// fillDisk leaves a small disk no room until free is called.
func fillDisk(t *testing.T, disk string) (free func()) {
	t.Helper()
	path := filepath.Join(disk, "filler")
	if err := os.WriteFile(path, make([]byte, 5<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatal("the disk did not fill:", err)
	}
	return func() { must(t, os.Remove(path)) }
}

// expectCompleteResult expects a directory to hold a run that has ended, with every second of it.
func expectCompleteResult(t *testing.T, directory string) *result.Result {
	t.Helper()
	r, err := result.Read(directory)
	must(t, err)
	if r.Status == result.Running || r.Total().Completed == 0 {
		t.Errorf("%s is %s, with %+v", directory, r.Status, r.Total())
	}

	var completed int64
	must(t, result.ReadIntervals(directory, func(interval *result.Interval) {
		if interval.Phase == result.Measured {
			completed += interval.Total().Completed
		}
	}))
	expectEqual(t, "the transactions in the intervals of "+directory, completed, r.Total().Completed)

	var sampledSeconds float64
	must(t, result.ReadSamples(directory, func(sample *result.Sample) { sampledSeconds += sample.Seconds }))
	if sampledSeconds == 0 {
		t.Errorf("%s has no samples", directory)
	}
	return r
}

var rescueMessage = regexp.MustCompile(`All of it is in (\S+) instead`)

// expectRescuedTo expects the result that the process printed to be stored in a new directory below parent.
func (p *process) expectRescuedTo(parent string) {
	p.t.Helper()
	match := rescueMessage.FindStringSubmatch(p.stderr.String())
	if match == nil || filepath.Dir(match[1]) != parent {
		p.t.Fatalf("it names no place in %s:\n%s", parent, &p.stderr)
	}
	expectCompleteResult(p.t, match[1])
	stored := kernel.Root(match[1]).Text(result.ResultFile)
	expectEqual(p.t, "the rescued result", stored, strings.TrimSpace(p.stdout.String()))
}

func TestNoWorkBeginsWithoutAPlaceForItsResult(t *testing.T) {
	t.Parallel()
	if !testbed.WithOwnMounts(t) {
		return
	}
	u := newUser(t)
	readOnly := testbed.Mount(t, "-t", "tmpfs", "-o", "ro", "tmpfs")
	full := mountSmallDisk(t)
	fillDisk(t, full)

	for out, cause := range map[string]string{
		full + "/new":     noSpace,
		readOnly:          "read-only file system",
		readOnly + "/new": "read-only file system",
	} {
		for _, verb := range []string{"bench", "run --db sqlite:absent.db", "sweep --vary terminals=1,2"} {
			p := u.fails(verb+lightWorkload+"--out "+out, cause, "--out")
			if strings.Count(p.stderr.String(), "\n") != 1 {
				t.Errorf("%s did more than refuse:\n%s", verb, &p.stderr)
			}
		}
	}
	if left := kernel.Root(full).List(".", ""); len(left) != 1 {
		t.Errorf("it left %v", left)
	}
}

func TestADiskThatIsFullForAWhile(t *testing.T) {
	t.Parallel()
	if !testbed.WithOwnMounts(t) {
		return
	}
	u := newUser(t)
	disk := mountSmallDisk(t)
	out := disk + "/r"

	p := u.start(endlessBench + "--out " + out).awaitSecond(1)
	free := fillDisk(t, disk)
	p.await(noSpace + "; the run goes on").await("window")
	free()
	p.interrupt("Saved in " + out)
	expectCompleteResult(t, out)

	// A report is printed all the same, and the page that is there stays.
	page := kernel.Root(out).Text(result.ReportFile)
	fillDisk(t, disk)
	u.fails("report "+out, noSpace, "Verdict: ")
	u.fails("report "+out+" --out "+disk+"/new.csv", noSpace)
	if page == "" || kernel.Root(out).Text(result.ReportFile) != page {
		t.Error("the page is missing or has changed")
	}
	if kernel.Root(disk).Exists("new.csv") {
		t.Error("a table is left that was cut short")
	}
}

func TestTheOnlyDiskFillsForGood(t *testing.T) {
	t.Parallel()
	if !testbed.WithOwnMounts(t) {
		return
	}
	disk := mountSmallDisk(t)
	u := newUser(t).withEnv("TMPDIR=" + disk)
	testbed.MountOn(t, "/var/tmp", "--bind", disk)
	testbed.MountOn(t, "/dev/shm", "-t", "tmpfs", "tmpfs")

	p := u.start(endlessBench + "--db sqlite:a.db --json --out " + disk + "/r").awaitSecond(1)
	fillDisk(t, disk)
	p.await(noSpace).interrupt("store the result").expectRescuedTo("/dev/shm")
}

func TestAResultOutlivesItsDirectory(t *testing.T) {
	slowAndParallel(t)
	u := newUser(t)
	p := u.start(endlessBench + "--json --out r").awaitSecond(2)
	must(t, os.Rename(u.path("r"), u.path("gone"))) // so that the run cannot add a file during the removal
	must(t, os.RemoveAll(u.path("gone")))
	p.interrupt("no such file").expectRescuedTo(u.directory)
}

func TestASweepStopsAtAFullDiskAndGoesOn(t *testing.T) {
	t.Parallel()
	if !testbed.WithOwnMounts(t) {
		return
	}
	u := newUser(t)
	disk := mountSmallDisk(t)
	out := disk + "/s"

	p := u.start("sweep" + lightWorkload + "--vary terminals=1,2 --transactions 20 --repeat 100 --out " + out)
	p.await("Trial 2 of").signal(syscall.SIGSTOP) // or it might free what it has just written
	free := fillDisk(t, disk)
	p.signal(syscall.SIGCONT).finish(exitFailure, noSpace, "To go on: dbdyno sweep --resume "+out)
	stopped, err := record.Read(out)
	must(t, err)
	first := expectCompleteResult(t, filepath.Join(out, stopped.Trials[0].Directory()))

	free()
	u.start("sweep --resume " + out).await("Trial ").await("Trial ").interrupt()
	resumed, err := record.Read(out)
	must(t, err)
	kept := expectCompleteResult(t, filepath.Join(out, resumed.Trials[0].Directory()))
	if !kept.Window.Start.Equal(first.Window.Start) {
		t.Error("the first trial ran again")
	}
	if resumed.Count(record.Failed) > 0 || resumed.Count(record.Pending) >= stopped.Count(record.Pending) {
		t.Errorf("the trials were %+v, and are %+v", stopped.Trials[:4], resumed.Trials[:4])
	}
}

func TestALoadAndASmallDisk(t *testing.T) {
	t.Parallel()
	if !testbed.WithOwnMounts(t) {
		return
	}
	u := newUser(t)
	disk := mountSmallDisk(t)
	load := "load oltp_read_only --db sqlite:" + disk + "/a.db --table-size "

	u.isRefused(load+"1000000", "would take about 238.4 MB", "4 MB of disk")
	u.fails(load+"30000", "disk is full", "Run the command again")
	testbed.MountOn(t, disk, "-o", "remount,size=40M")
	u.succeeds(load+"30000", "Resumed and finished")
}

func TestReadersThatGoAway(t *testing.T) {
	slowAndParallel(t)
	u := newUser(t)
	reader, unread, err := os.Pipe()
	must(t, err)
	must(t, reader.Close())
	defer func() { _ = unread.Close() }()
	startUnread := func(line string) *process {
		p := u.command(strings.Fields(line)...)
		p.Stdout = unread
		return p.start()
	}

	const brief = lightWorkload + "--transactions 5 "
	startUnread("bench"+brief+"--out a").finish(exitFailure, "standard output", "broken pipe", "Saved in a")
	startUnread("report a --format csv").finish(exitFailure, "broken pipe")
	const sweep = "sweep" + brief + "--vary terminals=1,2 --repeat 1 --out s"
	startUnread(sweep).finish(exitFailure, "broken pipe", "Saved in s")

	// As with 2>&1 | head, both streams go in mid-run.
	p := startUnread("bench" + lightWorkload + "--duration 3s --out b").awaitSecond(1)
	must(t, p.stderrPipe.Close())
	p.finish(exitFailure)

	for _, directory := range []string{"a", "b", "s/trials/0002"} {
		expectEqual(t, "the status of "+directory, expectCompleteResult(t, u.path(directory)).Status, result.Finished)
	}
}

func TestServersThatRefuseALogin(t *testing.T) {
	slowAndParallel(t)
	lines := []string{"bench" + lightWorkload, "load tpcc", "sweep --vary terminals=1,2" + lightWorkload}
	for _, product := range []testbed.Product{testbed.Postgres15(), testbed.MariaDB()} {
		t.Run(product.Name, func(t *testing.T) {
			database := testbed.OwnServer(t, product, "max_connections=12").NewDatabase(t)
			u := newUser(t).on(database.Target)

			stranger := u
			stranger.url = strings.Replace(u.url, secret, secret+"0", 1)
			for _, line := range lines {
				stranger.fails(line, "connect to 127.0.0.1", "DBDYNO_PASSWORD")
			}
			u.fails("bench --terminals 20"+lightWorkload, "max_connections = 12", "--terminals")
			u.expectNoFiles("dbdyno-results/*")

			// Others take every connection that a run leaves free.
			p := u.start(endlessBench + "--terminals 2 --out r").awaitSecond(1)
			for range 30 {
				if conn, err := database.Connect(t.Context(), engine.Session{}); err == nil {
					t.Cleanup(conn.Close)
				}
			}
			for _, line := range lines {
				u.fails(line, "connection limit")
			}
			p.interrupt("Saved in r")
			expectCompleteResult(t, u.path("r"))
		})
	}
}
