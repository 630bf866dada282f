// Package ui tests the web UI, with Chromium against a real agent.
package ui

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
	"github.com/drover-sched/drover/internal/testhost"
)

// stepLimit bounds one command to the browser. Only a failing test spends it.
const stepLimit = 90 * time.Second

//go:embed testdata/rig.js
var rigScript string

// chromium is the one process that all tests share, since starting it costs more than most of them.
var chromium struct {
	once sync.Once
	ctx  context.Context
	stop func()
	err  error
}

func TestMain(m *testing.M) {
	harness.Main(m)
	if chromium.stop != nil {
		chromium.stop()
	}
}

func sharedChromium(t testing.TB) context.Context {
	program := testhost.Program(t, "chromium")
	chromium.once.Do(func() {
		options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
			chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("no-proxy-server", true),
			chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
			chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
		allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
		ctx, closeTab := chromedp.NewContext(allocator)
		chromium.ctx, chromium.stop = ctx, func() { closeTab(); stop() }
		chromium.err = chromedp.Do(ctx)
	})
	must.NoError(t, chromium.err)
	return chromium.ctx
}

// browser is one tab. Its methods wait for what they need. An exception or a breach of the content security policy fails the test.
type browser struct {
	t     testing.TB
	ctx   context.Context
	agent *harness.Agent

	Namespace string // where the test's jobs and variables are
}

// newBrowser opens a tab with storage and connections of its own.
func newBrowser(t testing.TB, a *harness.Agent) *browser {
	return newTab(sharedChromium(t), t, a, chromedp.WithNewBrowserContext())
}

// AnotherTab opens a tab in the same window, which shares the storage and the connections.
func (b *browser) AnotherTab() *browser {
	return newTab(b.ctx, b.t, b.agent, chromedp.WithNewWindow(false))
}

func newTab(parent context.Context, t testing.TB, a *harness.Agent, option chromedp.ContextOption) *browser {
	ctx, closeTab := chromedp.NewContext(parent, option)
	var watching sync.WaitGroup
	t.Cleanup(func() { closeTab(); watching.Wait() })
	_, err := chromedp.Call(ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: rigScript})
	must.NoError(t, err)
	messages := chromedp.Console(ctx)
	watching.Go(func() {
		for m, err := range messages {
			// The browser logs each request that fails, and tests provoke many.
			if err == nil && (m.Type == chromedp.ConsoleException || m.Type == chromedp.ConsoleError && m.Source != "network") {
				t.Errorf("in the browser, at %s:%d: %s", m.URL, m.Line+1, m.Text)
			}
		}
	})
	return &browser{t, ctx, a, "default"}
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) error {
	ctx, cancel := context.WithTimeout(b.ctx, stepLimit)
	defer cancel()
	return chromedp.Do(ctx, steps...)
}

// until runs a script until it no longer throws.
func (b *browser) until(script string) {
	b.t.Helper()
	harness.Eventually(b.t, script, func() error { return b.do(chromedp.Evaluate[chromedp.Void](script)) })
}

// rig calls a function of testdata/rig.js until it succeeds.
func (b *browser) rig(function string, args ...any) {
	b.t.Helper()
	list, err := json.Marshal(args)
	must.NoError(b.t, err)
	b.until(fmt.Sprintf("rig.%s(...%s)", function, list))
}

// Visit loads a path of the agent anew.
func (b *browser) Visit(path string) {
	b.t.Helper()
	must.NoError(b.t, b.do(chromedp.Navigate(b.agent.URL(path))))
}

// See waits until an element that the selector finds shows the text. Runs of white space count as one space.
func (b *browser) See(selector, text string) { b.t.Helper(); b.rig("see", selector, text) }

// Gone waits until none does.
func (b *browser) Gone(selector, text string) { b.t.Helper(); b.rig("gone", selector, text) }

// List waits until the elements that the selector finds show exactly these texts, in any order.
func (b *browser) List(selector string, texts ...string) {
	b.t.Helper()
	b.rig("list", selector, texts)
}

// Click presses the button or link with that label, once it is enabled. While a dialog is open, it looks only there.
func (b *browser) Click(label string) { b.t.Helper(); b.ClickIn("body", label) }

// ClickIn is Click within the elements that a selector finds.
func (b *browser) ClickIn(scope, label string) { b.t.Helper(); b.rig("click", scope, label) }

// Confirm presses a dialog's button, and waits until the dialog has closed.
func (b *browser) Confirm(label string) {
	b.t.Helper()
	b.See("dialog", label)
	b.Click(label)
	b.Gone("dialog", "")
}

// Refused waits until a button is disabled for that reason, and checks that pressing it only gives the reason.
func (b *browser) Refused(label, reason string) {
	b.t.Helper()
	b.rig("refused", label, reason)
	b.See(".toast", reason)
	b.Gone("dialog", "")
}

// Fill replaces the text of the field with that label.
func (b *browser) Fill(label, text string) {
	b.t.Helper()
	b.rig("selectText", label)
	_, err := chromedp.Call(b.ctx, input.InsertText, input.InsertTextParams{Text: text})
	must.NoError(b.t, err)
}

// Holds waits until the field with that label has that value.
func (b *browser) Holds(label, value string) { b.t.Helper(); b.rig("holds", label, value) }

// Choose picks a menu's option by its value.
func (b *browser) Choose(label, value string) { b.t.Helper(); b.rig("choose", label, value) }

// Keys types. Package kb names the special keys.
func (b *browser) Keys(keys string) {
	b.t.Helper()
	for _, key := range keys {
		events := kb.Encode(key)
		down, up := events[0], events[len(events)-1]
		down.Text = events[1].Text // as from a real keyboard, where a page that takes the key gets no character
		for _, event := range []*input.DispatchKeyEventParams{down, up} {
			_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, *event)
			must.NoError(b.t, err)
		}
	}
}

// Until waits until a JavaScript expression is true.
func (b *browser) Until(expression string) { b.t.Helper(); b.until("rig.check(" + expression + ")") }

// Text returns the value of a JavaScript expression.
func (b *browser) Text(expression string) string {
	b.t.Helper()
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](expression))
	must.NoError(b.t, err)
	return text
}

// KeepFocus makes the page believe that it is in front, whatever the windows of other tests do.
func (b *browser) KeepFocus() {
	_, err := chromedp.Call(b.ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	must.NoError(b.t, err)
}

// ToFront shows the tab, which hides the others of its window.
func (b *browser) ToFront() {
	_, err := chromedp.Call(b.ctx, page.BringToFront, cdp.Empty{})
	must.NoError(b.t, err)
}
