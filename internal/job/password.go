package job

import (
	"cmp"

	"github.com/dbdyno/dbdyno/internal/base/spelling"
	"github.com/dbdyno/dbdyno/internal/base/textfile"
	"github.com/dbdyno/dbdyno/internal/db"
	"github.com/dbdyno/dbdyno/internal/job/option"
)

// PasswordVariable is the variable of the environment that may hold the database's password.
const PasswordVariable = "DBDYNO_PASSWORD"

// FindPassword gives a target its password: that of the file, if one is named, or else its own, or else that of the
// environment.
func FindPassword(target *db.Target, file string, env Environment) error {
	if file == "" {
		target.Password = cmp.Or(target.Password, db.Secret(env.Getenv(PasswordVariable)))
		return nil
	}
	password, err := readPassword(file, env)
	target.Password = password
	return err
}

// readPassword returns the first line of a file that is not empty, however an editor saved the file.
func readPassword(path string, env Environment) (db.Secret, error) {
	lines, err := textfile.Read(path)
	if err != nil {
		return "", spelling.Errorf("%v: %w", option.PasswordFile, err)
	}
	for _, line := range lines {
		password := textfile.Trim(line.Text)
		if password == "" {
			continue
		}
		if err := textfile.CheckEncoding(password); err != nil {
			return "", spelling.Errorf("%v: %s:%d: %w", option.PasswordFile, path, line.Number, err)
		}
		if password != line.Text {
			env.Notef("note: %s:%d: the blanks around the password are left out; if they belong to it, use %s",
				path, line.Number, PasswordVariable)
		}
		return db.Secret(password), nil
	}
	return "", spelling.Errorf("%v: %s is empty", option.PasswordFile, path)
}
