//go:build unix || wasip1

package polled

import (
	"errors"
	"net"
	"os"
	"sync"
	"syscall"
	"time"
)

// The pause between tries grows from the first to the longest, so an idle socket costs little.
const (
	firstPause   = 50 * time.Microsecond
	longestPause = 10 * time.Millisecond
)

const (
	reading = iota
	writing
)

// A socket is a non-blocking descriptor.
type socket struct {
	fd int

	mu        sync.Mutex
	closed    bool
	deadlines [2]time.Time  // For reading and for writing.
	changed   chan struct{} // Closed and replaced to wake those who pause.
}

func newSocket(fd int) (*socket, error) {
	return &socket{fd: fd, changed: make(chan struct{})}, syscall.SetNonblock(fd, true)
}

// retry makes a call until it would not have blocked.
func (s *socket) retry(direction int, call func() error) error {
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		changed, err := s.try(direction, call)
		if !errors.Is(err, syscall.EAGAIN) && !errors.Is(err, syscall.EINTR) {
			return err
		}
		select {
		case <-changed:
		case <-time.After(pause):
		}
	}
}

func (s *socket) try(direction int, call func() error) (changed <-chan struct{}, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch deadline := s.deadlines[direction]; {
	case s.closed:
		return nil, net.ErrClosed
	case !deadline.IsZero() && !time.Now().Before(deadline):
		return nil, os.ErrDeadlineExceeded
	}
	return s.changed, call()
}

// change applies something that those who pause must see.
func (s *socket) change(apply func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return net.ErrClosed
	}
	close(s.changed)
	s.changed = make(chan struct{})
	return apply()
}

func (s *socket) setDeadline(t time.Time, directions ...int) error {
	return s.change(func() error {
		for _, direction := range directions {
			s.deadlines[direction] = t
		}
		return nil
	})
}

func (s *socket) Close() error {
	return s.change(func() error {
		s.closed = true
		return syscall.Close(s.fd)
	})
}
