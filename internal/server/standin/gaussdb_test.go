package standin_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"github.com/dbdyno/dbdyno/internal/config/catalog"
	"github.com/dbdyno/dbdyno/internal/config/conffile"
	"github.com/dbdyno/dbdyno/internal/config/installed"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/engine"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/testbed/opengauss"
)

// The states in pg_control.
const shutDown, inProduction = 1, 6

// writeControl has an id, two versions, the timeline and the state.
func writeControl(data string, state uint32) error {
	control := binary.NativeEndian.AppendUint32(make([]byte, 16), 1)
	return os.WriteFile(filepath.Join(data, "global", "pg_control"), append(binary.NativeEndian.AppendUint32(control, state), make([]byte, 100)...), 0o600)
}

func checkPassword(user, password string) error {
	kinds := 0
	for _, kind := range []string{"[A-Z]", "[a-z]", "[0-9]", `[^A-Za-z0-9]`} {
		if regexp.MustCompile(kind).MatchString(password) {
			kinds++
		}
	}
	if !regexp.MustCompile(`^[\w~!@#$%^&*()=+\\|[\]{};:,<.>/?-]{8,32}$`).MatchString(password) || kinds < 3 || strings.EqualFold(user, password) {
		return errors.New("gs_initdb: a password has 8 to 32 characters, of at least three kinds")
	}
	return nil
}

// gsInitdb keeps PostgreSQL's data directory in base.
func gsInitdb(i installation) error {
	flags := pflag.NewFlagSet("gs_initdb", pflag.ContinueOnError)
	data, user, auth := flags.StringP("pgdata", "D", "", ""), flags.StringP("username", "U", "nobody", ""), flags.StringP("auth", "A", "trust", "")
	node, file, log := flags.String("nodename", "", ""), flags.String("pwfile", "", ""), flags.StringP("xlogdir", "X", "", "")
	encoding, _ := flags.StringP("encoding", "E", "SQL_ASCII", ""), flags.Bool("no-locale", false, "")
	switch err := flags.Parse(os.Args[1:]); {
	case err != nil || flags.NArg() > 0 || os.Geteuid() == 0:
		return errors.Join(err, errors.New(`gs_initdb: try "gs_initdb --help" for more information, and not as root`))
	case strings.ContainsAny(strings.Join(os.Args, ""), "|;&$<>`\\!"):
		return errors.New("gs_initdb: an argument contains an invalid symbol")
	case !regexp.MustCompile(`^[a-z_][a-z0-9_#$]*$`).MatchString(*node):
		return errors.New("gs_initdb: openGauss node name is mandatory")
	case !slices.Contains([]string{"trust", "reject", "md5", "sha256", "sm3", "password"}, *auth):
		return fmt.Errorf("gs_initdb: invalid authentication method %q", *auth)
	case len(kernel.Root(*data).List(".", "")) > 0 || (*log != "" && (!filepath.IsAbs(*log) || len(kernel.Root(*log).List(".", "")) > 0)):
		return errors.New("gs_initdb: directory exists but is not empty")
	}
	password, xlog := kernel.Live.Text(*file), filepath.Join(*data, "pg_xlog")
	if err := errors.Join(checkPassword(*user, password), os.Mkdir(filepath.Join(*data, "global"), 0o700), writeControl(*data, shutDown)); err != nil {
		return err
	}
	if *log != "" {
		if err := os.Symlink(*log, xlog); err != nil {
			return err
		}
	}
	output, err := exec.CommandContext(context.Background(), filepath.Join(i.Postgres, "initdb"), "-D", filepath.Join(*data, "base"), "-X", filepath.Join(xlog, "wal"),
		"-U", *user, "--pwfile", *file, "-A", "scram-sha-256", "-E", *encoding, "--no-locale", "--no-sync").CombinedOutput()
	if err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	write := func(name, text string) error { return os.WriteFile(filepath.Join(*data, name), []byte(text), 0o600) }
	return errors.Join(write("global/initial", *user+" "+password), write("postgresql.conf", "max_connections = 200\nlogging_collector = on\nsession_timeout = 10min\n"),
		write("pg_hba.conf", fmt.Sprintf("local all all %s\nhost all all 127.0.0.1/32 %[1]s\nhost all all ::1/128 %[1]s\n", *auth)))
}

// readSettings returns those of the command line over those of the file, each in its own unit.
func readSettings(known *catalog.Catalog) (map[string]string, error) {
	var given []conffile.Entry
	var file string
	for args := os.Args[1:]; len(args) > 0; args = args[1:] {
		name, value, isLong := strings.Cut(strings.TrimPrefix(args[0], "--"), "=")
		switch short := map[string]string{"-D": "data_directory", "-h": "listen_addresses", "-p": "port", "-k": "unix_socket_directory"}[args[0]]; {
		case args[0] == "--single_node":
			continue
		case short != "" && len(args) > 1:
			name, value, args = short, args[1], args[1:]
		case !isLong:
			return nil, fmt.Errorf("gaussdb: invalid argument: %q", args[0])
		}
		if given = append(given, conffile.Entry{Key: name, Value: value}); name == "config_file" {
			file = value
		} else if name == "data_directory" && file == "" {
			file = filepath.Join(value, "postgresql.conf")
		}
	}
	read, err := conffile.Read(file, conffile.Postgres)
	if err != nil || len(read.Findings.Errors()) > 0 {
		return nil, fmt.Errorf("FATAL:  configuration file %q contains errors", file)
	}
	settings := map[string]string{}
	for _, entry := range append(read.Entries, given...) {
		setting, has := known.Settings[strings.ToLower(entry.Key)]
		value, err := known.Parse(setting, entry.Value)
		if !has || err != nil {
			return nil, fmt.Errorf("FATAL:  unrecognized configuration parameter or value: %q", entry.Key)
		}
		if settings[setting.Name] = entry.Value; setting.Kind == catalog.Integer {
			settings[setting.Name] = catalog.FormatNumber(value.Number)
		}
	}
	return settings, nil
}

func gaussdb(i installation) error {
	if len(os.Args) > 1 && os.Args[1] == "--version" {
		fmt.Printf("gaussdb (%s %s build 00000000) compiled at 2025-01-01 00:00:00 commit 0 last mr\n", i.Product, i.Version)
		return nil
	}
	for i := range 9 { // as the real one has at every start
		fmt.Fprintln(os.Stderr, "WARNING:  cannot open an optional file, number", i)
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT)
	version, _ := installed.ParseVersion(i.Version)
	settings, err := readSettings(catalog.Nearest(db.OpenGauss, version))
	data := settings["data_directory"]
	switch {
	case err != nil:
		return err
	case os.Geteuid() == 0 || os.Getenv("GAUSSHOME") != i.Home || strings.ContainsAny(os.Getenv("GAUSSLOG"), ";`\\'\"><$&|!"):
		return errors.New("FATAL:  it runs as root, or has a wrong environment variable")
	case !kernel.Live.Exists(filepath.Join(filepath.Dir(os.Args[0]), "gaussdb")):
		return errors.New("FATAL:  could not locate matching openGauss executable")
	case settings["wal_level"] == "minimal" && settings["max_wal_senders"] != "0":
		return errors.New(`FATAL:  WAL streaming (max_wal_senders > 0) requires wal_level "archive", "hot_standby" or "logical"`)
	case !kernel.Live.Exists(settings["unix_socket_directory"]): // which is one directory, without quotes
		return errors.New("FATAL:  could not create Unix-domain socket")
	}
	port, _ := strconv.Atoi(settings["port"])
	pooler, err := new(net.ListenConfig).Listen(context.Background(), "tcp", net.JoinHostPort(settings["listen_addresses"], strconv.Itoa(port+1)))
	if err = errors.Join(err, os.Chdir(data)); err != nil {
		return fmt.Errorf("FATAL:  could not create ha listen socket: %w", err)
	}
	defer func() { _ = pooler.Close() }()
	runtime.LockOSThread() // whose end is the child's
	backend := exec.CommandContext(context.Background(), filepath.Join(i.Postgres, "postgres"), "-D", "base", "-F", "-h", "", "-k", os.Getenv("TMPDIR"))
	backend.SysProcAttr, backend.Stderr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGQUIT}, os.Stderr
	if err := errors.Join(backend.Start(), writeControl(data, inProduction)); err != nil {
		return err
	}
	stored := map[string]opengauss.Method{"0": opengauss.MD5, "1": opengauss.Both, "3": opengauss.SM3}[settings["password_encryption_type"]]
	standIn, err := serveGauss(opengauss.Options{Listen: net.JoinHostPort(settings["listen_addresses"], settings["port"]), Product: i.Product, Version: i.Version,
		Stored: stored, Settings: settings})
	if err != nil {
		return fmt.Errorf("FATAL:  %w", err)
	}
	received := <-signals
	standIn.Close()
	if received == syscall.SIGQUIT {
		return errors.Join(backend.Process.Signal(received), backend.Wait())
	}
	return errors.Join(backend.Process.Signal(syscall.SIGINT), backend.Wait(), writeControl(data, shutDown))
}

// serveGauss waits for PostgreSQL. The stand-in forgets its users when it ends, so once there is bench it begins with
// that one, whose password is stored the way it was then.
func serveGauss(options opengauss.Options) (*opengauss.StandIn, error) {
	ctx, files := context.Background(), kernel.Root(".")
	user, password, _ := strings.Cut(files.Text("global/initial"), " ")
	options.Backend = db.Target{Scheme: db.Postgres, Hosts: []db.Host{{Name: os.Getenv("TMPDIR"), Port: 5432}}, User: user, Password: db.Secret(password),
		Database: "postgres", Params: map[string]string{}}
	options.HBA = opengauss.Method(strings.Fields(files.Text("pg_hba.conf"))[3])
	_, err := engine.Open(ctx, options.Backend)
	for tries := 0; err != nil && tries < 3000; tries++ {
		time.Sleep(10 * time.Millisecond)
		_, err = engine.Open(ctx, options.Backend)
	}
	if err != nil {
		return nil, err
	}
	bench := options.Backend
	bench.User = "bench"
	if files.Exists("global/stored") {
		options.Backend, options.Stored = bench, opengauss.Method(files.Text("global/stored"))
	} else if err := os.WriteFile("global/stored", []byte(options.Stored), 0o600); err != nil {
		return nil, err
	}
	return opengauss.Start(ctx, options)
}
