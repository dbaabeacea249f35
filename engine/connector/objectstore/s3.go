package objectstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"gocloud.dev/blob"
)

type s3Bucket struct{ *blob.Bucket }

// s3Error returns the store's answer, or else the fault of the connection without the SDK's wrappings.
func s3Error(err error) error {
	if unsent, ok := errors.AsType[*smithyhttp.RequestSendError](err); ok {
		return unsent.Err
	}
	response, answered := errors.AsType[*smithyhttp.ResponseError](err)
	fault, coded := errors.AsType[smithy.APIError](err)
	if !answered || !coded && response.HTTPStatusCode() < http.StatusMultipleChoices {
		return err
	}
	answer := &refusal{status: response.HTTPStatusCode()}
	if coded {
		answer.code, answer.message = fault.ErrorCode(), fault.ErrorMessage()
	}
	if region := response.Response.Header.Get("X-Amz-Bucket-Region"); region != "" &&
		(answer.status == http.StatusMovedPermanently || answer.status == http.StatusBadRequest) {
		answer.message = fmt.Sprintf("the bucket is in %s; set %sfs.s3a.endpoint.region to that", region, hadoopPrefix)
	}
	return answer
}

func (b s3Bucket) head(ctx context.Context, key string) (object, error) {
	found, err := b.Attributes(ctx, key)
	if err != nil {
		return object{}, s3Error(err)
	}
	isFolder := found.Size == 0 && (found.ContentType == "application/x-directory" || found.ContentType == "httpd/unix-directory")
	return object{key: key, size: found.Size, modified: found.ModTime, version: found.ETag, isFolder: isFolder}, nil
}

func (b s3Bucket) read(ctx context.Context, key string, offset, length int64) (io.ReadCloser, object, error) {
	body, err := b.NewRangeReader(ctx, key, offset, length, nil)
	if err != nil {
		return nil, object{}, s3Error(err)
	}
	return body, object{key: key, size: body.Size(), modified: body.ModTime()}, nil
}

func (b s3Bucket) list(ctx context.Context, request listing) ([]object, string, error) {
	token, options := blob.FirstPageToken, &blob.ListOptions{Prefix: request.prefix}
	if request.token != "" {
		token = []byte(request.token)
	}
	if !request.deep {
		options.Delimiter = "/"
	}
	found, next, err := b.ListPage(ctx, token, request.most, options)
	if err != nil {
		return nil, "", s3Error(err)
	}
	page := make([]object, len(found))
	for i, item := range found {
		page[i] = object{key: item.Key, size: item.Size, modified: item.ModTime}
	}
	return page, string(next), nil
}

func (b s3Bucket) put(ctx context.Context, key string, body io.Reader, size int64, version string) error {
	const mostParts = 9000
	options := &blob.WriterOptions{
		ContentType: contentType, IfNotExist: version == "",
		BufferSize: int(max(partBytes, size/mostParts)), MaxConcurrency: parallelParts,
	}
	if version != "" {
		options.BeforeWrite = func(as func(any) bool) error {
			var input *transfermanager.UploadObjectInput
			if !as(&input) {
				return errors.New("the S3 driver takes no condition on a write")
			}
			input.IfMatch = &version
			return nil
		}
	}
	return s3Error(b.Upload(ctx, key, body, options))
}

func (b s3Bucket) copy(ctx context.Context, from, to string) error {
	return s3Error(b.Copy(ctx, to, from, &blob.CopyOptions{BeforeCopy: func(as func(any) bool) error {
		var input *s3.CopyObjectInput
		if as(&input) { // the driver writes a space as +, which not every store reads as one
			*input.CopySource = strings.ReplaceAll(*input.CopySource, "+", "%20")
		}
		return nil
	}}))
}

func (b s3Bucket) remove(ctx context.Context, key string) error { return s3Error(b.Delete(ctx, key)) }
