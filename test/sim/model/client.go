package model

import (
	"context"
	"maps"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Client is one actor's access to the API. It has the calls that Neaptide makes, and panics on others.
type Client struct {
	client.Client
	// Intercept, if set, runs each call. It may refuse one, or fail one that it has run.
	Intercept func(request Request, run func() error) error
	// Cache, if set, selects and trims what reads return, as a cache with these options does.
	Cache *cache.Options
	// Indexes serve field selectors.
	Indexes map[string]client.IndexerFunc

	api   *API
	actor Actor
	// frozen is what reads see, if it is set.
	frozen objects
}

// Client returns a client whose changes are the actor's.
func (api *API) Client(actor Actor) *Client { return &Client{api: api, actor: actor} }

// Freeze makes reads see the present state until Thaw, as a cache does whose watch has stalled.
func (c *Client) Freeze() { c.frozen = c.api.objects.clone() }

// Thaw lets reads catch up.
func (c *Client) Thaw() { c.frozen = nil }

func (c *Client) visible() objects {
	if c.frozen != nil {
		return c.frozen
	}
	return c.api.objects
}

// Request describes one call to the API.
type Request struct {
	Verb   string
	Object runtime.Object
}

// Writes reports whether the request asks for a change.
func (r Request) Writes() bool { return r.Verb != "get" && r.Verb != "list" }

func (r Request) String() string {
	text := r.Verb + " " + reflect.TypeOf(r.Object).Elem().Name()
	if o, ok := r.Object.(client.Object); ok {
		text += " " + o.GetName()
	}
	return text
}

func (c *Client) call(verb string, subject runtime.Object, run func() error) error {
	if c.Intercept == nil {
		return run()
	}
	return c.Intercept(Request{verb, subject}, run)
}

// cacheRules returns which objects of a type the cache holds, and how it trims them.
func (c *Client) cacheRules(o client.Object) cache.ByObject {
	for kind, rules := range c.Cache.ByObject {
		if reflect.TypeOf(kind) == reflect.TypeOf(o) {
			return rules
		}
	}
	return cache.ByObject{Label: c.Cache.DefaultLabelSelector, Transform: c.Cache.DefaultTransform}
}

// Sees reports whether reads and watches show an object.
func (c *Client) Sees(o client.Object) bool {
	return c.Cache == nil || c.cacheRules(o).Label.Matches(labels.Set(o.GetLabels()))
}

func (c *Client) trim(o client.Object) client.Object {
	if c.Cache != nil {
		_, _ = c.cacheRules(o).Transform(o) // Neaptide's transforms work in place, and never fail.
	}
	return o
}

func resourceOf(o client.Object) schema.GroupResource {
	return schema.GroupResource{Resource: reflect.TypeOf(o).Elem().Name()}
}

func copyInto(to, from client.Object) {
	reflect.ValueOf(to).Elem().Set(reflect.ValueOf(from.DeepCopyObject()).Elem())
}

// Get implements client.Client.
func (c *Client) Get(_ context.Context, key client.ObjectKey, o client.Object, _ ...client.GetOption) error {
	return c.call("get", o, func() error {
		live, ok := c.visible()[key.Namespace][objectID{reflect.TypeOf(o), key.Name}]
		if !ok || !c.Sees(live) {
			return apierrors.NewNotFound(resourceOf(o), key.Name)
		}
		copyInto(o, live)
		c.trim(o)
		return nil
	})
}

// List implements client.Client.
func (c *Client) List(_ context.Context, list client.ObjectList, options ...client.ListOption) error {
	return c.call("list", list, func() error {
		wanted := (&client.ListOptions{}).ApplyOptions(options)
		itemsField, _ := reflect.TypeOf(list).Elem().FieldByName("Items")
		kind, namespaces := reflect.PointerTo(itemsField.Type.Elem()), []string{wanted.Namespace}
		if wanted.Namespace == "" {
			namespaces = slices.Sorted(maps.Keys(c.visible()))
		}
		var items []runtime.Object
		for _, namespace := range namespaces {
			for _, o := range c.visible().list(namespace, func(o client.Object) bool { return reflect.TypeOf(o) == kind && c.Sees(o) && c.selects(wanted, o) }) {
				item, _ := o.DeepCopyObject().(client.Object)
				items = append(items, c.trim(item))
			}
		}
		return meta.SetList(list, items)
	})
}

func (c *Client) selects(options *client.ListOptions, o client.Object) bool {
	if options.FieldSelector != nil {
		for _, required := range options.FieldSelector.Requirements() {
			if !slices.Contains(c.Indexes[required.Field](o), required.Value) {
				return false
			}
		}
	}
	return options.LabelSelector == nil || options.LabelSelector.Matches(labels.Set(o.GetLabels()))
}
