//go:build unix

package polled

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// connected returns a listener whose descriptor another has opened, and the two ends of a connection to it.
func connected(t *testing.T) (l net.Listener, client, server net.Conn) {
	host := must(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	defer host.Close()
	file := must(host.File())
	defer file.Close()
	l = must(Listener(must(syscall.Dup(int(file.Fd())))))
	client = must(net.Dial("tcp", host.Addr().String()))
	server = must(l.Accept())
	t.Cleanup(func() {
		l.Close()
		client.Close()
		server.Close()
	})
	return l, client, server
}

func TestMoreThanTheBuffersHoldComesBackWhole(t *testing.T) {
	_, client, server := connected(t)
	sent := bytes.Repeat([]byte("0123456789abcde"), 1<<20)
	go func() {
		must(server.Write(must(io.ReadAll(server))))
		server.Close()
	}()
	must(client.Write(sent))
	if err := client.(*net.TCPConn).CloseWrite(); err != nil {
		t.Fatal(err)
	}
	if got := must(io.ReadAll(client)); !bytes.Equal(got, sent) {
		t.Errorf("%d of %d bytes came back, or others", len(got), len(sent))
	}
}

func TestADeadlineEndsOneRead(t *testing.T) {
	_, client, server := connected(t)
	time.AfterFunc(time.Millisecond, func() { _ = server.SetReadDeadline(time.Now()) })
	letter := []byte{0}
	if _, err := server.Read(letter); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("got %v", err)
	}
	must(server.Write([]byte("w")))
	must(client.Write([]byte("r")))
	if err := server.SetDeadline(time.Time{}); err != nil || must(server.Read(letter)) != 1 || letter[0] != 'r' {
		t.Errorf("afterwards it read %q, with %v", letter, err)
	}
}

func TestClosingEndsAccept(t *testing.T) {
	l, _, _ := connected(t)
	time.AfterFunc(time.Millisecond, func() { l.Close() })
	if _, err := l.Accept(); !errors.Is(err, net.ErrClosed) {
		t.Errorf("got %v", err)
	}
}
