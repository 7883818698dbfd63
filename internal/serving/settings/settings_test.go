package settings_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"

	"github.com/skerry-ml/skerry/internal/serving/pb"
	"github.com/skerry-ml/skerry/internal/serving/settings"
)

const models = `# Modèles
model_config_list: {
	config: { name: "café", base_path: 'C:/models/café' },
}
`

func read(t *testing.T, text string) (*pb.ModelServerConfig, error) {
	path, config := filepath.Join(t.TempDir(), "models.config"), &pb.ModelServerConfig{}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return config, settings.ReadProto(path, config)
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	windows := strings.ReplaceAll(models, "\n", "\r\n")
	utf16 := func(order unicode.Endianness) string {
		text, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(windows)
		return text
	}
	for name, text := range map[string]string{
		"plain": models, "CRLF": windows, "CR": strings.ReplaceAll(models, "\n", "\r"), "BOM": "\ufeff" + windows,
		"UTF-16LE": utf16(unicode.LittleEndian), "UTF-16BE": utf16(unicode.BigEndian),
		"a Latin-1 comment": strings.Replace(models, "è", "\xe8", 1),
	} {
		config, err := read(t, text)
		if list := config.GetModelConfigList().GetConfig(); err != nil || len(list) != 1 || list[0].Name != "café" || list[0].BasePath != "C:/models/café" {
			t.Errorf("%s: got %v and %v", name, config, err)
		}
	}
}

func TestFilesThatCannotBeRead(t *testing.T) {
	for _, c := range []struct{ old, replacement, message string }{
		{`"café"`, "“café”", "line 3"},
		{"C:/models", `C:\models`, "/ in paths"},
		{"C:/models/café", `D:\tf\ranker`, `"D:\tf\ranker" has a control character`},
		{"é", "\xe9", "UTF-8"},
		{"base_path", "basePath", "unknown field: basePath"},
		{"\n}", "", "EOF"},
		{"#", strings.Repeat("#", 16<<20), "larger than 16 MiB"},
	} {
		if _, err := read(t, strings.ReplaceAll(models, c.old, c.replacement)); err == nil || !strings.Contains(err.Error(), c.message) {
			t.Errorf("with %.20q: got %v, want %q", c.replacement, err, c.message)
		}
	}
}

func TestTheEnvironmentOfTheOfficialImage(t *testing.T) {
	for _, c := range []struct{ program, name, parent, want string }{
		{"skerry", "a", "/b", "  "},
		{"tensorflow_model_server", "", "", "  "},
		{"/usr/bin/tensorflow_model_server", "a", "", "8501 a /models/a"},
		{"tensorflow_model_server.exe", "", "gs://b/", "8501 model gs://b/model"},
		{"tensorflow_model_server", "a", "s3://b/c?region=d", "8501 a s3://b/c/a?region=d"},
		{"tf_serving_entrypoint.sh", "", "", "8501 model /models/model"},
		{"tf_serving_entrypoint.sh", "../etc", "", `MODEL_NAME is "../etc", but must name a folder within MODEL_BASE_PATH`},
	} {
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		port, name, path := flags.String("rest_api_port", "", ""), flags.String("model_name", "", ""), flags.String("model_base_path", "", "")
		env := map[string]string{"MODEL_NAME": c.name, "MODEL_BASE_PATH": c.parent}
		err := settings.New(flags).ReadImageEnvironment(c.program, func(key string) string { return env[key] })
		got := *port + " " + *name + " " + *path
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%s with %v: got %q, want %q", c.program, env, got, c.want)
		}
	}
}
