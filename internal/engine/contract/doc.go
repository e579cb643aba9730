// Package contract has only tests: what every product in engine/all, and every connection to one, must do.
//
// With DBDYNO_TEST_DB set to a URL, the tests that need a server run on that server and no other. They then make and
// drop only tables of their own, refuse to go on if one of those exists, and change no setting.
package contract
