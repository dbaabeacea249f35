package main

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// planted is valid base64, as an Azure key must be, and reads the same in a URL.
const planted = "Hunter2xyzQ7Wk9p"

// secretCase is a query named q that fails, or is refused, with a secret among its options.
// In its texts @SECRET stands for the secret and @HOST for a server of the test's that refuses everything.
type secretCase struct {
	name, top, sql, sink, engine string
	// fails is in the error, and shows that the secret got as far as its connector.
	fails string
}

func secretCases() []secretCase {
	const (
		brief    = "requestTimeout: 1s, retryBudget: 0s"
		kafka    = "kafka.bootstrap.servers: '@HOST', " + brief
		sasl     = kafka + ", kafka.security.protocol: SASL_PLAINTEXT, kafka.sasl.mechanism: "
		toKafka  = "SELECT s AS value FROM events"
		store    = "spark.sparkline.objectStore.retryBudget: 0s, spark.hadoop.fs."
		s3       = store + "s3a.endpoint: 'http://@HOST', spark.hadoop.fs.s3a.access.key: "
		gcs      = store + "gs.storage.root.url: 'http://@HOST', spark.hadoop.fs.gs."
		azure    = "{format: json, options: {path: 'abfss://box@acct.dfs.localhost/out'}}"
		registry = `SELECT to_avro(n, '"int"', map('retryBudget', '0s', 'schemaRegistrySubject', 'x', 'schemaRegistryUrl', `
	)
	sink := func(format, options string) string { return "{format: " + format + ", options: {" + options + "}}" }
	postgres := func(options string) string { return sink("postgres", options+", dbtable: t, "+brief) }
	return []secretCase{
		{name: "Kafka source", fails: "@HOST", sql: "SELECT value FROM topic", top: "  topic: " +
			sink("kafka", "subscribe: t, "+sasl+`PLAIN, kafka.sasl.jaas.config: 'PlainLoginModule required username="u" password="@SECRET";'`)},
		{name: "Kafka JAAS with a slip", fails: "jaas", sql: toKafka,
			sink: sink("kafka", "topic: t, "+sasl+`SCRAM-SHA-256, kafka.sasl.jaas.config: 'ScramLoginModule required username="u" password "@SECRET"'`)},
		{name: "Kafka token", fails: "@HOST", sql: toKafka,
			sink: sink("kafka", "topic: t, "+sasl+`OAUTHBEARER, kafka.sasl.jaas.config: 'OAuthBearerLoginModule required oauth.access.token="@SECRET";'`)},
		{name: "Kafka key store", fails: "keystore", sql: toKafka, sink: sink("kafka", "topic: t, "+kafka+
			", kafka.security.protocol: SSL, kafka.ssl.keystore.location: in/1.json, kafka.ssl.keystore.password: '@SECRET', kafka.ssl.key.password: '@SECRET'")},
		{name: "Kafka key", fails: "keystore", sql: toKafka, sink: sink("kafka", "topic: t, "+kafka+", kafka.security.protocol: SSL, kafka.ssl.keystore.key: '@SECRET'")},
		{name: "PostgreSQL", fails: "127.0.0.1", sink: postgres("url: 'jdbc:postgresql://@HOST/db', user: u, password: '@SECRET', sslpassword: '@SECRET'")},
		{name: "PostgreSQL URL", fails: "127.0.0.1", sink: postgres("url: 'postgres://u:@SECRET@@HOST/db'")},
		{name: "PostgreSQL URL with a slip", fails: "url", sink: postgres("url: 'postgres://u:@SECRET/%zz@@HOST/db'")},
		{name: "jdbc table", fails: "127.0.0.1", sql: "SELECT n FROM events JOIN users USING (n)",
			top: "tables:\n  users: " + sink("jdbc", "url: 'jdbc:postgresql://@HOST/db?user=u&password=@SECRET', dbtable: t, "+brief)},
		{name: "jdbc of another database", fails: "url", sql: "SELECT n FROM events JOIN users USING (n)",
			top: "tables:\n  users: " + sink("jdbc", "url: 'jdbc:sqlserver://@HOST;password=@SECRET', dbtable: t")},
		{name: "S3", fails: "s3a://box", sink: sink("json", "path: 's3a://box/out'"),
			top: "conf: {" + s3 + "'@SECRET', spark.hadoop.fs.s3a.secret.key: '@SECRET', spark.hadoop.fs.s3a.session.token: '@SECRET'}"},
		{name: "S3 URL", fails: "URL", sink: sink("json", "path: 's3a://id:@SECRET@box/out'"), top: "conf: {" + s3 + "some-id, spark.hadoop.fs.s3a.secret.key: some-key}"},
		{name: "GCS key for a path", fails: "keyfile", sink: sink("json", "path: 'gs://box/out'"), top: "conf: {" + gcs + "auth.service.account.json.keyfile: '@SECRET'}"},
		{name: "GCS encryption", fails: "encryption.key", sink: sink("json", "path: 'gs://box/out'"),
			top: "conf: {" + gcs + "auth.type: UNAUTHENTICATED, spark.hadoop.fs.gs.encryption.key: '@SECRET'}"},
		{name: "Azure key", fails: "abfss://box", sink: azure, top: "conf: {" + store + "azure.account.key.acct.dfs.localhost: '@SECRET'}"},
		{name: "Azure signature", fails: "abfss://box", sink: azure, top: "conf: {" + store + "azure.sas.fixed.token: 'sv=2024&sig=@SECRET'}"},
		{name: "registry token", fails: "403", top: "parameters: {token: '@SECRET'}", sql: registry + "'http://@HOST', 'schemaRegistryToken', :token)) FROM events"},
		{name: "registry URL", fails: "403", top: "parameters: {registry: 'http://u:@SECRET@@HOST'}", sql: registry + ":registry)) FROM events"},
		{name: "registry password in SQL", fails: "403",
			sql: registry + "'http://@HOST', 'schemaRegistryUser', 'u', 'schemaRegistryPassword', '" + planted + "')) FROM events"},
		{name: "registry token in SQL with a slip", fails: "nothing", sql: registry + "'http://@HOST', 'schemaRegistryToken', '" + planted + "')), nothing FROM events"},
		{name: "registry URL in SQL", fails: "403", sql: registry + "'http://u:" + planted + "@@HOST')) FROM events"},
		{name: "Spark Connect", fails: "localhost", engine: "sc://localhost:@PORT/;token=" + planted + ";x-api-key=" + planted,
			top: "conf: {spark.hadoop.fs.s3a.secret.key: '@SECRET'}"},
	}
}

func TestSecretsReachNoOutput(t *testing.T) {
	// The server says what it was sent, as some do, and it is no broker, database or Spark.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, fmt.Sprintf("refused %s with %s", r.URL, r.Header.Get("Authorization")), http.StatusForbidden)
	}))
	t.Cleanup(server.Close)
	host := server.Listener.Addr().String()
	for name, value := range map[string]string{
		"PLAIN_NAME": planted, "OTEL_TRACES_EXPORTER": "console", "AWS_EC2_METADATA_DISABLED": "true",
		"AZURE_STORAGE_CONNECTION_STRING": "AccountName=acct;BlobEndpoint=" + server.URL + "/acct",
	} {
		t.Setenv(name, value)
	}
	for _, c := range secretCases() {
		for spelling, secret := range map[string]string{"literal": planted, "variable": "${PLAIN_NAME}", "file": "${file:value.txt}"} {
			if !strings.Contains(c.top+c.sink, "@SECRET") && secret != planted {
				continue // SQL takes no variables
			}
			fill := strings.NewReplacer("@SECRET", secret, "@HOST", host, "@PORT", host[strings.IndexByte(host, ':')+1:]).Replace
			t.Run(c.name+"/"+spelling, func(t *testing.T) {
				t.Parallel()
				outputs := c.outputs(t, fill)
				if !strings.Contains(outputs["run"], fill(c.fails)) {
					t.Errorf("the run did not fail with %q:\n%s", c.fails, outputs["run"])
				}
				basic := base64.StdEncoding.EncodeToString([]byte("u:" + planted))
				for name, output := range outputs {
					for line := range strings.Lines(output) {
						if strings.Contains(strings.ToLower(line), strings.ToLower(planted)) || strings.Contains(line, basic) {
							t.Errorf("%s has the secret: %s", name, line)
						}
					}
				}
			})
		}
	}
}

// outputs runs a case, and returns by name all that it showed or stored.
func (c secretCase) outputs(t *testing.T, fill func(string) string) map[string]string {
	dir := t.TempDir()
	path, stored := filepath.Join(dir, "p.yaml"), filepath.Join(dir, "stored")
	write(t, filepath.Join(dir, "in", "1.json"), `{"n":1,"s":"7"}`)
	write(t, filepath.Join(dir, "value.txt"), planted+"\n")
	write(t, filepath.Join(stored, "progress"), "")
	// The second query keeps the process serving after the first has failed.
	write(t, path, fill(sources+c.top+`
queries:
  - name: q
    sql: |
      `+cmp.Or(c.sql, "SELECT n FROM events")+`
    checkpointLocation: stored/q
    onFailure: continue
    sink: `+cmp.Or(c.sink, "{format: console}")+`
  - {name: other, sql: SELECT n FROM events, checkpointLocation: stored/other, sink: {format: noop}}
`))
	engine := "--engine=" + fill(cmp.Or(c.engine, "embedded"))
	outputs := map[string]string{}
	for _, command := range []string{"validate", "explain"} {
		done := invoke(t, command, path, engine)
		<-done.status
		outputs[command] = done.stdout.String() + done.stderr.String()
	}

	run := invoke(t, "run", path, engine, "--listen", "127.0.0.1:0", "--log-level", "debug", "--progress-log", filepath.Join(stored, "progress"))
	serving := regexp.MustCompile(`http://127\.0\.0\.1:\d+`)
	for deadline := time.Now().Add(time.Minute); len(run.status) == 0; time.Sleep(5 * time.Millisecond) {
		if log := run.stderr.String(); strings.Contains(log, "query failed") {
			const q = "/api/v1/queries/q"
			for _, route := range []string{"/metrics", "/api/v1/queries", q, q + "/diagnosis", q + "/progress", q + "/plan", q + "/batches", q + "/batches/0"} {
				outputs[route] = body(t, serving.FindString(log)+route)
			}
			if !strings.Contains(outputs["/metrics"], `query="q"`) || !strings.Contains(outputs[q], fill(c.fails)) {
				t.Errorf("the metrics or the API do not tell of the failure: %s", outputs[q])
			}
			break
		} else if time.Now().After(deadline) {
			t.Errorf("the query did not fail:\n%s", log)
			break
		}
	}
	run.stop()
	<-run.status
	outputs["run"] = run.stdout.String() + run.stderr.String()
	if outputs["/metrics"] != "" && !strings.Contains(outputs["run"], `"SpanContext"`) {
		t.Errorf("no span was printed:\n%s", outputs["run"])
	}
	if err := filepath.WalkDir(stored, func(file string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(file)
		outputs[file] = string(content)
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return outputs
}

func body(t *testing.T, url string) string {
	response, err := http.Get(url)
	if err != nil {
		t.Error(err)
		return ""
	}
	defer response.Body.Close()
	content, _ := io.ReadAll(response.Body)
	return string(content)
}
