package alloc

import (
	"bufio"
	"errors"
	"io"
)

var errEscaped = errors.New("the user ended the session")

// escaper reads keys. At the start of a line, its character and a dot end the
// session, and the character twice stands for itself.
type escaper struct {
	keys      *bufio.Reader
	character byte
	quit      func()
	midLine   bool
}

func newEscaper(keys io.Reader, character byte, quit func()) *escaper {
	return &escaper{keys: bufio.NewReader(keys), character: character, quit: quit}
}

// Read waits for one key, and adds those that have come already.
func (e *escaper) Read(p []byte) (n int, err error) {
	for ; n < len(p) && (n == 0 || e.keys.Buffered() > 0); n++ {
		if p[n], err = e.next(); err != nil {
			break
		}
	}
	return n, err
}

func (e *escaper) next() (byte, error) {
	key, err := e.keys.ReadByte()
	if err == nil && key == e.character && !e.midLine {
		switch second, _ := e.keys.Peek(1); string(second) {
		case ".":
			e.quit()
			return 0, errEscaped
		case string([]byte{e.character}):
			_, err = e.keys.Discard(1)
		}
	}
	e.midLine = key != '\r' && key != '\n'
	return key, err
}
