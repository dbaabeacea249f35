//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

var screenshot = flag.String("screenshot", "", "write a picture of the demo's page to this `file`")

// page is a tab of headless Chromium.
type page struct {
	t   *testing.T
	ctx context.Context

	mu      sync.Mutex
	console []string
}

func openPage(t *testing.T, url string) *page {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(tool(t, "chromium")), chromedp.WindowSize(1440, 1400), chromedp.DisableGPU, chromedp.StartTimeout(patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true),
		// Chromium does not start as root with its sandbox.
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stopWaiting := context.WithTimeout(context.Background(), 2*patience)
	ctx, closeBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	p := &page{t: t, ctx: ctx}

	var listener sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		closeBrowser()
		stopWaiting()
		listener.Wait()
	})
	messages := chromedp.Console(ctx)
	listener.Go(func() {
		for message, err := range messages {
			if err == nil {
				p.mu.Lock()
				p.console = append(p.console, message.String())
				p.mu.Unlock()
			}
		}
	})
	p.do(chromedp.Navigate(url))
	return p
}

func (p *page) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	if err := chromedp.Do(p.ctx, steps...); err != nil {
		p.t.Fatal(err)
	}
}

func evaluate[T any](p *page, expression string) T {
	p.t.Helper()
	return must(chromedp.Run(p.ctx, chromedp.Evaluate[T](expression)))(p.t)
}

func (p *page) texts(selector string) []string {
	p.t.Helper()
	return evaluate[[]string](p, fmt.Sprintf("[...document.querySelectorAll(%q)].map((e) => e.textContent)", selector))
}

// await waits for an element that the selector matches and whose text holds want.
func (p *page) await(selector, want string) {
	p.t.Helper()
	eventually(p.t, func() error {
		if got := p.texts(selector); !slices.ContainsFunc(got, func(text string) bool { return strings.Contains(text, want) }) {
			return fmt.Errorf("%s shows %q, want %q", selector, got, want)
		}
		return nil
	})
}

func (p *page) click(selector string) {
	p.t.Helper()
	p.do(chromedp.Click(chromedp.CSS(selector)))
}

// checkConsole logs an error of its own last, which shows that all before it have been heard.
func (p *page) checkConsole() {
	p.t.Helper()
	const last = "error: the end"
	evaluate[bool](p, `console.error("the end"), true`)
	eventually(p.t, func() error {
		p.mu.Lock()
		defer p.mu.Unlock()
		if !slices.Contains(p.console, last) {
			return fmt.Errorf("the console holds %q", p.console)
		}
		if len(p.console) > 1 {
			p.t.Errorf("the console holds %q", p.console)
		}
		return nil
	})
}

func TestClickingABatchShowsItsWaterfall(t *testing.T) {
	demo := startRunner(t, nil, "demo")
	p := openPage(t, demo.url)
	p.await("h1", "revenue")
	p.await("#diagnosis", "healthy")
	p.await(`.bar[data-batch="4"]`, "")

	// Paused, the bars do not move between aiming and clicking.
	p.click("#pause")
	p.await("#process", "paused")
	p.click(`.bar[data-batch="3"]`)
	p.await("#progress", `"batchId": 3,`)
	p.await("#batch-title", "Batch 3")
	if got := p.texts(`#waterfall [data-depth="0"] th, #waterfall [data-depth="1"] th`); !slices.Equal(got, append([]string{"triggerExecution"}, phases...)) {
		t.Errorf("the waterfall shows %v", got)
	}
	for _, operator := range []string{"read", "aggregate", "stateCommit", "sink"} {
		p.await(`#waterfall [data-depth="2"] th`, operator)
		p.await("#plan tbody th", operator)
	}
	if !evaluate[bool](p, `{
		const width = (name) => document.querySelector('[data-span="' + name + '"] i').getBoundingClientRect().width;
		width("triggerExecution") > 300 && width("addBatch") > 0 && width("addBatch") < width("triggerExecution");
	}`) {
		t.Error("the waterfall's bars are not drawn to scale")
	}
	for _, chart := range []string{"Input rate", "Event time", "State"} {
		p.await("#trends figure:has(path.line) h2", chart)
	}

	p.do(chromedp.KeyEvent(kb.ArrowLeft))
	p.await("#progress", `"batchId": 2,`)
	p.do(chromedp.Reload())
	p.await("#progress", `"batchId": 2,`)
	p.do(chromedp.KeyEvent(kb.Escape))
	p.await("#batch button", "Following the latest")

	const background = "getComputedStyle(document.body).backgroundColor"
	before := evaluate[string](p, background)
	p.click("#theme")
	if after := evaluate[string](p, background); after == before {
		t.Errorf("both themes have the background %s", after)
	}
	p.checkConsole()
	if *screenshot != "" {
		takeScreenshot(t, demo)
	}
}

// takeScreenshot waits for enough batches to fill the charts.
func takeScreenshot(t *testing.T, demo runner) {
	demo.await(t, "batch=60 ")
	demo.await(t, "batch=115 ")
	p := openPage(t, demo.url)
	p.do(chromedp.EmulateViewport(1440, 1200))
	p.await("#batch-title", "Batch")
	p.click("#pause")
	p.click(`.bar[data-batch="105"]`)
	p.await("#progress", `"batchId": 105,`)
	p.click("#pause")
	p.click("#theme")
	p.await("#process", "ready")
	writeFile(t, *screenshot, string(must(chromedp.Run(p.ctx, chromedp.CaptureScreenshot()))(t)))
}

func TestThePageShowsAStagedFaultAndTheLedger(t *testing.T) {
	p := openPage(t, startRunner(t, nil, "demo", "--fault", "late-rows").url)
	p.await(`#diagnosis [data-kind="late-rows"] .next`, "would have kept")
	p.await(`#ledger .lost[data-entry="late"]`, "")
	p.await(`#ledger .lost[data-entry="malformed"]`, "")
	p.click("#pause")
	p.await("#process", "paused")
	p.click(`.bar[data-batch="1"]`)
	p.await("#ledger header", "Batch 1.")
	p.await("#ledger tbody th", "aggregate")
	if notes := p.texts("#ledger tbody .note"); len(notes) > 0 {
		t.Errorf("the ledger says %q", notes)
	}
	p.checkConsole()
}

func TestUsersTextStaysText(t *testing.T) {
	const (
		name  = `<b id="made">a/b</b> "double" 'single' & 100% #?`
		value = `<b id="made">no number</b>`
	)
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "in"), 0o700); err != nil {
		t.Fatal(err)
	}
	writeFile(t, filepath.Join(dir, "in", "lines.txt"), value)
	pipeline := writeFile(t, filepath.Join(dir, "pipeline.yaml"), fmt.Sprintf(`
sources:
  lines: {format: text, options: {path: in}}
queries:
  - {name: %s, sql: %s, sink: {format: noop}}
  - {name: fails, sql: SELECT CAST(value AS INT) FROM lines, onFailure: continue, sink: {format: noop}}
`, must(json.Marshal(name))(t), must(json.Marshal("SELECT * FROM lines WHERE value = '"+value+"'"))(t)))
	running := startRunner(t, nil, "run", pipeline, "--web.config.file", writeFile(t, filepath.Join(dir, "web.yml"), usersConfig(t)))
	running.await(t, "query failed")

	p := openPage(t, strings.Replace(running.url, "://", "://oncall:right@", 1))
	checkNoMarkup := func() {
		t.Helper()
		if made := p.texts("#made"); len(made) > 0 {
			t.Errorf("text became the elements %q", made)
		}
	}
	p.await("h1", "fails")
	p.await("#process", "not ready")
	p.await("#error", "[CAST_INVALID_INPUT]")
	p.await("#error", value)
	p.await("#waterfall tr.failed th", "addBatch")
	checkNoMarkup()

	p.await("nav a:first-of-type", name)
	p.click("nav a:first-of-type")
	p.await("h1", name)
	p.await("#plan code", value)
	p.await("#progress", `a/b</b>`)
	checkNoMarkup()
	p.checkConsole()

	running.stop(t)
	p.await("#notices", "The runner does not answer")
}
