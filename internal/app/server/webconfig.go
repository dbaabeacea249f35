package server

import (
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/prometheus/exporter-toolkit/web"
	"go.yaml.in/yaml/v3"
)

// quotedValue matches the start of a value in a YAML error, which may be that of a password.
var quotedValue = regexp.MustCompile(" `[^`]*`")

// checkWebConfig reads the file and the certificates that it names, and returns the scheme that it serves.
func checkWebConfig(path string) (scheme string, err error) {
	if path == "" {
		return "http", nil
	}
	var file struct {
		TLS web.TLSConfig `yaml:"tls_server_config"`
	}
	content, err := os.ReadFile(path)
	if err == nil {
		err = web.Validate(path)
	}
	if err == nil {
		err = yaml.Unmarshal(content, &file)
	}
	switch {
	case err != nil && strings.HasPrefix(err.Error(), "crypto/bcrypt"):
		return "", fmt.Errorf("--web.config.file %s: a password under basic_auth_users is not a bcrypt hash. Make one with `htpasswd -nBC 10 USER`", path)
	case err != nil:
		cause := strings.Join(strings.Fields(quotedValue.ReplaceAllString(err.Error(), "")), " ")
		return "", fmt.Errorf("--web.config.file %s: %s. The file is YAML with tls_server_config (cert_file, key_file), basic_auth_users, or both", path, cause)
	case file.TLS.IsEnabled():
		return "https", nil
	}
	return "http", nil
}
