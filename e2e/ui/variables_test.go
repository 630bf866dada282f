package ui

import (
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

func putVariable(t *testing.T, a *harness.Agent, path, key, value string) {
	_, _, err := a.API.Variables().Update(&api.Variable{Path: path, Items: api.VariableItems{key: value}}, nil)
	must.NoError(t, err)
}

func itemsAt(t *testing.T, a *harness.Agent, path string) api.VariableItems {
	items, _, err := a.API.Variables().GetVariableItems(path, nil)
	must.NoError(t, err)
	return items
}

func TestCreateShowEditAndDeleteAVariable(t *testing.T) {
	bothWays(t, func(t *testing.T, a *harness.Agent, b *browser) {
		const secret = "<marquee>hush"
		b.Visit("/ui/variables")
		b.Click("New variable")
		b.Fill("Path", "app/db")
		b.Fill("Namespace", b.Namespace)
		b.Fill("Key 1", "password")
		b.Fill("Value 1", secret)
		b.Click("Add an item")
		b.Fill("Key 2", "password")
		b.Click("Save")
		b.See(".notice", "The key password is there twice.")
		b.Click("Remove item 2")
		b.Click("Save")
		b.See("tr", "password hidden")
		must.StrNotContains(t, b.Text("document.documentElement.outerHTML"), "hush")
		b.Click("Show password")
		b.See("tr", secret)
		b.Click("Hide password")
		b.Gone("tr", secret)

		// A value that is not edited is stored as it was, although a text area would change its line ends.
		putVariable(t, a, "app/db", "pem", "a\r\nb")
		b.See("tr", "pem")
		b.Click("Edit")
		b.Holds("Key 1", "pem")
		b.Click("Add an item")
		b.Fill("Key 2", "user")
		b.Fill("Value 2", "app")
		b.Click("Save")
		b.See("tr", "user")
		must.Eq(t, api.VariableItems{"pem": "a\r\nb", "user": "app"}, itemsAt(t, a, "app/db"))

		putVariable(t, a, "other", "k", "v")
		b.ClickIn(".trail", "Variables")
		b.Fill("Search paths", "DB")
		b.List("td a", "app/db")
		b.Click("app/db")
		b.Click("Delete")
		putVariable(t, a, "app/db", "new", "since the question")
		b.Click("Delete")
		b.See("dialog .notice", "It was not deleted.")
		b.Confirm("Cancel")
		b.See("tr", "new")
		b.Click("Delete")
		b.Confirm("Delete")
		b.List("td a", "other")
	})
}

func TestAConflictKeepsBothTexts(t *testing.T) {
	bothWays(t, func(t *testing.T, a *harness.Agent, b *browser) {
		putVariable(t, a, "app", "k", "first")
		b.Visit("/ui/variables/var/app@" + b.Namespace + "/edit")
		b.Holds("Value 1", "first")
		b.Fill("Value 1", "mine")
		putVariable(t, a, "app", "k", "theirs")
		b.Click("Save")
		b.See(".notice", "Somebody else has changed this variable.")
		b.Holds("Value 1", "mine")
		must.Eq(t, api.VariableItems{"k": "theirs"}, itemsAt(t, a, "app"))

		b.Click("Overwrite")
		b.Confirm("Overwrite")
		b.See("tr", "k hidden")
		must.Eq(t, api.VariableItems{"k": "mine"}, itemsAt(t, a, "app"))

		b.Visit("/ui/variables/new?path=app&namespace=" + b.Namespace)
		b.Fill("Key 1", "other")
		b.Click("Save")
		b.See(".notice", "A variable with this path exists.")
		must.Eq(t, api.VariableItems{"k": "mine"}, itemsAt(t, a, "app"))
	})
}

func TestALockIsToldFromADeletion(t *testing.T) {
	bothWays(t, func(t *testing.T, a *harness.Agent, b *browser) {
		lock := &api.VariableLock{TTL: "1h", LockDelay: "1h"}
		held, _, err := a.API.Variables().AcquireLock(&api.Variable{Path: "leader", Items: api.VariableItems{"k": "theirs"}, Lock: lock}, nil)
		must.NoError(t, err)
		b.Visit("/ui/variables/var/leader@" + b.Namespace + "/edit")
		b.Fill("Value 1", "mine")
		b.Click("Save")
		b.See(".notice", "The variable is locked, and only")
		b.Gone("button", "Overwrite")

		_, _, err = a.API.Variables().ReleaseLock(&api.Variable{Path: held.Path, Lock: held.Lock}, nil)
		must.NoError(t, err)
		_, err = a.API.Variables().Delete(held.Path, nil)
		must.NoError(t, err)
		b.Click("Save")
		b.See(".notice", "Somebody has deleted this variable.")
		b.Holds("Value 1", "mine")
	})
}
