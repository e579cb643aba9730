// Package contract is tests alone: what every connection and engine must do.
//
// With DBDYNO_TEST_DB set to a URL, they run on that server and no other. They then make and drop only tables of
// their own, refuse to go on if one of those exists, and change no setting.
package contract
