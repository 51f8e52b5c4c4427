package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func TestBadSettingsGetOneLine(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for line, reason := range map[string]string{
		"serve --listen 0.0.0.0:0":                            "--no-auth",
		"BROCK_LISTEN=:0 serve":                               "BROCK_ADMIN_TOKEN",
		"serve --listen 7092":                                 "a host and a port",
		"serve --data-dri x":                                  "--data-dri",
		"serve --admin-token secret":                          "--admin-token",
		"serve --segment-bytes 1000":                          "at least 1048576",
		"BROCK_SEGMENT_BYTES=lots serve":                      "BROCK_SEGMENT_BYTES",
		"serve --scrub-interval 0s":                           "or off",
		"serve --cleanup-interval 10":                         "unit",
		"serve --max-waits 0":                                 "--max-waits",
		"serve --log-format xml":                              "text or json",
		"serve --peers 127.0.0.1:0":                           "--peer-listen",
		"serve --peers 127.0.0.1:0 --peer-listen 127.0.0.1:0": "BROCK_CLUSTER_SECRET",
		"serve --admin-token-file missing":                    "missing",
		"serve --tls-cert missing":                            "--tls-key",
		"serve --cors-origin shop.example":                    "shop.example",
		"verify":                                              "--data-dir",
	} {
		launch(t, dir, strings.Fields(line)...).refuses(reason)
		if left, _ := os.ReadDir(dir); len(left) > 0 {
			t.Fatalf("%s left %s behind", line, left[0].Name())
		}
	}
}

func TestVariablesSetFlagsAndFlagsWin(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	p := launch(t, dir, "BROCK_DATA_DIR=by-variable", "BROCK_AUTO_CREATE_TOPICS=true", "BROCK_LOG_FORMAT=json", "BROCK_MAX_BODY_BYTES=2KiB",
		"BROCK_ALLOW_HOST=a.internal, b.internal", "BROCK_VERSION=1.2.3", "BROCK_LOG_LEVEL=", "serve", "--data-dir", "by-flag").serving()
	var first struct{ URL string }
	if err := json.NewDecoder(strings.NewReader(p.output())).Decode(&first); err != nil || first.URL != p.url {
		t.Fatalf("the log is %q: %v", p.output(), err)
	}
	if made, _ := os.ReadDir(dir); len(made) != 1 || made[0].Name() != "by-flag" {
		t.Fatalf("the directories made are %v", made)
	}
	p.answers(200, "POST", orderRecords, `{"value":1}`, "Host", "b.internal")
	p.answers(403, "GET", orderRecords, "", "Host", "c.internal")
	wantTexts(t, p.answers(413, "POST", orderRecords, `{"value":1}`+strings.Repeat(" ", 2048)), "2048")
}

func TestAdminTokenComesFromAFileAndIsNotLogged(t *testing.T) {
	t.Parallel()
	const token = "a-long-and-secret-admin-token"
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "token"), []byte(token+"\n"), 0o600))
	launch(t, dir, "BROCK_ADMIN_TOKEN="+token, "serve", "--admin-token-file", "token").refuses("keep one")
	p := launch(t, dir, "serve", "--admin-token-file", "token", "--log-level", "debug", "--min-free-bytes", "1EiB").serving()
	p.answers(401, "PUT", orders, "")
	p.answers(201, "PUT", orders, "", "Authorization", "Bearer "+token)
	p.answers(507, "POST", orderRecords, `{"value":1}`, "Authorization", "Bearer "+token)
	if strings.Contains(p.output(), token) {
		t.Fatalf("the token is in the log:\n%s", p.output())
	}
}

func TestEveryFlagIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/configuration.md")
	check(t, err)
	newServe().Flags().VisitAll(func(flag *pflag.Flag) {
		if !strings.Contains(string(page), "`--"+flag.Name+"`") {
			t.Errorf("docs/configuration.md lacks --%s", flag.Name)
		}
	})
}
