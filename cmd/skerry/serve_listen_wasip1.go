package main

import (
	"net"
	"syscall"

	"github.com/skerry-ml/skerry/internal/serving/polled"
)

const howToListen = "under WASI the host must open a listener, as with wazero run -listen=127.0.0.1:8501"

// endpoints returns the host's listeners, since a module can open none: the first for REST, and any others for gRPC.
func (*serveFlags) endpoints() (endpoints []endpoint) {
	protocol := "REST"
	var stat syscall.Stat_t
	for fd := syscall.Stderr + 1; syscall.Fstat(fd, &stat) == nil; fd++ {
		if stat.Filetype == syscall.FILETYPE_SOCKET_STREAM {
			endpoints = append(endpoints, endpoint{protocol, func() (net.Listener, error) { return polled.Listener(fd) }})
			protocol = "gRPC"
		}
	}
	return endpoints
}
