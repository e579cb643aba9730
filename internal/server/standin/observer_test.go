package standin_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/server"
	"github.com/dbdyno/dbdyno/internal/testbed/oceanbase"
)

type observerOptions struct {
	printVersion, foreground bool
	port, rpcPort, clusterID int
	zone, store, device      string
	rootServices, parameters string
}

func parseObserverOptions() (observerOptions, error) {
	var options observerOptions
	flags := pflag.NewFlagSet("observer", pflag.ContinueOnError)
	flags.BoolVarP(&options.printVersion, "version", "V", false, "")
	flags.BoolVarP(&options.foreground, "nodaemon", "N", false, "")
	flags.IntVarP(&options.port, "mysql_port", "p", 2881, "")
	flags.IntVarP(&options.rpcPort, "rpc_port", "P", 2882, "")
	flags.IntVarP(&options.clusterID, "cluster_id", "c", 0, "")
	flags.StringVarP(&options.zone, "zone", "z", "", "")
	flags.StringVarP(&options.store, "data_dir", "d", "store", "")
	flags.StringVarP(&options.device, "devname", "i", "bond0", "")
	flags.StringVarP(&options.rootServices, "rs_list", "r", "", "")
	flags.StringVarP(&options.parameters, "optstr", "o", "", "")
	flags.StringP("appname", "n", "", "")
	err := flags.Parse(os.Args[1:])
	return options, err
}

// observer plays observer. It listens on loopback alone, where the real program takes all addresses. Its cluster is in
// the data file, and its tables are in a MySQL that all observers share.
func observer(vendor installation) error {
	fmt.Fprintln(os.Stderr, strings.Join(os.Args, " "))
	options, err := parseObserverOptions()
	portsAreValid := min(options.port, options.rpcPort) > 1024 && max(options.port, options.rpcPort) <= 65535
	switch {
	case err != nil:
		return err
	case options.printVersion:
		fmt.Fprintf(os.Stderr, "observer (%s %s)\n\nREVISION: 1-0\n", vendor.Product, vendor.Version)
		return nil
	case !portsAreValid || options.clusterID < 1:
		return errors.New("port number should greater than 1024 and less than 65536, " +
			"and cluster id in range [1,4294967295]")
	case !options.foreground: // it would go on in the background
		return nil
	}

	// From here on it says nothing but in its own log.
	log, err := openObserverLog()
	if err != nil {
		return err
	}
	logLine(log, "WDIAG", "cannot find a file that it can do without")
	err = serveObserver(vendor, options)
	logLine(log, "ERROR", fmt.Sprint("observer init fail: ", err))
	return errLogged
}

func openObserverLog() (*os.File, error) {
	if err := os.MkdirAll("log", 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile("log/observer.log", os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
}

func logLine(log io.Writer, level, message string) {
	_, _ = fmt.Fprintf(log, "[%s] %-5s [SERVER] %s\n", time.Now().Format("2006-01-02 15:04:05.000000"), level, message)
}

// serveObserver returns only if it fails.
func serveObserver(vendor installation, options observerOptions) error {
	if options.device != "lo" || options.rootServices != fmt.Sprintf("127.0.0.1:%d:%d", options.rpcPort, options.port) {
		return errors.New("it is not in its own rootservice_list")
	}
	parameters, err := rememberParameters(options)
	if err != nil {
		return err
	}
	standIn := standInOptions(vendor, options, parameters)
	if err := checkObserverCanStart(options.store, standIn); err != nil {
		return err
	}

	rpc, err := listen(context.Background(), server.Loopback, options.rpcPort)
	if err != nil {
		return err
	}
	defer func() { _ = rpc.Close() }()
	if _, err := oceanbase.StartObserver(context.Background(), standIn); err != nil {
		return err
	}
	select {}
}

// rememberParameters returns every parameter that this start or an earlier one was given, and saves them all as an
// observer does.
func rememberParameters(options observerOptions) (map[string]string, error) {
	const file = "etc/observer.config.bin"
	parameters := map[string]string{}
	_ = json.Unmarshal([]byte(kernel.Root(".").Text(file)), &parameters) // the first start has no file
	for assignment := range strings.SplitSeq(options.parameters, ",") {
		name, value, _ := strings.Cut(assignment, "=")
		parameters[name] = value
	}
	parameters["data_dir"] = options.store

	content, err := json.Marshal(parameters)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll("etc", 0o700); err != nil {
		return nil, err
	}
	return parameters, os.WriteFile(file, content, 0o600)
}

func standInOptions(vendor installation, options observerOptions, parameters map[string]string) oceanbase.Options {
	sizeOf := func(name string) bytesize.Size {
		size, _ := bytesize.Parse(parameters[name])
		return size
	}
	cpus, _ := strconv.Atoi(parameters["cpu_count"])
	backend := vendor.MySQL
	backend.Password = db.Secret(vendor.MySQLPassword)
	return oceanbase.Options{
		Backend:      backend,
		Listen:       fmt.Sprint("127.0.0.1:", options.port),
		Version:      vendor.Version,
		Blank:        true,
		Zone:         options.zone,
		File:         filepath.Join(options.store, "sstable", "block_file"),
		Parameters:   parameters,
		CPUs:         cpus,
		MemoryLimit:  sizeOf("memory_limit"),
		SystemMemory: sizeOf("system_memory"),
		LogDisk:      sizeOf("log_disk_size"),
	}
}

// checkObserverCanStart makes the checks with which an observer begins.
func checkObserverCanStart(store string, options oceanbase.Options) error {
	directories := []string{"sstable", "slog", "clog", "../admin"}
	leastMemory := 4 * bytesize.GB
	if strings.HasPrefix(options.Version, "3") {
		directories = []string{"sstable", "slog", "clog", "ilog"}
		leastMemory = 8 * bytesize.GB
	}
	for _, name := range directories {
		if _, err := os.Stat(filepath.Join(store, name)); err != nil {
			return err
		}
	}

	if options.MemoryLimit < leastMemory || options.SystemMemory >= options.MemoryLimit {
		return errors.New("memory limit too small")
	}
	if threads, _ := strconv.Atoi(options.Parameters["net_thread_count"]); threads > 64 {
		return errors.New("Invalid config, value out of [0,64]. name=net_thread_count")
	}
	return nil
}
