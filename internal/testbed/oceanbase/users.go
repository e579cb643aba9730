package oceanbase

import "slices"

// passwordLiteral matches a string literal, and captures what is between its quotes.
const passwordLiteral = `'((?:[^'\\]|''|\\.)*)'`

func (t *tenant) hasUser(name string) bool {
	_, exists := t.Passwords[name]
	return exists
}

func (c *session) createUser(match []string) *sqlError {
	user, password := match[1], match[2]
	if c.tenant.hasUser(user) {
		return generalError(1396, "Operation CREATE USER failed for '%s'@'%%'", user)
	}
	c.tenant.Passwords[user] = unescape(password)
	return nil
}

func (c *session) setPassword(match []string) *sqlError {
	user, password := match[1], match[2]
	if !c.tenant.hasUser(user) {
		return generalError(1396, "Operation ALTER USER failed for '%s'", user)
	}
	c.tenant.Passwords[user] = unescape(password)
	return nil
}

func (c *session) lockUser(match []string) *sqlError {
	user := match[1]
	if !c.tenant.hasUser(user) {
		return generalError(1396, "Operation ALTER USER failed for '%s'", user)
	}
	c.tenant.LockedUsers = append(c.tenant.LockedUsers, user)
	return nil
}

// grantAll changes nothing: here every user but root has rights on tables alone.
func (c *session) grantAll(match []string) *sqlError {
	if !c.tenant.hasUser(match[1]) {
		return stateError(1133, "42000", "Can't find any matching row in the user table")
	}
	return nil
}

// usersView lists a tenant's accounts. Every tenant has one of the vendor's, which is locked.
func usersView(t *tenant) string {
	rows := []row{values("ORAAUDITOR", "%", 1)}
	for name := range t.Passwords {
		rows = append(rows, values(name, "%", oneOrZero(slices.Contains(t.LockedUsers, name))))
	}
	return table("user_name host is_locked", rows...)
}
