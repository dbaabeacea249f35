package objectstore

import (
	"net/http"
	"strconv"
	"strings"
	"sync"
)

const contentType = "application/octet-stream"

// sharedTransport keeps enough connections for a batch's parallel requests, and gives objects as they are stored.
var sharedTransport = sync.OnceValue(func() *http.Transport {
	shared := &http.Transport{Proxy: http.ProxyFromEnvironment}
	if standard, ok := http.DefaultTransport.(*http.Transport); ok {
		shared = standard.Clone()
	}
	shared.MaxIdleConnsPerHost, shared.DisableCompression = 32, true
	return shared
})

// wholeSize returns an object's size from the headers of an answer that may hold only a range.
func wholeSize(contentRange string, contentLength int64) int64 {
	_, total, _ := strings.Cut(contentRange, "/")
	if size, err := strconv.ParseInt(total, 10, 64); err == nil {
		return size
	}
	return contentLength
}
