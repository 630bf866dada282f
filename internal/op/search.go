package op

// Searches admit any valid token, and show it what it may list.
var (
	PrefixSearch = read[*SearchRequest, SearchReply]("Search.PrefixSearch", known)
	FuzzySearch  = read[*FuzzySearchRequest, FuzzySearchReply]("Search.FuzzySearch", known)
)

// SearchContext is a kind of thing that a search finds.
type SearchContext string

const (
	SearchAll SearchContext = "all"

	SearchAllocs          SearchContext = "allocs"
	SearchJobs            SearchContext = "jobs"
	SearchNodes           SearchContext = "nodes"
	SearchNodePools       SearchContext = "node_pools"
	SearchEvals           SearchContext = "evals"
	SearchDeployments     SearchContext = "deployment"
	SearchPlugins         SearchContext = "plugins"
	SearchCSIVolumes      SearchContext = "volumes"
	SearchScalingPolicies SearchContext = "scaling_policy"
	SearchVariables       SearchContext = "vars"
	SearchNamespaces      SearchContext = "namespaces"
	SearchHostVolumes     SearchContext = "host_volumes"

	// A fuzzy search of jobs also finds these. They cannot be asked for.

	SearchGroups   SearchContext = "groups"
	SearchServices SearchContext = "services"
	SearchTasks    SearchContext = "tasks"
	SearchImages   SearchContext = "images"
	SearchCommands SearchContext = "commands"
	SearchClasses  SearchContext = "classes"
)

// SearchRequest finds the IDs that start with the Prefix of its options.
type SearchRequest struct {
	QueryOptions
	Context SearchContext
}

type SearchReply struct {
	QueryMeta
	Matches     map[SearchContext][]string
	Truncations map[SearchContext]bool
}

// FuzzySearchRequest finds the names that hold Text, in any case.
type FuzzySearchRequest struct {
	QueryOptions
	Context SearchContext
	Text    string
}

type FuzzySearchReply struct {
	QueryMeta
	Matches     map[SearchContext][]FuzzyMatch
	Truncations map[SearchContext]bool
}

// FuzzyMatch is a name that was found.
type FuzzyMatch struct {
	ID    string
	Scope []string `json:",omitempty"` // the IDs that lead to it, outermost first
}
