package server

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/dbdyno/dbdyno/internal/base/durable"
	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/job/option"
)

// Account is the system's user that a server runs as.
type Account struct {
	Name string `json:"name"`
	UID  int    `json:"uid"`
	GID  int    `json:"gid"`
}

func accountName(uid int) string {
	if found, err := user.LookupId(strconv.Itoa(uid)); err == nil {
		return found.Username
	}
	return "user " + strconv.Itoa(uid)
}

// FindAccount returns the named account. Without a name, root gets nobody, and any other user gets their own account.
// The account that a product's package makes is no default, since it owns the machine's real databases.
func FindAccount(name string) (Account, error) {
	own := Account{Name: accountName(os.Geteuid()), UID: os.Geteuid(), GID: os.Getegid()}
	if own.UID == 0 {
		return findUnprivilegedAccount(name)
	}
	if name != "" && name != own.Name {
		return Account{}, spelling.Errorf("%v: only root can run a server as another user", option.User.With(name))
	}
	return own, nil
}

func findUnprivilegedAccount(name string) (Account, error) {
	const nobodyID = 65534
	found, err := user.Lookup(cmp.Or(name, "nobody"))
	switch {
	case err != nil && name == "":
		return Account{Name: "nobody", UID: nobodyID, GID: nobodyID}, nil
	case err != nil:
		return Account{}, spelling.Errorf("%v: %w", option.User, err)
	case found.Uid == "0":
		return Account{}, spelling.Errorf("%v: a server does not run as root; name an unprivileged user",
			option.User.With(name))
	}
	uid, uidErr := strconv.Atoi(found.Uid)
	gid, gidErr := strconv.Atoi(found.Gid)
	return Account{Name: found.Username, UID: uid, GID: gid}, errors.Join(uidErr, gidErr)
}

// isOther reports whether dbdyno itself runs as another user.
func (a Account) isOther() bool { return a.UID != os.Geteuid() }

func (a Account) credential() *syscall.Credential {
	if !a.isOther() {
		return nil
	}
	return &syscall.Credential{Uid: uint32(a.UID), Gid: uint32(a.GID)}
}

// Give makes the account the owner of a file.
func (a Account) Give(path string) error {
	if !a.isOther() {
		return nil
	}
	return os.Lchown(path, a.UID, a.GID)
}

// makeDirectory makes a directory that only the account can enter.
func (a Account) makeDirectory(path string) error {
	if err := os.Mkdir(path, 0o700); err != nil {
		return err
	}
	return a.Give(path)
}

// readFile reads a file with the account's rights.
func (a Account) readFile(path string) ([]byte, error) {
	var content []byte
	err := a.Do(func() (err error) {
		content, err = os.ReadFile(path)
		return err
	})
	return content, err
}

// writeFile replaces a file durably, with the account's rights.
func (a Account) writeFile(path string, content []byte) error {
	return a.Do(func() error { return durable.Write(path, content, 0o600) })
}

// walk is filepath.WalkDir with the account's rights.
func (a Account) walk(directory string, visit fs.WalkDirFunc) error {
	return a.Do(func() error { return filepath.WalkDir(directory, visit) })
}

// checkCanEnter fails if the account cannot enter a directory, and names the directory that is in its way.
func (a Account) checkCanEnter(directory string) error {
	if parent := filepath.Dir(directory); parent != directory {
		if err := a.checkCanEnter(parent); err != nil {
			return err
		}
	}
	err := a.Do(func() error {
		_, err := os.Stat(directory + "/.")
		return err
	})
	if errors.Is(err, fs.ErrPermission) {
		return a.cannotEnterError(directory)
	}
	return nil
}

func (a Account) cannotEnterError(directory string) error {
	problem := fmt.Sprintf("the server runs as %s, who cannot enter %s", a.Name, directory)
	if a.isOther() {
		problem = "a database must not run as root, so " + problem
	}
	if info, err := os.Stat(directory); err == nil && statOf(info).Uid == 0 {
		return fmt.Errorf("%s; use a place such as /srv or /var/tmp, or open it with `chmod o+x`", problem)
	}
	return spelling.Errorf("%s; use a place such as /srv or /var/tmp, name that directory's owner with %v, "+
		"or open it with `chmod o+x`", problem, option.User)
}
