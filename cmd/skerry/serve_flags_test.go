package main

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/skerry-ml/skerry/internal/serving/servable"
	"github.com/skerry-ml/skerry/internal/serving/server"
	"github.com/skerry-ml/skerry/internal/serving/servingtest"
	"github.com/skerry-ml/skerry/internal/serving/settings"
)

// tensorFlowServingFlags are those of tensorflow_serving/model_servers/main.cc, with the defaults of
// server.h. One that depends on the number of CPUs is left out.
var tensorFlowServingFlags = strings.Fields(`port=8500 grpc_socket_path= rest_api_port=0 rest_api_num_threads
	rest_api_timeout_in_ms=30000 rest_api_enable_cors_support=false enable_batching=false
	allow_version_labels_for_unavailable_models=false batching_parameters_file= enable_per_model_batching_parameters=false
	model_config_file= model_config_file_poll_wait_seconds=0 model_name=default model_base_path= num_load_threads=0
	num_unload_threads=0 max_num_load_retries=5 load_retry_interval_micros=60000000 file_system_poll_wait_seconds=1
	flush_filesystem_caches=true tensorflow_session_parallelism=0 tensorflow_session_config_file=
	tensorflow_intra_op_parallelism=0 tensorflow_inter_op_parallelism=0 use_alts_credentials=false ssl_config_file=
	platform_config_file= per_process_gpu_memory_fraction=0 saved_model_tags grpc_channel_arguments= grpc_max_threads
	enable_model_warmup=true num_request_iterations_for_warmup version=false monitoring_config_file=
	remove_unused_fields_from_bundle_metagraph=true prefer_tflite_model=false num_tflite_pools
	num_tflite_interpreters_per_pool=1 enable_signature_method_name_check=false xla_cpu_compilation_enabled=false
	xla_gpu_compilation_enabled=false enable_profiler=true thread_pool_factory_config_file= mixed_precision=
	skip_initialize_tpu=false enable_grpc_healthcheck_service=false enable_serialization_as_tensor_content=false`)

// fateOf tells what becomes of a flag that is given some other value than its default.
func fateOf(t *testing.T, flag *pflag.Flag) string {
	value := "3"
	switch {
	case flag.Value.Type() == "bool":
		value = fmt.Sprint(flag.DefValue == "false")
	case flag.Name == "grpc_channel_arguments":
		value = "grpc.max_connection_age_ms=2000"
	}
	switch got := call(t, "serve", "--print-config", "--enable_batching", "--"+flag.Name+"="+value); {
	case got.status == exitBadUsage && strings.Contains(got.stderr, "is refused"):
		return "Refused"
	case got.status == exitDone && strings.Contains(got.stderr, "--"+flag.Name+" has no effect"):
		return "Ignored"
	case got.status == exitDone && got.stderr == "":
		return "Honoured"
	default:
		return fmt.Sprint(got)
	}
}

func TestTheMigrationTableIsTrue(t *testing.T) {
	manual, flags := readText(t, "../../docs/serving.md"), serveCommand().Flags()
	rows := regexp.MustCompile("(?m)^\\| `--\\w+` \\| (Honoured|Ignored|Refused) \\|").FindAllString(manual, -1)
	if len(rows) != len(tensorFlowServingFlags) {
		t.Errorf("docs/serving.md has %d of TensorFlow Serving's %d flags", len(rows), len(tensorFlowServingFlags))
	}
	for _, original := range tensorFlowServingFlags {
		name, value, hasDefault := strings.Cut(original, "=")
		flag := flags.Lookup(name)
		if flag == nil || hasDefault && flag.DefValue != value {
			t.Fatalf("--%s is %+v", original, flag)
		}
		if row := fmt.Sprintf("| `--%s` | %s |", name, fateOf(t, flag)); !slices.Contains(rows, row) {
			t.Errorf("docs/serving.md lacks %s", row)
		}
	}
	for _, unused := range settings.UnusedFlags() {
		wantAll(t, strings.ReplaceAll(manual, "`", ""), unused.Reason)
	}
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Name != "help" && !strings.Contains(manual, "`--"+flag.Name) {
			t.Errorf("docs/serving.md lacks --%s", flag.Name)
		}
	})
}

func TestFlagsReachWhatTheySet(t *testing.T) {
	lender := httptest.NewTLSServer(nil) // Of a certificate.
	lender.Close()
	certificate := lender.TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	servingtest.Check(t, err)
	keys := "--ssl_config_file=" + tempFile(t, "ssl.config", fmt.Sprintf("server_key: %q server_cert: %q",
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]})))

	var c server.Config
	var load servable.Options
	for line, holds := range map[string]func() bool{
		"": func() bool {
			return load.WarmUps == 1 && c.Batching == nil && c.MetricsPath == "" && c.Models.Poll == time.Second
		},
		keys:                                            func() bool { return c.GRPCTLS != nil && c.RESTTLS == nil },
		keys + " --rest-tls":                            func() bool { return c.GRPCTLS != nil && c.RESTTLS != nil },
		"--metrics":                                     func() bool { return c.MetricsPath == "/monitoring/prometheus/metrics" },
		"--rest_api_timeout_in_ms=7":                    func() bool { return c.RESTTimeout == 7*time.Millisecond },
		"--rest_api_enable_cors_support":                func() bool { return c.CORS },
		"--enable_grpc_healthcheck_service":             func() bool { return c.HealthService },
		"--enable_batching=True":                        func() bool { return c.Batching != nil && load.ProveRows },
		"--enable_signature_method_name_check":          func() bool { return c.Conventions.CheckMethods },
		"--enable_serialization_as_tensor_content":      func() bool { return c.Conventions.TensorContent },
		"--allow_version_labels_for_unavailable_models": func() bool { return c.Models.EarlyLabels },
		"--num_load_threads=3 --max_num_load_retries=4": func() bool { return c.Models.Loads == 3 && c.Models.Retries == 4 },
		"--load_retry_interval_micros=9":                func() bool { return c.Models.RetryInterval == 9*time.Microsecond },
		"--file_system_poll_wait_seconds -1":            func() bool { return c.Models.Poll == 0 },
		"--saved_model_tags=serve,gpu":                  func() bool { return slices.Equal(load.Engine.Tags, []string{"serve", "gpu"}) },
		"--prefer_tflite_model":                         func() bool { return load.PreferLite },
		"--enable_model_warmup=0":                       func() bool { return load.WarmUps == 0 },
		"--num_request_iterations_for_warmup=3":         func() bool { return load.WarmUps == 3 },
		"--tensorflow_session_parallelism=3":            func() bool { return load.Engine.Threads == 3 },
		"--tensorflow_intra_op_parallelism=2":           func() bool { return load.Engine.Threads == 2 },
	} {
		f, flags := &serveFlags{}, pflag.NewFlagSet("", pflag.ContinueOnError)
		f.define(flags)
		given, err := f.read(flags, strings.Fields(line))
		servingtest.Check(t, err)
		c, err = f.serverConfig(nil, nil)
		if load = f.loadOptions(); err != nil || len(given.Warnings) > 0 || !holds() {
			t.Errorf("%q gives %+v, %+v, %q and %v", line, c, load, given.Warnings, err)
		}
	}
}

func TestWhereSettingsComeFrom(t *testing.T) {
	file := tempFile(t, "skerry.config", `port: 1 rest_api_port: 2 model_name: "file" enable_model_warmup: false max_memory: "1KiB"`)
	t.Setenv("SKERRY_CONFIG", file)
	t.Setenv("SKERRY_REST_API_PORT", "20")
	t.Setenv("SKERRY_MODEL_NAME", "environment")
	t.Setenv("SKERRY_PORT", "tcp://10.0.0.1:8500")
	t.Setenv("MODEL_BASE_PATH", "/only/under/the/other/name")
	printed := succeed(t, "serve", "--print-config", "--model-name=first", "--model_name", "default")
	wantAll(t, strings.Join(strings.Fields(printed), " "),
		`model_name: "default" # from the command line`,
		"rest_api_port: 20 # from SKERRY_REST_API_PORT",
		" port: 1 # from "+file,
		"enable_model_warmup: false # from "+file,
		`max_memory: "1024" # from `+file,
		`model_base_path: "" # from the default`,
		`host: "" # from the default`)
}

func TestThePrintedSettingsAreAFileOfSettings(t *testing.T) {
	values := func(printed string) string {
		return regexp.MustCompile(`(?m) +# from .*$|^config: .*$`).ReplaceAllString(printed, "")
	}
	printed := succeed(t, "serve", "--print-config", "--model_name=\"é\"\\n #", "--settle=90s", "--isolate", "--log-level=warn")
	if again := succeed(t, "serve", "--print-config", "--config", tempFile(t, "printed", printed)); values(again) != values(printed) {
		t.Errorf("got\n%s\nwant\n%s", again, printed)
	}
}

func TestUnknownArgumentsWarn(t *testing.T) {
	got := call(t, "serve", "--novelty=1", "--grpc_channel_arguments=grpc.x=y,grpc.max_receive_message_length=99", "stray", "--print-config")
	wantAll(t, got.stderr, "--novelty=1", "stray", "grpc.x")
	wantAll(t, got.stdout, `max_body: "99"`)
}

func TestServeExplainsBadSettings(t *testing.T) {
	for line, message := range map[string]string{
		"":                             "give --model_base_path or --model_config_file",
		"--port=70000":                 "from 0 to 65535",
		"--port":                       "--port needs a value",
		"--port=0":                     "nowhere to listen",
		"--enable_batching=maybe":      "write true or false",
		"--settle=5":                   "write a time as",
		"--max-workers=-1":             "cannot be negative",
		"--max-memory=lots":            "write a size as",
		"--log-format=xml":             "text or json",
		"--rest-tls":                   "needs --ssl_config_file",
		"--batching_parameters_file=b": "needs --enable_batching",
		"--config=no-such-file":        "no-such-file",
		"--grpc_channel_arguments=grpc.keepalive_time_ms=soon": "must be a whole number",
	} {
		wantFailure(t, exitBadUsage, message, append([]string{"serve", "--host=127.0.0.1"}, strings.Fields(line)...)...)
	}
	wantFailure(t, exitBadUsage, "write / in paths", "serve", "--print-config", "--config", tempFile(t, "settings", `model_base_path: "D:\tf\ranker"`))
	for _, c := range []struct{ flag, text, message string }{
		{"model_config_file", "model_config_list {\n config { nam: 'a' } }", "(line 2:11): unknown field: nam"},
		{"model_config_file", `model_config_list { config { name: "a" base_path: "a" } }`, "absolute path"},
		{"batching_parameters_file", "max_batch_size { value: 0 }", "max_batch_size must be at least 1"},
		{"monitoring_config_file", `prometheus_config { enable: true path: "metrics" }`, "must begin with /"},
		{"ssl_config_file", `server_key: "key.pem"`, "PEM"},
	} {
		file := tempFile(t, "file.config", c.text)
		for _, message := range []string{c.message, filepath.Base(file)} {
			wantFailure(t, exitFailed, message, "serve", "--host=127.0.0.1", "--model_base_path=m", "--enable_batching", "--"+c.flag+"="+file)
		}
	}
}
