//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

const (
	s3AccessKey = "sparkline"
	s3SecretKey = "hunter2-of-s3"
	s3Bucket    = "sparkline"
	s3Region    = "us-east-1"
)

// s3Server is SeaweedFS, with one key pair and the bucket s3Bucket. Buckets are named in the path.
type s3Server struct {
	daemon
	// endpoint is "http://127.0.0.1:PORT".
	endpoint string
	client   *s3.Client
}

func startS3(t *testing.T) *s3Server {
	t.Helper()
	dir, addresses := t.TempDir(), freeAddresses(t, 8)
	identities := writeFile(t, filepath.Join(dir, "s3.json"), fmt.Sprintf(
		`{"identities": [{"name": "tests", "credentials": [{"accessKey": %q, "secretKey": %q}], "actions": ["Admin", "Read", "Write", "List", "Tagging"]}]}`,
		s3AccessKey, s3SecretKey))
	args := []string{"-logtostderr", "server", "-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1",
		"-master.telemetry=false", "-master.peers=none", "-master.electionTimeout=500ms",
		"-master.volumeSizeLimitMB=64", "-volume.max=100", "-volume.minFreeSpace=0",
		"-s3", "-s3.ip.bind=127.0.0.1", "-s3.config=" + identities, "-s3.port.iceberg=0"}
	for i, part := range []string{"s3", "master", "volume", "filer"} {
		args = append(args, "-"+part+".port="+portOf(addresses[2*i]), "-"+part+".port.grpc="+portOf(addresses[2*i+1]))
	}
	// SeaweedFS leaves sockets named after its ports behind.
	t.Cleanup(func() {
		for _, address := range addresses {
			for _, socket := range must(filepath.Glob("/tmp/seaweedfs-*-" + portOf(address) + ".sock"))(t) {
				_ = os.Remove(socket)
			}
		}
	})

	s := &s3Server{endpoint: "http://" + addresses[0]}
	s.client = s3.New(s3.Options{
		BaseEndpoint: &s.endpoint, Region: s3Region, UsePathStyle: true, HTTPClient: client, RetryMaxAttempts: 1,
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: s3AccessKey, SecretAccessKey: s3SecretKey}, nil
		}),
	})
	s.daemon = daemon{
		launch: func(t *testing.T) *process {
			cmd := command(t, nil, installed(t, "servers/bin/weed"), args...)
			cmd.Dir = dir
			return startCommand(t, cmd)
		},
		ready: s.answers,
		fatal: os.Kill,
	}
	s.start(t)
	return s
}

// answers writes an object and removes it, since the S3 port opens before the volumes do.
func (s *s3Server) answers() error {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	bucket, key := aws.String(s3Bucket), aws.String(".ready")
	if _, err := s.client.HeadBucket(ctx, &s3.HeadBucketInput{Bucket: bucket}); err != nil {
		if _, err := s.client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: bucket}); err != nil {
			return err
		}
	}
	if _, err := s.client.PutObject(ctx, &s3.PutObjectInput{Bucket: bucket, Key: key, Body: strings.NewReader(strings.Repeat(".", 4096))}); err != nil {
		return err
	}
	_, err := s.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: bucket, Key: key})
	return err
}

// env points an AWS SDK at the server, and keeps it from looking for credentials anywhere else.
func (s *s3Server) env() []string {
	return []string{
		"AWS_ACCESS_KEY_ID=" + s3AccessKey, "AWS_SECRET_ACCESS_KEY=" + s3SecretKey, "AWS_REGION=" + s3Region,
		"AWS_ENDPOINT_URL=" + s.endpoint, "AWS_EC2_METADATA_DISABLED=true",
	}
}
