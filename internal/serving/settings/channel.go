package settings

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"

	"github.com/skerry-ml/skerry/internal/platform"
)

// ChannelOptions reads --grpc_channel_arguments, and warns of those that Go's gRPC does not have.
// The largest message to receive is offered to --max-body.
func (s *Settings) ChannelOptions(list string) (options []grpc.ServerOption, err error) {
	var parameters keepalive.ServerParameters
	var policy keepalive.EnforcementPolicy
	milliseconds := func(d *time.Duration) func(int) {
		return func(n int) { *d = time.Duration(n) * time.Millisecond }
	}
	setters := map[string]func(int){
		"grpc.max_connection_age_ms":                   milliseconds(&parameters.MaxConnectionAge),
		"grpc.max_connection_age_grace_ms":             milliseconds(&parameters.MaxConnectionAgeGrace),
		"grpc.max_connection_idle_ms":                  milliseconds(&parameters.MaxConnectionIdle),
		"grpc.keepalive_time_ms":                       milliseconds(&parameters.Time),
		"grpc.keepalive_timeout_ms":                    milliseconds(&parameters.Timeout),
		"grpc.http2.min_ping_interval_without_data_ms": milliseconds(&policy.MinTime),
		"grpc.keepalive_permit_without_calls":          func(n int) { policy.PermitWithoutStream = n != 0 },
		"grpc.max_concurrent_streams":                  func(n int) { options = append(options, grpc.MaxConcurrentStreams(uint32(n))) },
		"grpc.max_send_message_length":                 func(n int) { options = append(options, grpc.MaxSendMsgSize(n)) },
		"grpc.max_receive_message_length":              func(n int) { err = s.Offer("max-body", strconv.Itoa(n), "--grpc_channel_arguments") },
	}
	for argument := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == ' ' }) {
		name, value, _ := strings.Cut(argument, "=")
		switch n, malformed := strconv.ParseInt(value, 10, 32); {
		case setters[name] == nil:
			s.Warn("%q of --grpc_channel_arguments has no effect", name)
		case malformed != nil:
			return nil, fmt.Errorf("%s of --grpc_channel_arguments must be a whole number, but is %q", name, value)
		case n < 0: // No limit.
			setters[name](math.MaxInt32)
		default:
			setters[name](platform.Int(n))
		}
	}
	return append(options, grpc.KeepaliveParams(parameters), grpc.KeepaliveEnforcementPolicy(policy)), err
}
