package server

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/config/suggest"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
)

// oceanBase is a cluster of one observer. It works in the data directory, so that a snapshot has the settings that it
// stores in etc beside the data in store. Its messages are kept out of that.
type oceanBase struct{}

const (
	observerZone = "zone1"
	// Tenant is the tenant of an observer that has User and Database.
	Tenant = "bench"
)

// traits has only SIGKILL: an observer has no shutdown, and answers SIGTERM by killing itself. While it loads its
// schemas it refuses logins in many ways, a wrong password among them, so its patience is of about two minutes.
func (oceanBase) traits() traits {
	return traits{user: User + "@" + Tenant, database: Database, nextPort: true, fixedPort: true, everywhere: true, starting: "8001", patience: 2400,
		shutDown: syscall.SIGKILL, kill: syscall.SIGKILL, home: "data", log: runDirectory + "/log/observer.log", remembered: "data/etc/observer.config.bin"}
}

func (oceanBase) plan(s *Server, load suggest.Inputs) error {
	var errs []error
	if s.Version.Major != 3 && s.Version.Major != 4 {
		errs = append(errs, fmt.Errorf("dbdyno knows how to start OceanBase 3 and 4, and %s is %s", s.Path, s.Program))
	}
	if len(s.Layout.Tablespaces) > 0 {
		errs = append(errs, errors.New("--tablespace: an observer keeps all data in one file; --log-dir puts its log on another disk"))
	}
	if listen, err := netip.ParseAddr(s.Listen); err == nil && !listen.Is4() {
		errs = append(errs, fmt.Errorf("--listen %s: dbdyno starts an observer on IPv4", s.Listen))
	}
	room, err := s.observerRoom(load)
	if err == nil {
		s.planned, err = room.complete(s.planned)
	}
	return errors.Join(append(errs, err)...)
}

// check is also for a file that was edited by hand.
func (oceanBase) check(s *Server, settings Settings) error {
	errs := []error{s.checkObserverSizes(settings)}
	for _, setting := range settings {
		var why string
		switch _, isReserved := reserved(s.Engine, strings.ToLower(setting.Key)); {
		case isReserved:
			why = "dbdyno decides it for its servers"
		case setting.Value == "" || strings.ContainsAny(setting.Value, ",\n"):
			why = "an observer takes no value that is empty or has a comma; give each setting a --set of its own"
		case db.RedactSetting(setting.Key, setting.Value) != setting.Value:
			why = "it may be a secret, and an observer takes its settings on its command line; give it with ALTER SYSTEM"
		default:
			continue
		}
		errs = append(errs, fmt.Errorf("%s cannot be set: %s", setting.Key, why))
	}
	return errors.Join(errs...)
}

func observerStore(s *Server) string { return filepath.Join(s.DataDirectory(), "store") }

// initialize makes the directories that an observer expects to find. From admin, version 4 loads packages such as dbms_stats.
func (oceanBase) initialize(_ context.Context, s *Server, _ db.Secret) ([]string, error) {
	logs := []string{"clog"}
	if s.Version.Major == 3 {
		logs = append(logs, "ilog")
	}
	return nil, s.Account.act(func() error {
		store := observerStore(s)
		err := errors.Join(os.Mkdir(filepath.Join(s.File(runDirectory), "log"), 0o700), os.Symlink("../run/log", filepath.Join(s.DataDirectory(), "log")),
			os.MkdirAll(filepath.Join(store, "sstable"), 0o700), os.Mkdir(filepath.Join(store, "slog"), 0o700))
		if admin := filepath.Join(filepath.Dir(s.Path), "../admin"); kernel.Live.Exists(admin) {
			err = errors.Join(err, os.Symlink(admin, filepath.Join(s.DataDirectory(), "admin")))
		}
		for _, name := range logs {
			if s.Layout.Log == "" {
				err = errors.Join(err, os.Mkdir(filepath.Join(store, name), 0o700))
				continue
			}
			elsewhere := filepath.Join(s.Layout.Log.Data(), name)
			err = errors.Join(err, os.Mkdir(elsewhere, 0o700), os.Symlink(elsewhere, filepath.Join(store, name)))
		}
		return err
	})
}

// rpcAddress is the observer's name in its cluster, which therefore never changes.
func rpcAddress(at address) string { return address{Loopback, at.port + 1}.String() }

// arguments has all settings at every start, and so they win over what ALTER SYSTEM has stored before.
func (oceanBase) arguments(s *Server, at address) []string {
	var options []string
	for name, value := range observerOptions(s) {
		options = append(options, name+"="+value)
	}
	slices.Sort(options)
	return []string{"-N", "-i", "lo", "-p", strconv.Itoa(at.port), "-P", strconv.Itoa(at.port + 1), "-z", observerZone, "-n", "dbdyno", "-c", "1",
		"-d", observerStore(s), "-r", fmt.Sprint(rpcAddress(at), ":", at.port), "-o", strings.Join(options, ",")}
}

// observerOptions always says whether to use huge pages, since an observer would remember that it once did.
func observerOptions(s *Server) map[string]string {
	options := map[string]string{"use_large_pages": "false"}
	for _, entry := range s.entriesOf(s.settingsInUse()) {
		options[strings.ToLower(entry.Key)] = entry.Value
	}
	if s.Placement.HugePages {
		options["use_large_pages"] = "only"
	}
	return options
}

// probe waits for the tenant too, which serves later than the observer answers.
func (oceanBase) probe(ctx context.Context, s *Server, at address) (bytesize.Size, error) {
	if s.bare {
		return 0, askBlank(ctx, at, "SELECT 1")
	}
	if err := checkParameters(ctx, s, at); err != nil {
		return 0, err
	}
	return 0, s.execAsRoot(ctx, at, Tenant, "SHOW TABLES")
}

// stoppedCleanly is true of any observer: each start replays the log.
func (oceanBase) stoppedCleanly(*Server) bool { return true }

func (oceanBase) persisted(*Server) (path, text string) { return "", "" }

// outside passes over the links to the messages and to the installation.
func (oceanBase) outside(path string) string {
	if name := filepath.Base(path); name == "log" || name == "admin" {
		return ""
	}
	target, _ := os.Readlink(path)
	return target
}

func (oceanBase) instruments(Settings) Settings {
	return Settings{setting("enable_perf_event", "true", ""), setting("enable_sql_audit", "true", "")}
}
