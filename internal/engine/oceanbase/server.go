package oceanbase

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/config/conffile"
	"github.com/dbdyno/dbdyno/internal/config/suggest"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine/mysql"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/server"
)

var (
	_ server.Provider        = Product{}
	_ server.Planner         = serverDriver{}
	_ server.SettingsChecker = serverDriver{}
	_ server.PasswordChanger = serverDriver{}
)

// ServerDriver implements server.Provider.
func (Product) ServerDriver() server.Driver { return serverDriver{} }

// serverDriver manages a cluster of one observer. The observer works in the data directory, so that a snapshot has the
// settings that it saves in etc beside the data in store. Its messages are kept out of the data directory.
type serverDriver struct{}

const (
	// ServerTenant is the tenant of a managed observer that has server.User and server.Database.
	ServerTenant = "bench"

	observerZone = "zone1"
)

// An observer's line has its time in brackets, and then its level.
var (
	observerErrorLine = regexp.MustCompile(`\d\] +(ERROR|EDIAG) `)
	// The lines below ERROR are many, and worded like faults.
	observerChatter = regexp.MustCompile(`^\[\d{4}-[\d :.-]+\] +(INFO|WARN|WDIAG|TRACE|DEBUG) `)
)

// An observer has no settings file of its own, so dbdyno keeps one for it, in PostgreSQL's syntax.
var observerSettings = server.SettingsTraits{
	File:      "observer.conf",
	Syntax:    conffile.Postgres,
	NoCatalog: true,
	Reserved: []string{
		"data_dir", "devname", "local_ip", "use_ipv6", "zone", "cluster", "cluster_id", "rootservice_list",
		"all_server_list", "obconfig_url", "config_additional_dir", "ob_startup_mode",
	},
	ReservedForFlags: map[string]string{"mysql_port": "--port", "rpc_port": "--port"},
	Ties:             regexp.MustCompile(`^read_only$`),
	PageCache:        func(settings server.Settings) bytesize.Size { return settings.Size("memory_limit") },
}

// Traits implements server.Driver.
func (serverDriver) Traits() server.Traits {
	return server.Traits{
		Login: server.LoginTraits{
			User:         server.User + "@" + ServerTenant,
			Database:     server.Database,
			StartingCode: "8001",
			// While an observer loads its schemas it refuses logins in many ways, as for a wrong password. This many
			// refusals take about two minutes.
			MaxRefusals:  2400,
			ClientsQuery: mysql.ServerClientsQuery,
		},
		Network: server.NetworkTraits{TakesNextPort: true, FixedPort: true, ListensEverywhere: true},
		// An observer has no shutdown, and answers SIGTERM by killing itself.
		Process: server.ProcessTraits{ShutdownSignal: syscall.SIGKILL, KillSignal: syscall.SIGKILL, Directory: "data"},
		Files: server.FileTraits{
			IgnoredLinks:  []string{"log", "admin"}, // to the messages and to the installation
			SavedSettings: "data/etc/observer.config.bin",
		},
		Settings: observerSettings,
		Log: server.LogTraits{
			File:    server.RunDirectory + "/log/observer.log",
			Fault:   observerErrorLine,
			Chatter: observerChatter,
			Ending:  observerErrorLine,
		},
		SizesItself:   true,
		AlwaysDurable: true,
	}
}

// Plan implements server.Planner.
func (serverDriver) Plan(s *server.Server, load suggest.Inputs, given server.Settings) (server.Settings, error) {
	var errs []error
	if s.Version.Major != 3 && s.Version.Major != 4 {
		errs = append(errs, fmt.Errorf("dbdyno knows how to start OceanBase 3 and 4, and %s is %s", s.Path, s.Program))
	}
	if len(s.Layout.Tablespaces) > 0 {
		errs = append(errs,
			errors.New("--tablespace: an observer keeps all data in one file; --log-dir puts its log on another disk"))
	}
	if listen, err := netip.ParseAddr(s.Listen); err == nil && !listen.Is4() {
		errs = append(errs, fmt.Errorf("--listen %s: dbdyno starts an observer on IPv4", s.Listen))
	}

	resources, err := observerResourcesOf(s, load)
	if err != nil {
		return nil, errors.Join(append(errs, err)...)
	}
	settings, err := resources.complete(given)
	return settings, errors.Join(append(errs, err)...)
}

// CheckSettings implements server.SettingsChecker. It repeats some checks of server.Compose, for a file that was edited
// by hand.
func (serverDriver) CheckSettings(s *server.Server, settings server.Settings) error {
	errs := []error{checkObserverSizes(s, settings)}
	for _, setting := range settings {
		if why := objectionToSetting(setting); why != "" {
			errs = append(errs, fmt.Errorf("%s cannot be set: %s", setting.Key, why))
		}
	}
	return errors.Join(errs...)
}

// objectionToSetting says why an observer cannot be started with a setting. It is empty if the observer can.
func objectionToSetting(setting server.Setting) string {
	switch {
	case observerSettings.IsReserved(strings.ToLower(setting.Key)):
		return "dbdyno decides it for its servers"
	case setting.Value == "" || strings.ContainsAny(setting.Value, ",\n"):
		return "an observer takes no value that is empty or has a comma; give each setting a --set of its own"
	case db.RedactSetting(setting.Key, setting.Value) != setting.Value:
		return "it may be a secret, and an observer takes its settings on its command line; give it with ALTER SYSTEM"
	default:
		return ""
	}
}

func observerStore(s *server.Server) string { return filepath.Join(s.DataDirectory(), "store") }

// Initialize implements server.Driver. It makes the directories that an observer expects to find.
func (serverDriver) Initialize(_ context.Context, s *server.Server, _ db.Secret) ([]string, error) {
	return nil, s.Account.Do(func() error {
		if err := makeObserverDirectories(s); err != nil {
			return err
		}
		if err := makeObserverLog(s, "clog"); err != nil {
			return err
		}
		if s.Version.Major == 3 {
			return makeObserverLog(s, "ilog")
		}
		return nil
	})
}

func makeObserverDirectories(s *server.Server) error {
	directories := []string{
		filepath.Join(s.File(server.RunDirectory), "log"),
		filepath.Join(observerStore(s), "sstable"),
		filepath.Join(observerStore(s), "slog"),
	}
	for _, directory := range directories {
		if err := os.MkdirAll(directory, 0o700); err != nil {
			return err
		}
	}
	if err := os.Symlink("../run/log", filepath.Join(s.DataDirectory(), "log")); err != nil {
		return err
	}

	// From admin, version 4 loads packages such as dbms_stats.
	admin := filepath.Join(filepath.Dir(s.Path), "../admin")
	if !kernel.Live.Exists(admin) {
		return nil
	}
	return os.Symlink(admin, filepath.Join(s.DataDirectory(), "admin"))
}

// makeObserverLog makes a directory of the transaction log: in the store, or in the log's own home with a link to it.
func makeObserverLog(s *server.Server, name string) error {
	inStore := filepath.Join(observerStore(s), name)
	if s.Layout.Log == "" {
		return os.Mkdir(inStore, 0o700)
	}
	elsewhere := filepath.Join(s.Layout.Log.Data(), name)
	if err := os.Mkdir(elsewhere, 0o700); err != nil {
		return err
	}
	return os.Symlink(elsewhere, inStore)
}

// observerRPCAddress returns the observer's name in its cluster, which therefore never changes.
func observerRPCAddress(at server.Address) server.Address {
	return server.Address{Host: server.Loopback, Port: at.Port + 1}
}

// Arguments implements server.Driver. Every start gets all settings, so they win over what ALTER SYSTEM has stored.
func (serverDriver) Arguments(s *server.Server, at server.Address) []string {
	var options []string
	for name, value := range observerOptions(s) {
		options = append(options, name+"="+value)
	}
	slices.Sort(options)

	rpc := observerRPCAddress(at)
	return []string{
		"-N",
		"-i", "lo",
		"-p", strconv.Itoa(at.Port),
		"-P", strconv.Itoa(rpc.Port),
		"-z", observerZone,
		"-n", "dbdyno",
		"-c", "1",
		"-d", observerStore(s),
		"-r", fmt.Sprintf("%s:%d", rpc, at.Port),
		"-o", strings.Join(options, ","),
	}
}

// observerOptions returns the settings of the next start. They always say whether to use huge pages, since an observer
// would remember that it once did.
func observerOptions(s *server.Server) map[string]string {
	options := map[string]string{"use_large_pages": "false"}
	for _, entry := range s.EntriesOf(s.SettingsFileInUse()) {
		options[strings.ToLower(entry.Key)] = entry.Value
	}
	if s.Placement.HugePages {
		options["use_large_pages"] = "only"
	}
	return options
}

// Probe implements server.Driver. It waits for the tenant too, which serves later than the observer answers.
func (serverDriver) Probe(ctx context.Context, s *server.Server, at server.Address) (bytesize.Size, error) {
	if s.IsBeingCreated() {
		return 0, execBeforeBootstrap(ctx, at, "SELECT 1")
	}
	if err := checkObserverParameters(ctx, s, at); err != nil {
		return 0, err
	}
	return 0, execAsRoot(ctx, s, at, ServerTenant, "SHOW TABLES")
}

// StoppedCleanly implements server.Driver. It is true of any observer, since each start replays the log.
func (serverDriver) StoppedCleanly(*server.Server) bool { return true }

// Instruments implements server.Driver.
func (serverDriver) Instruments(server.Settings) server.Settings {
	return server.Settings{
		server.NewSetting("enable_perf_event", "true", ""),
		server.NewSetting("enable_sql_audit", "true", ""),
	}
}

// UnloadedSettings implements server.Driver.
func (serverDriver) UnloadedSettings(_ context.Context, s *server.Server, _ db.Conn, files []string) ([]string, error) {
	return server.FilesChangedSince(files, s.ReadyTime()), nil
}

// ReadCrashRisks implements server.Driver. Every table survives a crash, whatever storage engine it claims.
func (serverDriver) ReadCrashRisks(
	ctx context.Context, _ *server.Server, conn db.Conn, risks *server.CrashRisks,
) error {
	survivesCrash := func(string) bool { return true }
	return mysql.ReadServerCrashRisks(ctx, conn, risks, survivesCrash, observerSystemDatabase)
}
