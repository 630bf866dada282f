package ui

import (
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

func TestSigningInAndOut(t *testing.T) {
	a, b := openSecured(t)
	a.Register(parameterized("payroll"))
	token := tokenWith(t, a, operatorRules("*"))

	b.Visit("/ui/jobs/payroll@default")
	b.See(".notice", "Permission denied.")
	b.ClickIn(".notice", "Sign in")
	for secret, refusal := range map[string]string{"11111111-1111-1111-1111-111111111111": "This token is unknown", "ключ": "only letters"} {
		b.Fill("Secret ID", secret)
		b.Keys(kb.Enter)
		b.See(".notice", refusal)
	}
	b.Until("localStorage.length == 0")
	b.Fill("Secret ID", " "+token.SecretID+" ")
	b.Keys(kb.Enter)
	b.See(".facts", "Type parameterized")
	b.Until("document.cookie == ''")

	other := b.AnotherTab()
	other.KeepFocus()
	other.Visit("/ui/jobs")
	other.List(jobNames, "payroll")
	b.Click("tester")
	b.Click("Sign out")
	other.See(".notice", "Permission denied.")
	other.List(jobNames)
	b.Until("localStorage.length == 0")

	b.SignIn(token.SecretID)
	b.List(jobNames, "payroll")
	a.Run("acl", "token", "delete", token.AccessorID)
	a.Register(parameterized("later"))
	b.See(".banner", "Your token is no longer valid.")
	b.List(jobNames)
}

func TestAOneTimeTokenSignsInOnceAndLeavesTheAddress(t *testing.T) {
	a, b := openSecured(t)
	once, _, err := a.API.ACLTokens().UpsertOneTimeToken(nil)
	must.NoError(t, err)
	link := "/ui/jobs?search=x&ott=" + once.OneTimeSecretID
	b.Visit(link)
	b.See(".account", "Bootstrap Token")
	b.See("main", "No job matches.")
	must.Eq(t, "?search=x", b.Text("location.search"))

	late := newBrowser(t, a)
	late.Visit(link)
	late.See(".toast", "The link did not sign you in")
	late.See(".account", "Sign in")
}

func TestALostAgentIsAnnouncedAndFoundAgain(t *testing.T) {
	a, b := open(t)
	a.Register(parameterized("before"))
	b.Visit("/ui/jobs")
	b.List(jobNames, "before")
	b.Gone(".banner", "")

	a.Kill()
	b.See(".banner", "Lost contact with the agent")
	b.List(jobNames, "before")

	a.Start() // with no state, and so with lower indexes
	b.Gone(".banner", "")
	a.Register(parameterized("after"))
	b.List(jobNames, "after")
}

func TestAJobIsFoundAndStoppedByKeyboardAlone(t *testing.T) {
	a, b := open(t)
	a.Register(harness.Service("web", idle))
	a.Register(parameterized("other"))
	tabTo := func(label string) {
		t.Helper()
		for range 30 {
			if b.Keys(kb.Tab); b.Text("rig.focused()") == label {
				b.Until("getComputedStyle(document.activeElement).outlineStyle != 'none'")
				return
			}
		}
		t.Fatalf("Tab does not reach %q", label)
	}

	b.Visit("/ui/jobs")
	b.List(jobNames, "web", "other")
	b.Keys("/we")
	b.List(jobNames, "web")
	tabTo("web")
	b.Keys(kb.Enter)
	b.See(".title", "web running")
	tabTo("Stop")
	b.Keys(kb.Enter)
	b.See("dialog", "Stop web?")
	b.Until("rig.focused() == 'Cancel'")
	b.Keys(kb.Escape)
	b.Gone("dialog", "")
	b.Until("rig.focused() == 'Stop'")
	b.Keys(kb.Enter)
	tabTo("Stop")
	b.Keys(kb.Enter)
	b.See(".title", "web stopped")

	b.Until("(history.back(), true)")
	b.Holds("Search jobs", "we")
}

// A browser has six connections to the agent. If each tab kept one waiting, the seventh would load only once a wait had run out.
func TestHiddenTabsGiveUpTheirConnections(t *testing.T) {
	a, b := open(t)
	a.Register(parameterized("job"))
	first := b.AnotherTab()
	first.Visit("/ui/jobs")
	first.List(jobNames, "job")
	first.Until(`(() => {
		const send = fetch;
		document.hasFocus = () => true; // KeepFocus would keep the tab visible too
		globalThis.waiting = 0;
		globalThis.fetch = (url, options) => {
			const blocks = Number(url.includes("index="));
			waiting += blocks;
			return send(url, options).finally(() => (waiting -= blocks));
		};
		return true;
	})()`)
	first.Choose("Type", "batch")
	first.Until("waiting == 1")

	second := first.AnotherTab()
	second.Visit("/ui/jobs")
	first.Until("document.hidden && waiting == 0")
	a.Register(parameterized("meanwhile"))
	second.List(jobNames, "job", "meanwhile")
	first.ToFront()
	first.List(jobNames, "job", "meanwhile")
}
