package standin_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/dbdyno/dbdyno/internal/base/bytesize"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/host/kernel"
	"github.com/dbdyno/dbdyno/internal/testbed/oceanbase"
)

// observer listens on loopback alone, where the real one takes all addresses. Its cluster is in the data file, and its
// tables in a MySQL that all share.
func observer(i installation) error {
	fmt.Fprintln(os.Stderr, strings.Join(os.Args, " "))
	flags := pflag.NewFlagSet("observer", pflag.ContinueOnError)
	version, foreground := flags.BoolP("version", "V", false, ""), flags.BoolP("nodaemon", "N", false, "")
	port, rpc, cluster := flags.IntP("mysql_port", "p", 2881, ""), flags.IntP("rpc_port", "P", 2882, ""), flags.IntP("cluster_id", "c", 0, "")
	zone, store, device := flags.StringP("zone", "z", "", ""), flags.StringP("data_dir", "d", "store", ""), flags.StringP("devname", "i", "bond0", "")
	roots, options, _ := flags.StringP("rs_list", "r", "", ""), flags.StringP("optstr", "o", "", ""), flags.StringP("appname", "n", "", "")
	switch err := flags.Parse(os.Args[1:]); {
	case err != nil:
		return err
	case *version:
		fmt.Fprintf(os.Stderr, "observer (%s %s)\n\nREVISION: 1-0\n", i.Product, i.Version)
		return nil
	case min(*port, *rpc) <= 1024 || max(*port, *rpc) > 65535 || *cluster < 1:
		return errors.New("port number should greater than 1024 and less than 65536, and cluster id in range [1,4294967295]")
	case !*foreground: // it would go on in the background
		return nil
	}
	if err := errors.Join(os.MkdirAll("log", 0o700), os.MkdirAll("etc", 0o700)); err != nil {
		return err
	}
	// From here on it says nothing but in its own log.
	log, err := os.OpenFile("log/observer.log", os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	logf := func(level, format string, args ...any) {
		_, _ = fmt.Fprintf(log, "[%s] %-5s [SERVER] %s\n", time.Now().Format("2006-01-02 15:04:05.000000"), level, fmt.Sprintf(format, args...))
	}
	logf("WDIAG", "cannot find a file that it can do without")
	if *device != "lo" || *roots != fmt.Sprintf("127.0.0.1:%d:%d", *rpc, *port) {
		err = errors.New("it is not in its own rootservice_list")
	} else {
		i.MySQL.Password = db.Secret(i.MySQLPassword)
		err = observe(oceanbase.Options{Backend: i.MySQL, Listen: fmt.Sprint("127.0.0.1:", *port), Version: i.Version, Blank: true, Zone: *zone,
			File: filepath.Join(*store, "sstable", "block_file")}, *store, *options, *rpc)
	}
	logf("ERROR", "observer init fail: %v", err)
	os.Exit(1)
	return nil
}

// observe returns only if it fails. As an observer does, it remembers each option that it has once been given.
func observe(o oceanbase.Options, store, options string, rpc int) (err error) {
	const remembered = "etc/observer.config.bin"
	o.Parameters = map[string]string{}
	_ = json.Unmarshal([]byte(kernel.Root(".").Text(remembered)), &o.Parameters) // the first start has none
	for option := range strings.SplitSeq(options+",data_dir="+store, ",") {
		name, value, _ := strings.Cut(option, "=")
		o.Parameters[name] = value
	}
	text, _ := json.Marshal(o.Parameters)
	size := func(name string) bytesize.Size {
		size, _ := bytesize.Parse(o.Parameters[name])
		return size
	}
	o.CPUs, _ = strconv.Atoi(o.Parameters["cpu_count"])
	o.MemoryLimit, o.SystemMemory, o.LogDisk = size("memory_limit"), size("system_memory"), size("log_disk_size")
	directories, least := []string{"sstable", "slog", "clog", "../admin"}, 4*bytesize.GB
	if o.Version[0] == '3' {
		directories, least = append(directories[:3], "ilog"), 8*bytesize.GB
	}
	for _, name := range directories {
		_, missing := os.Stat(filepath.Join(store, name))
		err = errors.Join(err, missing)
	}
	threads, _ := strconv.Atoi(o.Parameters["net_thread_count"])
	switch err = errors.Join(err, os.WriteFile(remembered, text, 0o600)); {
	case err != nil:
		return err
	case o.MemoryLimit < least || o.SystemMemory >= o.MemoryLimit:
		return errors.New("memory limit too small")
	case threads > 64:
		return errors.New("Invalid config, value out of [0,64]. name=net_thread_count")
	}
	if _, err := new(net.ListenConfig).Listen(context.Background(), "tcp", fmt.Sprint("127.0.0.1:", rpc)); err != nil {
		return err
	}
	if _, err := oceanbase.Observe(context.Background(), o); err != nil {
		return err
	}
	select {}
}
