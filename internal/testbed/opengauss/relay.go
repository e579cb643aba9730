package opengauss

import (
	"bytes"
	"context"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
)

// relay passes a session's messages on, each direction in a goroutine of its own.
//
// With the fault GoOnAfterError it adds a Sync after each Execute, so that PostgreSQL does not skip what follows an
// error, and keeps the answers to those from the client.
type relay struct {
	*StandIn
	client, server *peer
	// readyWanted says of each ReadyForQuery to come whether the client asked for it. Only that fault uses it.
	readyWanted chan bool
}

func (r *relay) forwardRequests(ctx context.Context) {
	for {
		kind, body, err := r.client.receive()
		if err != nil {
			return
		}
		if kind == msgQuery || kind == msgSync {
			r.expectReady(ctx, true)
		}
		r.server.send(kind, r.translateRequest(kind, body))
		if kind == msgExecute && r.options.GoOnAfterError {
			r.expectReady(ctx, false)
			r.server.send(msgSync, nil)
		}

		if r.client.in.Buffered() > 0 {
			continue
		}
		if err := r.server.Flush(); err != nil {
			return
		}
	}
}

func (r *relay) expectReady(ctx context.Context, wanted bool) {
	if !r.options.GoOnAfterError {
		return
	}
	_ = r.server.Flush() // the channel may be full until the server has answered
	select {
	case r.readyWanted <- wanted:
	case <-ctx.Done():
	}
}

func (r *relay) translateRequest(kind byte, body []byte) []byte {
	switch {
	case kind == msgQuery:
		sql, _ := cutString(string(body))
		return []byte(r.translate(sql) + "\x00")
	case kind == msgParse:
		name, rest := cutString(string(body))
		sql, types := cutString(rest)
		return []byte(name + "\x00" + r.translate(sql) + "\x00" + types)
	case kind == msgBind && r.likeOracle():
		return withEmptyAsNull(body)
	default:
		return body
	}
}

// withEmptyAsNull makes NULL of the empty parameters in a Bind.
func withEmptyAsNull(body []byte) []byte {
	var bind pgproto3.Bind
	if err := bind.Decode(body); err != nil {
		return body
	}
	for i, parameter := range bind.Parameters {
		if len(parameter) == 0 {
			bind.Parameters[i] = nil
		}
	}
	message, _ := bind.Encode(nil)
	return message[messageHeaderSize:]
}

func (r *relay) forwardAnswers() {
	for {
		kind, body, err := r.server.receive()
		if err != nil {
			_ = r.client.Flush()
			return
		}
		r.forwardAnswer(kind, body)

		if r.server.in.Buffered() > 0 {
			continue
		}
		if err := r.client.Flush(); err != nil {
			return
		}
	}
}

func (r *relay) forwardAnswer(kind byte, body []byte) {
	switch {
	case kind == msgError || kind == msgNotice:
		body = translateError(body)
	case kind == msgDataRow:
		body = withoutLeadingZeros(body)
	case kind == msgReadyForQuery && r.options.GoOnAfterError:
		if wanted := <-r.readyWanted; !wanted {
			return
		}
	}
	r.client.send(kind, body)
}

var fraction = regexp.MustCompile(`^(-?)0(\.\d+)$`)

// withoutLeadingZeros writes 0.5 as .5 in a DataRow, as openGauss does.
func withoutLeadingZeros(body []byte) []byte {
	if !bytes.Contains(body, []byte("0.")) {
		return body
	}
	var row pgproto3.DataRow
	if err := row.Decode(body); err != nil {
		return body
	}
	for i, cell := range row.Values {
		if fraction.Match(cell) {
			row.Values[i] = fraction.ReplaceAll(cell, []byte("$1$2"))
		}
	}
	message, _ := row.Encode(nil)
	return message[messageHeaderSize:]
}

// translateError turns PostgreSQL's error or notice into openGauss's.
func translateError(body []byte) []byte {
	fields := map[byte]string{}
	for field := range strings.SplitSeq(string(body), "\x00") {
		if field != "" {
			fields[field[0]] = field[1:]
		}
	}
	severity := fields['S']
	original := sqlError{code: fields['C'], message: fields['M']}

	if own := recoverError(original.message); own != nil {
		return own.body(severity, "")
	}
	switch {
	case original.code == "55P03" && strings.Contains(original.message, "lock timeout"):
		return newError("YY003", "Lock wait timeout").body(severity, "")
	case original.code == "57P05": // an idle session's timeout
		return newError("57P01", "terminating connection due to administrator command").body(severity, "")
	default:
		return original.body(severity, fields['D'])
	}
}
