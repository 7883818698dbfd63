package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/spf13/cobra"

	"github.com/skerry-ml/skerry/internal/serving/server"
	"github.com/skerry-ml/skerry/internal/serving/worker"
)

// unloadTime is how long versions may take to unload after the drain. A file system that hangs must not keep the server alive.
const unloadTime = 3 * time.Second

func serveCommand() *cobra.Command {
	f := &serveFlags{}
	command := &cobra.Command{
		Use:   "serve",
		Short: "Serve models over REST and gRPC, in place of TensorFlow Serving",
		Long: "Serve models over REST and gRPC, in place of TensorFlow Serving, whose other flags it takes too.\n" +
			"A flag that is not given comes from a variable such as SKERRY_REST_API_PORT, or else from the --config file.",
		Example:            "  skerry serve --model_name=ranker --model_base_path=/models/ranker --rest_api_port=8501",
		DisableFlagParsing: true, // An unknown flag only warns.
	}
	f.define(command.Flags())
	command.RunE = func(command *cobra.Command, args []string) error {
		given, err := f.read(command.Flags(), args)
		switch {
		case f.help:
			return command.Help()
		case f.version:
			_, err := fmt.Fprintln(command.OutOrStdout(), "skerry version", version())
			return err
		case err != nil:
			return err
		}
		log := f.newLog(command.ErrOrStderr())
		for _, warning := range given.Warnings {
			log.Warn(warning)
		}
		if f.printConfig {
			return given.Print(command.OutOrStdout())
		}
		if f.basePath == "" && f.modelsFile == "" {
			return errors.New("there is nothing to serve: give --model_base_path or --model_config_file")
		}
		if err := f.serve(command.Context(), log); err != nil {
			return failure{err}
		}
		return nil
	}
	return command
}

const workerName = "serve-worker"

// workerCommand is what --isolate starts. It outlasts a signal to its process group, so that the server can drain.
func workerCommand() *cobra.Command {
	return &cobra.Command{Use: workerName, Hidden: true, RunE: action(func(command *cobra.Command, _ []string) error {
		return worker.Serve(command.InOrStdin(), command.OutOrStdout(), offerGPU)
	})}
}

// serve runs until ctx ends, which is no failure.
func (f *serveFlags) serve(ctx context.Context, log *slog.Logger) error {
	pool := f.newPool(log)
	defer pool.Close()
	config, err := f.serverConfig(pool, log)
	if err != nil {
		return err
	}
	s := server.New(config)
	defer unload(s)
	models, err := f.firstModels(log)
	if err == nil {
		err = s.Models.Configure(models)
	}
	if err != nil {
		return err
	}
	if f.modelsFile != "" && f.modelsPoll > 0 {
		go f.pollModels(ctx, s.Models, log)
	}
	// Like TensorFlow Serving it listens only afterwards, since many probes only connect.
	_ = s.Models.Wait(ctx) // What failed is in the log, and in its status.
	select {
	case <-ctx.Done():
		return nil
	default:
		return f.listenAndServe(ctx, s)
	}
}

func unload(s *server.Server) {
	ctx, cancel := context.WithTimeout(context.Background(), unloadTime)
	defer cancel()
	if err := s.Shutdown(ctx); err != nil {
		s.Log.Warn("stopped without cleaning up", "error", err)
	}
}

func (f *serveFlags) listenAndServe(ctx context.Context, s *server.Server) error {
	var forGRPC []net.Listener
	var forREST net.Listener
	for _, e := range f.endpoints() {
		listener, err := e.listen()
		if err != nil {
			return err
		}
		defer listener.Close()
		s.Log.Info("listening", "protocol", e.protocol, "address", listener.Addr().String())
		if e.protocol == "REST" {
			forREST = listener
		} else {
			forGRPC = append(forGRPC, listener)
		}
	}
	return s.Serve(ctx, forGRPC, forREST)
}

// An endpoint is a place to listen for one protocol.
type endpoint struct {
	protocol string
	listen   func() (net.Listener, error)
}
