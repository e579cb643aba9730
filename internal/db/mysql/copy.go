package mysql

import (
	"context"
	"fmt"

	"github.com/dbdyno/dbdyno/internal/db"
)

// uploadBlock is about the size of a packet of LOAD DATA.
const uploadBlock = 64 << 10

// uploadRefusals lists the codes with which servers forbid LOAD DATA LOCAL.
var uploadRefusals = []string{
	"1148", // ER_NOT_ALLOWED_COMMAND
	"3948", // MySQL's ER_CLIENT_LOCAL_FILES_DISABLED
	"4166", // MariaDB's ER_LOAD_INFILE_CAPABILITY_DISABLED
	"1235", // OceanBase's ER_NOT_SUPPORTED_YET
}

// Copy streams the rows as LOAD DATA LOCAL, or as multi-row INSERTs where the server forbids that.
// A table with AUTO_INCREMENT gets INSERTs too: MariaDB would let only one LOAD DATA at a time into it.
func (c *conn) Copy(ctx context.Context, table *db.Table, rows db.Rows) (int64, error) {
	if c.refusesUpload || table.Sequence != "" {
		return c.Insert(ctx, table, rows)
	}
	count, err := c.upload(ctx, table, rows)
	if db.RefusedWith(err, uploadRefusals...) {
		c.refusesUpload = true
		return c.Insert(ctx, table, rows)
	}
	return count, err
}

// upload sends the generated rows whatever file the server asks for: no local file is ever opened.
func (c *conn) upload(ctx context.Context, table *db.Table, rows db.Rows) (count int64, err error) {
	c.log.Load(ctx, table, "LOAD DATA")
	finish := c.interruptWhenDone(ctx)
	defer finish(&err)

	// All text is ASCII, which "binary" lets the server store without converting it.
	sql := "LOAD DATA LOCAL INFILE 'dbdyno' INTO TABLE " + table.Name +
		" CHARACTER SET binary (" + table.ColumnList() + ")"
	if err := c.send(comQuery, sql); err != nil {
		return 0, err
	}
	request, err := c.readOutcome()
	if err != nil {
		return 0, err
	}
	if !request.upload {
		return 0, lost(errMalformed)
	}

	count, err = c.streamRows(rows)
	if err != nil {
		return 0, lost(err)
	}
	return count, c.confirmStored(ctx, count)
}

// streamRows sends the rows in packets. It leaves the last packets queued.
func (c *conn) streamRows(rows db.Rows) (int64, error) {
	var count int64
	sequence := c.sequence + 1
	c.beginPacket(sequence)
	for row := range rows {
		count++
		c.out = appendLine(c.out, row)
		if c.payloadSize() < uploadBlock {
			continue
		}
		c.endPacket()
		if err := c.flush(); err != nil {
			return 0, err
		}
		sequence++
		c.beginPacket(sequence)
	}

	// An empty packet ends the data.
	if c.payloadSize() > 0 {
		c.endPacket()
		c.beginPacket(sequence + 1)
	}
	c.endPacket()
	return count, nil
}

// confirmStored sends what is queued and makes sure that the server stored the rows as they are. LOAD DATA LOCAL
// skips duplicates and cuts values with no more than a warning.
func (c *conn) confirmStored(ctx context.Context, rows int64) error {
	if err := c.flush(); err != nil {
		return lost(err)
	}
	end, err := c.readOutcome()
	if err != nil {
		return err
	}
	if end.warnings > 0 {
		if err := c.checkWarnings(ctx); err != nil {
			return err
		}
	}
	if int64(end.affected) != rows {
		return fmt.Errorf("the server stored %d of %d rows", end.affected, rows)
	}
	return nil
}

// checkWarnings fails if the last statement's warnings say anything about its rows.
func (c *conn) checkWarnings(ctx context.Context) error {
	const code, message, width = 1, 2, 3
	const unsafeForBinlog = "1592"

	warnings, err := c.Query(ctx, "SHOW WARNINGS LIMIT 10")
	if err != nil {
		return err
	}
	for _, warning := range warnings {
		if len(warning) == width && warning[code] != unsafeForBinlog {
			return fmt.Errorf("the server changed or skipped rows: %s (%s)", warning[message], warning[code])
		}
	}
	return nil
}

// appendLine appends a row in LOAD DATA's default format.
func appendLine(b []byte, row []db.Value) []byte {
	for i := range row {
		cell := &row[i]
		switch cell.Kind {
		case db.KindNull:
			b = append(b, `\N`...)
		case db.KindText:
			b = appendEscaped(b, cell.Bytes)
		default:
			b = cell.AppendText(b)
		}
		b = append(b, '\t')
	}
	b[len(b)-1] = '\n'
	return b
}

func appendEscaped(b, text []byte) []byte {
	if !needsEscapes(text) {
		return append(b, text...)
	}
	for _, c := range text {
		if c == '\\' || c == '\t' || c == '\n' {
			b = append(b, '\\')
		}
		b = append(b, c)
	}
	return b
}
