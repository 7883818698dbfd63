//go:build !wasip1

package main

import (
	"fmt"
	"net"
	"os"
	"strconv"
)

const howToListen = "give --port, --grpc_socket_path or --rest_api_port"

func (f *serveFlags) endpoints() (endpoints []endpoint) {
	at := func(port uint16) string { return net.JoinHostPort(f.host, strconv.Itoa(int(port))) }
	if f.grpcPort != 0 {
		endpoints = append(endpoints, newEndpoint("gRPC", "tcp", at(f.grpcPort), "port"))
	}
	if f.grpcSocket != "" {
		endpoints = append(endpoints, newEndpoint("gRPC", "unix", f.grpcSocket, "grpc_socket_path"))
	}
	if f.restPort != 0 && f.restPort != f.grpcPort {
		endpoints = append(endpoints, newEndpoint("REST", "tcp", at(f.restPort), "rest_api_port"))
	}
	return endpoints
}

func newEndpoint(protocol, network, address, flag string) endpoint {
	return endpoint{protocol, func() (net.Listener, error) {
		if network == "unix" && isDeadSocket(address) {
			_ = os.Remove(address) // If it stays, Listen says so.
		}
		listener, err := net.Listen(network, address)
		if err != nil {
			return nil, fmt.Errorf("%w; stop what is there, or change --%s", err, flag)
		}
		return listener, nil
	}}
}

// isDeadSocket reports whether a path is what a server that was killed has left behind.
func isDeadSocket(path string) bool {
	if info, err := os.Lstat(path); err != nil || info.Mode().Type() != os.ModeSocket {
		return false
	}
	connection, err := net.Dial("unix", path)
	if err == nil {
		connection.Close()
	}
	return err != nil
}
