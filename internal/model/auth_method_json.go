package model

import "encoding/json"

type (
	plainAuthMethod ACLAuthMethod
	plainAuthConfig ACLAuthMethodConfig
)

// withText returns a view of the method through which JSON reads and writes its duration as text.
func (m *ACLAuthMethod) withText() any {
	return &struct {
		*plainAuthMethod
		MaxTokenTTL *Lifetime
	}{(*plainAuthMethod)(m), (*Lifetime)(&m.MaxTokenTTL)}
}

func (m *ACLAuthMethod) MarshalJSON() ([]byte, error) { return json.Marshal(m.withText()) }

func (m *ACLAuthMethod) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, m.withText()) }

func (c *ACLAuthMethodConfig) withText() any {
	return &struct {
		*plainAuthConfig
		ExpirationLeeway, NotBeforeLeeway, ClockSkewLeeway *Lifetime
	}{(*plainAuthConfig)(c), (*Lifetime)(&c.ExpirationLeeway), (*Lifetime)(&c.NotBeforeLeeway), (*Lifetime)(&c.ClockSkewLeeway)}
}

func (c *ACLAuthMethodConfig) MarshalJSON() ([]byte, error) { return json.Marshal(c.withText()) }

func (c *ACLAuthMethodConfig) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(data, c.withText())
}
