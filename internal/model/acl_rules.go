package model

// ACLRules is what a policy's text says. Each block's Capabilities include those that its Policy stands for.
type ACLRules struct {
	Namespaces  []*NamespaceRule
	NodePools   []*NamedRule
	HostVolumes []*NamedRule
	Agent       *LevelRule
	Node        *LevelRule
	Plugin      *LevelRule
	Quota       *LevelRule
	Operator    *CapabilityRule
	Sentinel    *CapabilityRule

	Raw          string
	ExtraKeysHCL []string // Nomad shows this, always empty
}

// LevelRule is a block that has only a policy, such as "read".
type LevelRule struct {
	Policy string
}

// CapabilityRule is a block that may also grant capabilities one by one.
type CapabilityRule struct {
	Policy       string
	Capabilities []string
}

// NamedRule is a block for the objects whose names match its label, in which "*" is any text.
type NamedRule struct {
	Name string
	CapabilityRule
}

// NamespaceRule is a namespace block.
type NamespaceRule struct {
	NamedRule
	Variables *VariablesRule
}

// VariablesRule is the variables block within one.
type VariablesRule struct {
	Paths []*PathRule
}

// PathRule is for the variables whose paths match PathSpec.
type PathRule struct {
	PathSpec     string
	Capabilities []string
}
