package postgres

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/jackc/pgx/v5/pgproto3"
)

// handshake stands between pgconn and the server for the first message each way, and passes on all others.
type handshake struct {
	reader io.Reader
	writer io.Writer
	// gauss makes the startup message ask for gaussProtocol.
	gauss bool
	// answer returns the password to send for the server's first message, or the empty string to leave it to pgconn.
	answer func(kind byte, body []byte) (string, error)

	sentFirst, readFirst bool
	// unread is what has been read from the server and not yet by pgconn.
	unread []byte
}

func (h *handshake) Write(message []byte) (int, error) {
	if h.gauss && !h.sentFirst {
		const versionAt = 4
		h.sentFirst = true
		message = bytes.Clone(message)
		binary.BigEndian.PutUint32(message[versionAt:], gaussProtocol)
	}
	return h.writer.Write(message)
}

func (h *handshake) Read(buffer []byte) (int, error) {
	if !h.readFirst {
		h.readFirst = true
		if err := h.handleFirstMessage(); err != nil {
			return 0, err
		}
	}
	if len(h.unread) == 0 {
		return h.reader.Read(buffer)
	}
	n := copy(buffer, h.unread)
	h.unread = h.unread[n:]
	return n, nil
}

// handleFirstMessage answers the server's first message, or leaves it in unread.
func (h *handshake) handleFirstMessage() error {
	const headerSize, lengthSize, maxBodySize = 5, 4, 1 << 10

	h.unread = make([]byte, headerSize)
	if _, err := io.ReadFull(h.reader, h.unread); err != nil {
		return err
	}
	bodySize := binary.BigEndian.Uint32(h.unread[1:]) - lengthSize
	if bodySize > maxBodySize {
		return nil
	}
	h.unread = append(h.unread, make([]byte, bodySize)...)
	body := h.unread[headerSize:]
	if _, err := io.ReadFull(h.reader, body); err != nil {
		return err
	}

	proof, err := h.answer(h.unread[0], body)
	if err != nil || proof == "" {
		return err
	}
	h.unread = nil
	if err := h.sendPassword(proof); err != nil {
		return fmt.Errorf("send the password: %w", err)
	}
	return nil
}

func (h *handshake) sendPassword(password string) error {
	message := pgproto3.PasswordMessage{Password: password}
	encoded, err := message.Encode(nil)
	if err != nil {
		return err
	}
	_, err = h.writer.Write(encoded)
	return err
}
