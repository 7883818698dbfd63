package main

import (
	"encoding/json"
	"runtime"
	"runtime/debug"
	"testing"
)

func TestVersion(t *testing.T) {
	var got build
	if err := json.Unmarshal([]byte(succeed(t, "version", "--json")), &got); err != nil {
		t.Fatal(err)
	}
	wantAll(t, succeed(t, "version"), got.Version, runtime.Version(), runtime.GOOS+"/"+runtime.GOARCH, got.InstructionSet)
	wantAll(t, succeed(t, "--version"), got.Version)
	wantAll(t, succeed(t, "inspect", ranker), "device cpu ("+got.InstructionSet+")")

	settings := []debug.BuildSetting{{Key: "-tags", Value: "pjrt"}, {Key: "vcs.revision", Value: "c0ffee"}}
	got = describeBuild(&debug.BuildInfo{Main: debug.Module{Version: "v1.2.3"}, Settings: settings})
	if got.Version != "v1.2.3" || got.Commit != "c0ffee" || got.Tags != "pjrt" {
		t.Errorf("got %+v", got)
	}
}
