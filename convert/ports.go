package convert

import (
	"slices"
	"strings"

	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/portdata"
)

// withAliases makes each port answer to the name of its tensor too.
func withAliases(ports []format.Port, tensors []string) []format.Port {
	ports = slices.Clone(ports)
	for i, name := range tensors {
		ports[i].Aliases = slices.Concat([]string{name, strings.TrimSuffix(name, ":0")}, ports[i].Aliases)
	}
	return ports
}

// ownName returns the name of the port that answers to name, or else name.
func ownName(ports []format.Port, name string) string {
	if i := portdata.Index(ports, name); i >= 0 {
		return ports[i].Name
	}
	return name
}

func portNames(ports []format.Port) (names []string) {
	for _, port := range ports {
		names = append(names, port.Name)
	}
	return names
}
