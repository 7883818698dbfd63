package main

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/skerry-ml/skerry/internal/serving/api"
	"github.com/skerry-ml/skerry/internal/serving/metrics"
	"github.com/skerry-ml/skerry/internal/serving/servable"
	"github.com/skerry-ml/skerry/internal/serving/server"
	"github.com/skerry-ml/skerry/internal/serving/settings"
)

// serveFlags are the settings of serve. Those that need no conversion go straight into server or load.
type serveFlags struct {
	server server.Config
	load   servable.Options

	help, version, printConfig bool
	configFile                 string
	precision                  string
	logFormat                  string
	logLevel                   slog.Level

	host, grpcSocket, channelArguments string
	grpcPort, restPort                 uint16
	restTimeout                        int
	tlsFile, monitoringFile            string
	restTLS, metrics                   bool

	name, basePath, modelsFile, roots, tags string
	modelsPoll, versionsPoll                int
	retryInterval                           int64
	warmUp                                  bool
	sessionThreads, opThreads               int

	batching, batchingPerModel bool
	batchingFile               string

	maxMemory               int64
	maxVersions, maxWorkers int
	isolate                 bool
	workerIdle              time.Duration
}

func (f *serveFlags) define(flags *pflag.FlagSet) {
	flags.SortFlags = false
	f.defineTensorFlowServing(flags)
	settings.DefineUnused(flags)
	f.defineOwn(flags)
	f.defineLimits(flags)
}

func (f *serveFlags) defineTensorFlowServing(flags *pflag.FlagSet) {
	models := &f.server.Models
	flags.StringVar(&f.name, "model_name", "default", "the `NAME` of the model")
	flags.StringVar(&f.basePath, "model_base_path", "", "the `FOLDER`, or the s3:// or gs:// address, of its numbered versions")
	flags.StringVar(&f.modelsFile, "model_config_file", "", "a `FILE` that lists models, in place of those two")
	flags.IntVar(&f.modelsPoll, "model_config_file_poll_wait_seconds", 0, "read that file again every `N` seconds")
	flags.IntVar(&f.versionsPoll, "file_system_poll_wait_seconds", 1, "look for versions every `N` seconds, or with 0 once")
	flags.IntVar(&models.Loads, "num_load_threads", 0, "load `N` models at once (default: one for each CPU)")
	flags.IntVar(&models.Retries, "max_num_load_retries", 5, "try a version that failed `N` more times, even if its files do not change")
	flags.Int64Var(&f.retryInterval, "load_retry_interval_micros", time.Minute.Microseconds(), "wait `N` microseconds between those tries")
	flags.BoolVar(&models.EarlyLabels, "allow_version_labels_for_unavailable_models", false, "let a reload give a new label to a version that is not loaded")
	flags.StringVar(&f.tags, "saved_model_tags", "", "the `TAGS` of one of a SavedModel's graphs (default serve)")
	flags.BoolVar(&f.load.PreferLite, "prefer_tflite_model", false, "serve a version's model.tflite, though a SavedModel lies beside it")
	flags.BoolVar(&f.warmUp, "enable_model_warmup", true, "run a version's warm-up records before it goes live")
	flags.IntVar(&f.load.WarmUps, "num_request_iterations_for_warmup", 1, "run each of them `N` times")
	flags.IntVar(&f.opThreads, "tensorflow_intra_op_parallelism", 0, "`N` stands for --threads")
	flags.IntVar(&f.sessionThreads, "tensorflow_session_parallelism", 0, "`N` stands for --threads")

	flags.Uint16Var(&f.grpcPort, "port", 8500, "the `PORT` for gRPC, or 0 for none")
	flags.StringVar(&f.grpcSocket, "grpc_socket_path", "", "the `PATH` of a Unix socket for gRPC")
	flags.StringVar(&f.channelArguments, "grpc_channel_arguments", "", "a `LIST` such as grpc.max_connection_age_ms=2000")
	flags.BoolVar(&f.server.HealthService, "enable_grpc_healthcheck_service", false, "offer gRPC's health service")
	flags.Uint16Var(&f.restPort, "rest_api_port", 0, "the `PORT` for REST, health and metrics (default: none)")
	flags.IntVar(&f.restTimeout, "rest_api_timeout_in_ms", 30000, "cancel a REST request after `N` milliseconds")
	flags.BoolVar(&f.server.CORS, "rest_api_enable_cors_support", false, "let web pages of any origin call REST")
	flags.StringVar(&f.tlsFile, "ssl_config_file", "", "a `FILE` with the keys for TLS on gRPC")
	flags.StringVar(&f.monitoringFile, "monitoring_config_file", "", "a `FILE` that turns Prometheus metrics on")
	flags.BoolVar(&f.server.Conventions.CheckMethods, "enable_signature_method_name_check", false, "refuse a signature that is meant for another method")
	flags.BoolVar(&f.server.Conventions.TensorContent, "enable_serialization_as_tensor_content", false, "give gRPC outputs as raw bytes")

	flags.BoolVar(&f.batching, "enable_batching", false, "merge requests that come at once")
	flags.StringVar(&f.batchingFile, "batching_parameters_file", "", "a `FILE` that says how")
	flags.BoolVar(&f.batchingPerModel, "enable_per_model_batching_parameters", false, "take that from each version's "+batchingFileName)
	flags.BoolVar(&f.version, "version", false, "print the version")
}

func (f *serveFlags) defineOwn(flags *pflag.FlagSet) {
	models, engine := &f.server.Models, &f.load.Engine
	flags.StringVar(&f.configFile, "config", "", "a `FILE` of settings, with lines such as rest_api_port: 8501")
	flags.BoolVar(&f.printConfig, "print-config", false, "print each setting and where it came from, and stop")
	flags.StringVar(&f.host, "host", "", "the `ADDRESS` to listen on (default: all)")
	flags.BoolVar(&f.restTLS, "rest-tls", false, "use --ssl_config_file for REST too")
	flags.BoolVar(&f.metrics, "metrics", false, "show Prometheus metrics at "+metrics.DefaultPath)
	flags.StringVar(&f.logFormat, "log-format", "text", "the `FORMAT` of the log: text or json")
	flags.TextVar(&f.logLevel, "log-level", slog.LevelInfo, "the least `LEVEL` to log: debug, info, warn or error")
	flags.DurationVar(&f.server.DrainDelay, "drain-delay", 0, "after SIGTERM, take requests for this `TIME`, though not ready")
	flags.DurationVar(&f.server.DrainTimeout, "drain-timeout", 30*time.Second, "then give those under way this `TIME`")

	flags.StringVar(&f.roots, "model-roots", "", "a `LIST` of folders and addresses under which a reload over gRPC may name models")
	flags.StringVar(&models.CacheDir, "cache-dir", "", "the `FOLDER` to copy versions to (default: the one for temporary files)")
	flags.BoolVar(&models.NoCopy, "no-copy", false, "serve local versions from where they lie; without --copy-weights, they must never be overwritten")
	addFileFlags(flags, &engine.Files)
	flags.DurationVar(&models.Settle, "settle", time.Second, "the `TIME` for which a version's files must be left alone before it loads")
	flags.DurationVar(&models.LoadTimeout, "load-timeout", 10*time.Minute, "the `TIME` that a version has to load and warm up")

	flags.StringVar(&engine.Device, "device", "cpu", "the `DEVICE`: cpu or gpu compiles models, and reference interprets them")
	flags.StringVar(&f.precision, "precision", "float32", precisionUsage)
	flags.IntVar(&engine.Replicas, "replicas", 1, "give each model `N` replicas, and each request to the one that is least busy")
	flags.IntVar(&engine.Threads, "threads", 0, "use at most `N` threads for one run (default: one for each CPU)")
	flags.BoolVar(&engine.NoWinograd, "no-winograd", false, "make every convolution direct")
	flags.BoolVar(&f.isolate, "isolate", false, "run each version in a worker process")
	flags.DurationVar(&f.workerIdle, "worker-idle", time.Minute, "the `TIME` after which a worker with no version ends")
	flags.BoolVarP(&f.help, "help", "h", false, "help for serve")
}

func (f *serveFlags) defineLimits(flags *pflag.FlagSet) {
	limits, defaults := &f.server.Limits, api.DefaultLimits()
	limits.Body, limits.Buffered = defaults.Body, defaults.Buffered
	flags.Var((*automaticSize)(&f.maxMemory), "max-memory", "the memory for all versions and their runs, as in 4GiB (default 80% of memory)")
	flags.IntVar(&f.maxVersions, "max-versions", 1000, "load at most `N` versions, of all models together")
	flags.IntVar(&f.maxWorkers, "max-workers", 64, "start at most `N` workers")
	flags.Var((*automaticSize)(&limits.Body), "max-body", "the largest request, also once it is decompressed")
	flags.Var((*automaticSize)(&limits.Tensors), "max-tensors", "the most that one request's tensors may take (default 4 times --max-body)")
	flags.Var((*automaticSize)(&limits.Buffered), "max-buffered", "the most that all requests under way, and their answers, may take")
	flags.IntVar(&limits.Queue, "max-queue", defaults.Queue, "let at most `N` requests wait for one version")
	flags.DurationVar(&limits.HeaderTime, "header-timeout", defaults.HeaderTime, "the `TIME` that a client has for its handshake and headers")
	flags.DurationVar(&limits.MessageTime, "message-timeout", defaults.MessageTime, "the `TIME` that a gRPC client has to send its message")
}

// automaticSize is a byteSize that can be set back to 0, as --print-config writes a default that depends on something else.
type automaticSize byteSize

func (s *automaticSize) Type() string   { return (*byteSize)(s).Type() }
func (s *automaticSize) String() string { return (*byteSize)(s).String() }

func (s *automaticSize) Set(text string) error {
	if *s = 0; text == "0" {
		return nil
	}
	return (*byteSize)(s).Set(text)
}

// read gives the flags their values, from the strongest source to the weakest.
func (f *serveFlags) read(flags *pflag.FlagSet, args []string) (*settings.Settings, error) {
	f.help = slices.Contains(args, "-h")
	s := settings.New(flags)
	err := errors.Join(s.ReadArguments(args), s.ReadEnvironment(os.Getenv))
	if err == nil && f.configFile != "" {
		err = s.ReadFile(f.configFile)
	}
	if err := errors.Join(err, s.ReadImageEnvironment(os.Args[0], os.Getenv)); err != nil {
		return nil, err
	}
	if f.restPort != 0 && f.restPort == f.grpcPort {
		s.Warn("REST is off, since --rest_api_port is the same as --port")
	}
	f.server.GRPCOptions, err = s.ChannelOptions(f.channelArguments)
	return s, errors.Join(err, s.CheckUnused(), checkSigns(flags), f.check())
}

// checkSigns refuses negative times and counts, but in TensorFlow Serving's flags, where they mean none.
func checkSigns(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		isNumber := flag.Value.Type() == "int" || flag.Value.Type() == "duration"
		if isNumber && !strings.Contains(flag.Name, "_") && strings.HasPrefix(flag.Value.String(), "-") {
			err = fmt.Errorf("--%s cannot be negative", flag.Name)
		}
	})
	return err
}

func (f *serveFlags) check() error {
	switch {
	case len(f.endpoints()) == 0:
		return errors.New("there is nowhere to listen: " + howToListen)
	case f.isolate && runtime.GOARCH == "wasm":
		return errors.New("--isolate needs processes, which WebAssembly lacks; leave it out")
	case f.batchingFile != "" && !f.batching:
		return errors.New("--batching_parameters_file needs --enable_batching")
	case f.restTLS && f.tlsFile == "":
		return errors.New("--rest-tls needs --ssl_config_file")
	case f.logFormat != "text" && f.logFormat != "json":
		return fmt.Errorf("--log-format must be text or json, but is %q", f.logFormat)
	}
	return nil
}

func (f *serveFlags) newLog(w io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: f.logLevel}
	if f.logFormat == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}
