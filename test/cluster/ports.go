package cluster

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

const loopback = "127.0.0.1"

// Linux and macOS give outgoing connections ports from 32768 up, so none of
// those can take one of ours while its server is starting or down.
const (
	firstPort = 20000
	lastPort  = 32767
)

// claims holds a UDP socket on each port handed out. It is a lock that other
// processes see, that leaves the TCP port free, and that dies with this process.
var claims struct {
	sync.Mutex
	sockets []net.PacketConn
}

// FreePort returns a free TCP port on loopback. While this process lives, no
// other call returns the same port, here or in another process.
func FreePort() (int, error) {
	var err error
	for range 200 {
		port := firstPort + rand.IntN(lastPort-firstPort+1)
		if err = claim(port); err == nil {
			return port, nil
		}
	}
	return 0, fmt.Errorf("find a free port: %w", err)
}

// FreeAddress is FreePort in the form "127.0.0.1:port".
func FreeAddress() (string, error) {
	port, err := FreePort()
	if err != nil {
		return "", err
	}
	return address(port), nil
}

func claim(port int) error {
	socket, err := net.ListenPacket("udp4", address(port))
	if err != nil {
		return err
	}
	// Dial rather than listen: a child forked at that moment would hold a
	// listener open after we had closed it.
	if conn, err := net.Dial("tcp4", address(port)); err == nil {
		return errors.Join(fmt.Errorf("port %d is in use", port), conn.Close(), socket.Close())
	}
	claims.Lock()
	defer claims.Unlock()
	claims.sockets = append(claims.sockets, socket)
	return nil
}

// assignPorts sets each of its arguments to a free port.
func assignPorts(ports ...*int) (err error) {
	for _, port := range ports {
		if *port, err = FreePort(); err != nil {
			return err
		}
	}
	return nil
}

func address(port int) string {
	return net.JoinHostPort(loopback, strconv.Itoa(port))
}
