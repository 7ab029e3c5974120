package cli

import (
	"errors"
	"regexp"
)

// hostPort is the value of --scaler-address.
type hostPort string

var hostPortForm = regexp.MustCompile(`^(dns:///)?([A-Za-z0-9_.-]+|\[[0-9A-Fa-f:.]+\]):[0-9]{1,5}$`)

func (h *hostPort) String() string { return string(*h) }
func (*hostPort) Type() string     { return "HOST:PORT" }

func (h *hostPort) Set(text string) error {
	if !hostPortForm.MatchString(text) {
		return errors.New("write it as in neaptide.keda:9090")
	}
	*h = hostPort(text)
	return nil
}
