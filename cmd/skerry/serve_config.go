package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/skerry-ml/skerry/internal/memory"
	"github.com/skerry-ml/skerry/internal/serving/admission"
	"github.com/skerry-ml/skerry/internal/serving/batch"
	"github.com/skerry-ml/skerry/internal/serving/manager"
	"github.com/skerry-ml/skerry/internal/serving/metrics"
	"github.com/skerry-ml/skerry/internal/serving/pb"
	"github.com/skerry-ml/skerry/internal/serving/servable"
	"github.com/skerry-ml/skerry/internal/serving/server"
	"github.com/skerry-ml/skerry/internal/serving/settings"
	"github.com/skerry-ml/skerry/internal/serving/worker"
	"github.com/skerry-ml/skerry/internal/userfile"
)

// batchingFileName is where in a version's folder TensorFlow Serving looks.
const batchingFileName = "batching_params.pbtxt"

// serverConfig completes the settings that the flags hold, and reads the files that they name.
func (f *serveFlags) serverConfig(pool *worker.Pool, log *slog.Logger) (config server.Config, err error) {
	if _, err := f.load.Engine.Seats(); err != nil {
		return config, err
	}
	config = f.server
	config.Models = f.managerOptions(pool, log)
	config.Version = version()
	config.RESTTimeout = time.Duration(max(f.restTimeout, 0)) * time.Millisecond
	if config.Batching, err = f.readBatching(); err != nil {
		return config, err
	}
	if config.MetricsPath, err = f.readMetricsPath(); err != nil {
		return config, err
	}
	if config.GRPCTLS, err = f.readTLS(); f.restTLS {
		config.RESTTLS = config.GRPCTLS
	}
	return config, err
}

func (f *serveFlags) managerOptions(pool *worker.Pool, log *slog.Logger) manager.Options {
	load := f.loadOptions()
	engine := load.Engine
	options := f.server.Models
	options.Log, options.Roots, options.Stores = log, listOf(f.roots), remoteStores()
	options.FollowLinks = engine.Files.FollowLinks
	options.Loads, options.Retries = max(options.Loads, 0), max(options.Retries, 0)
	options.Poll = time.Duration(max(f.versionsPoll, 0)) * time.Second
	options.RetryInterval = time.Duration(max(f.retryInterval, 0)) * time.Microsecond
	options.Checks = []admission.Check{admission.Memory(engine.Budget), admission.Device(engine.Device, f.maxVersions)}
	if f.isolate {
		options.Checks = append(options.Checks, pool.Check(worker.Options{
			Device: engine.Device, Replicas: engine.Replicas, Threads: engine.Threads, MaxMemory: engine.Budget.Limit(), NoWinograd: engine.NoWinograd, Precision: f.precision,
		}))
	}
	options.Open = func(ctx context.Context, source manager.Source) (servable.Servable, error) {
		if source.Worker != nil {
			return source.Worker.Load(ctx, source.Dir, load)
		}
		return servable.Load(ctx, source.Dir, load)
	}
	return options
}

func (f *serveFlags) loadOptions() servable.Options {
	options := f.load
	options.ProveRows = f.batching
	if options.WarmUps = max(options.WarmUps, 1); !f.warmUp {
		options.WarmUps = 0
	}
	options.Engine.Tags = listOf(f.tags)
	options.Engine.Threads = cmp.Or(options.Engine.Threads, max(f.opThreads, 0), max(f.sessionThreads, 0))
	options.Engine.Budget = memory.NewBudget(f.maxMemory)
	offerGPU(&options.Engine, f.precision)
	return options
}

// listOf splits a list at its commas.
func listOf(text string) (items []string) {
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

func (f *serveFlags) newPool(log *slog.Logger) *worker.Pool {
	self, err := os.Executable()
	return &worker.Pool{Max: f.maxWorkers, MaxIdle: f.workerIdle, Log: log, Command: func() *exec.Cmd {
		return &exec.Cmd{Path: self, Args: []string{"skerry", workerName}, Stderr: os.Stderr, Err: err}
	}}
}

func (f *serveFlags) readBatching() (_ func(manager.Source) (*batch.Params, error), err error) {
	params := batch.Defaults()
	switch {
	case !f.batching:
		return nil, nil
	case f.batchingPerModel:
		return batchingOfVersion, nil
	case f.batchingFile != "":
		params, err = readBatchingFile(f.batchingFile)
	}
	return func(manager.Source) (*batch.Params, error) { return params, nil }, err
}

// batchingOfVersion returns nil for a version with no file, which TensorFlow Serving does not batch.
func batchingOfVersion(source manager.Source) (*batch.Params, error) {
	path := filepath.Join(source.Dir, batchingFileName)
	info, err := os.Stat(path)
	if err == nil {
		err = userfile.CheckPlain(path, info)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return readBatchingFile(path)
}

func readBatchingFile(path string) (*batch.Params, error) {
	return settings.ReadAs(path, &pb.BatchingParameters{}, batch.FromProto)
}

func (f *serveFlags) readTLS() (*tls.Config, error) {
	if f.tlsFile == "" {
		return nil, nil
	}
	return settings.ReadAs(f.tlsFile, &pb.SSLConfig{}, server.TLS)
}

// readMetricsPath returns "" if metrics are off.
func (f *serveFlags) readMetricsPath() (string, error) {
	file := &pb.MonitoringConfig{}
	if f.monitoringFile != "" {
		if err := settings.ReadProto(f.monitoringFile, file); err != nil {
			return "", err
		}
	}
	switch path := cmp.Or(file.PrometheusConfig.GetPath(), metrics.DefaultPath); {
	case !f.metrics && !file.PrometheusConfig.GetEnable():
		return "", nil
	case !strings.HasPrefix(path, "/"):
		return "", fmt.Errorf("%s: the path must begin with /, but is %q", f.monitoringFile, path)
	default:
		return path, nil
	}
}
