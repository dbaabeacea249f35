//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	postgresUser     = "sparkline"
	postgresPassword = "hunter2-of-postgres"
	// nobody runs PostgreSQL, which refuses to run as root, for tests that do.
	nobody = 65534
)

// postgresServer is a PostgreSQL server whose superuser signs in with a password.
type postgresServer struct {
	daemon
	address string
}

func startPostgres(t *testing.T) *postgresServer {
	t.Helper()
	// Not t.TempDir, which only its owner may enter.
	home := must(os.MkdirTemp("/tmp", "pg"))(t)
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	prefix, data := installed(t, "servers"), filepath.Join(home, "data")
	password := writeFile(t, filepath.Join(home, "password"), postgresPassword)
	var account *syscall.SysProcAttr
	if os.Geteuid() == 0 {
		relocatePostgres(t, prefix, home)
		prefix, account = home, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		output(t, command(t, nil, "chown", fmt.Sprint(nobody), home, password))
	}
	program := func(name string, args ...string) *exec.Cmd {
		cmd := command(t, nil, filepath.Join(prefix, "bin", name), args...)
		cmd.Dir, cmd.SysProcAttr = home, account
		return cmd
	}
	output(t, program("initdb", "--pgdata", data, "--username", postgresUser, "--pwfile", password,
		"--auth", "scram-sha-256", "--encoding", "UTF8", "--locale", "C", "--no-sync"))

	p := &postgresServer{address: freeAddresses(t, 1)[0]}
	p.daemon = daemon{
		launch: func(t *testing.T) *process {
			// Without fsync a commit still outlives the server, though not the machine.
			return startCommand(t, program("postgres", "-D", data, "-h", "127.0.0.1", "-p", portOf(p.address),
				"-k", "", "-c", "fsync=off", "-c", "jit=off"))
		},
		ready: p.answers,
		// The immediate shutdown: every backend dies where it stands, and the next start is a crash recovery.
		fatal: syscall.SIGQUIT,
	}
	p.start(t)
	return p
}

// relocatePostgres copies the server out of root's cache, which other users cannot enter.
// The paths that are compiled in are rewritten, as conda does when it installs.
func relocatePostgres(t *testing.T, from, to string) {
	t.Helper()
	output(t, command(t, nil, "sh", "-c",
		`mkdir "$2/bin" && { cp -al "$1/lib" "$1/share" "$2" || cp -a "$1/lib" "$1/share" "$2"; }`, "sh", from, to))
	for _, name := range []string{"bin/initdb", "bin/postgres"} {
		program := must(os.ReadFile(filepath.Join(from, name)))(t)
		for rest := program; ; {
			at := bytes.Index(rest, []byte(from))
			if at < 0 {
				break
			}
			rest = rest[at:]
			path := rest[:bytes.IndexByte(rest, 0)]
			moved := to + string(path[len(from):])
			clear(path)
			copy(path, moved)
		}
		if err := os.WriteFile(filepath.Join(to, name), program, 0o755); err != nil {
			t.Fatal(err)
		}
	}
}

// url holds the user and the password.
func (p *postgresServer) url() string {
	return fmt.Sprintf("postgres://%s:%s@%s/postgres?sslmode=disable", postgresUser, postgresPassword, p.address)
}

// jdbcURL holds neither.
func (p *postgresServer) jdbcURL() string { return "jdbc:postgresql://" + p.address + "/postgres" }

func (p *postgresServer) answers() error {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	conn, err := pgx.Connect(ctx, p.url())
	if err != nil {
		return err
	}
	return conn.Close(ctx)
}

// query runs statements on a connection of their own, and returns the last one's rows as text, with "|" between values.
func (p *postgresServer) query(ctx context.Context, statements string) ([]string, error) {
	conn, err := pgx.Connect(ctx, p.url()+"&timezone=UTC")
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	results, err := conn.PgConn().Exec(ctx, statements).ReadAll()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", statements, err)
	}
	var rows []string
	for _, values := range results[len(results)-1].Rows {
		for i, value := range values {
			if value == nil {
				values[i] = []byte("NULL")
			}
		}
		rows = append(rows, string(bytes.Join(values, []byte("|"))))
	}
	return rows, nil
}

// sql is query for statements that must succeed.
func (p *postgresServer) sql(t *testing.T, statements string) []string {
	t.Helper()
	return must(p.query(t.Context(), statements))(t)
}
