//go:build unix || wasip1

package polled

import (
	"io"
	"net"
	"syscall"
	"time"
)

// Listener returns the listener with that descriptor, which it closes when it is closed.
func Listener(fd int) (net.Listener, error) {
	s, err := newSocket(fd)
	return listener{s}, err
}

type listener struct{ *socket }

func (listener) Addr() net.Addr { return hostAddress{} }

func (l listener) Accept() (net.Conn, error) {
	var fd int
	err := l.retry(reading, func() (err error) {
		fd, _, err = syscall.Accept(l.fd)
		return err
	})
	if err != nil {
		return nil, err
	}
	s, err := newSocket(fd)
	if err != nil {
		_ = s.Close() // The first error says more.
		return nil, err
	}
	return connection{s}, nil
}

// hostAddress stands for every address, since WASI tells none.
type hostAddress struct{}

func (hostAddress) Network() string { return "tcp" }
func (hostAddress) String() string  { return "host" }

type connection struct{ *socket }

func (connection) LocalAddr() net.Addr  { return hostAddress{} }
func (connection) RemoteAddr() net.Addr { return hostAddress{} }

func (c connection) SetDeadline(t time.Time) error      { return c.setDeadline(t, reading, writing) }
func (c connection) SetReadDeadline(t time.Time) error  { return c.setDeadline(t, reading) }
func (c connection) SetWriteDeadline(t time.Time) error { return c.setDeadline(t, writing) }

func (c connection) Read(p []byte) (n int, err error) {
	err = c.retry(reading, func() (err error) {
		n, err = syscall.Read(c.fd, p)
		return err
	})
	switch {
	case err != nil:
		return 0, err
	case n == 0 && len(p) > 0:
		return 0, io.EOF
	}
	return n, nil
}

func (c connection) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		err = c.retry(writing, func() error {
			n, err := syscall.Write(c.fd, p[written:])
			if err == nil {
				written += n
			}
			return err
		})
	}
	return written, err
}

// CloseWrite tells the peer that nothing more will come.
func (c connection) CloseWrite() error {
	return c.change(func() error { return syscall.Shutdown(c.fd, syscall.SHUT_WR) })
}

func (c connection) Close() error {
	_ = c.CloseWrite() // wazero leaves its own socket open, so the peer would go on waiting.
	return c.socket.Close()
}
