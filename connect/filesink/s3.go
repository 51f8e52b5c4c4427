package filesink

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/brocklog/brock/connect"
)

// MaxFileBytes keeps a file within one request to S3, so that a kill leaves no parts of an upload behind.
const MaxFileBytes = 4 << 30

// bucket is a prefix in an S3 bucket.
type bucket struct {
	client       *minio.Client
	name, prefix string
}

// newBucket takes its endpoint, region and credentials from the variables that AWS's own tools read.
func newBucket(bucketAndPrefix string) (*bucket, error) {
	name, prefix, _ := strings.Cut(bucketAndPrefix, "/")
	if err := s3utils.CheckValidBucketName(name); err != nil {
		return nil, fmt.Errorf("%q is not a bucket's name: %w", name, err)
	}
	id, secret := os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_SECRET_ACCESS_KEY")
	if id == "" || secret == "" {
		return nil, errors.New("set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	endpoint, err := url.Parse(cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com"))
	if err != nil || (endpoint.Scheme != "http" && endpoint.Scheme != "https") || strings.Trim(endpoint.Path, "/") != "" {
		return nil, errors.New("AWS_ENDPOINT_URL must be a URL with no path, such as https://s3.example.com")
	}
	client, err := minio.New(endpoint.Host, &minio.Options{
		Creds:  credentials.NewStaticV4(id, secret, os.Getenv("AWS_SESSION_TOKEN")),
		Secure: endpoint.Scheme == "https",
		Region: cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")),
		// Longer outages are the job's to wait out, and to tell the user of.
		MaxRetries: 3,
	})
	return &bucket{client: client, name: name, prefix: strings.Trim(prefix, "/")}, err
}

func (b *bucket) String() string               { return "s3://" + path.Join(b.name, b.prefix) }
func (b *bucket) scratchDir() string           { return os.TempDir() }
func (b *bucket) removeLeftovers(string) error { return nil }

// check passes a refusal, since credentials may be limited to the prefix.
func (b *bucket) check(ctx context.Context) error {
	exists, err := b.client.BucketExists(ctx, b.name)
	if minio.ToErrorResponse(err).Code == minio.AccessDenied {
		return nil
	}
	if err == nil && !exists {
		return fmt.Errorf("%s has no bucket %s; create it, or check AWS_ENDPOINT_URL", b.client.EndpointURL().Host, b.name)
	}
	return classifyS3(err)
}

func (b *bucket) exists(ctx context.Context, file string) (bool, error) {
	_, err := b.client.StatObject(ctx, b.name, path.Join(b.prefix, file), minio.StatObjectOptions{})
	// Without the right to list the bucket, a missing object is a 403.
	if status := minio.ToErrorResponse(err).StatusCode; status == http.StatusNotFound || status == http.StatusForbidden {
		return false, nil
	}
	return err == nil, classifyS3(err)
}

func (b *bucket) put(ctx context.Context, sink, file string, write content) error {
	local, err := unnamedFile(b.scratchDir(), sink)
	if err != nil {
		return err
	}
	defer local.Close()
	if err := write(local); err != nil {
		return err
	}
	size, err := local.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	options := minio.PutObjectOptions{DisableMultipart: true, ContentType: "application/octet-stream"}
	_, err = b.client.PutObject(ctx, b.name, path.Join(b.prefix, file), io.NewSectionReader(local, 0, size), size, options)
	return classifyS3(err)
}

// classifyS3 marks as temporary whatever is not a refusal.
func classifyS3(err error) error {
	if err == nil {
		return nil
	}
	answer := minio.ToErrorResponse(err)
	refused := answer.StatusCode >= 300 && answer.StatusCode < 500
	slow := answer.StatusCode == http.StatusTooManyRequests || answer.StatusCode == http.StatusRequestTimeout || answer.Code == "RequestTimeout"
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if (refused && !slow) || untrusted {
		return fmt.Errorf("S3: %w", err)
	}
	return connect.Temporary("S3: %w", err)
}
