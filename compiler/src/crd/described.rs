//! Tells the engine's sieve what `prepare` does at each place of a schema.

use std::sync::Arc;

use dv_engine::{At, Cx, Entry, Kinds, Member, Others, Value};

use super::prepare::{Keep, META, Preparation};
use super::schema::{Node, UNDESCRIBED};
use super::validations;

type Described = Arc<dyn dv_engine::Preparation>;

/// The values with the schema `node`, or its member `meta` if it is a resource.
struct Place {
    preparation: Preparation,
    node: Arc<Node>,
    keep: Keep,
    meta: Option<&'static str>,
}

impl Preparation {
    /// What is done to objects with the schema `root`.
    pub(super) fn described(self, root: Arc<Node>) -> Described {
        let keep = self.keep_at_root().at(&root);
        Arc::new(Place { preparation: self, node: root, keep, meta: None })
    }
}

impl Place {
    fn child(&self, node: &Arc<Node>, keep: Keep) -> Described {
        Arc::new(Self { node: node.clone(), keep: keep.at(node), meta: None, ..*self })
    }

    /// The same, where there may be no schema, and then perhaps nothing to do.
    fn optional_child(&self, node: Option<&Arc<Node>>, keep: Keep) -> Option<Described> {
        (node.is_some() || keep != Keep::Throughout)
            .then(|| self.child(node.unwrap_or(&UNDESCRIBED), keep))
    }

    fn metas(&self) -> &'static [&'static str] {
        if self.node.is_resource { &META } else { &[] }
    }
}

impl dv_engine::Preparation for Place {
    fn described(&self) -> Kinds {
        let has_default =
            |name: &&str| self.node.member(name.as_bytes()).is_some_and(|it| it.default.is_some());
        match self.meta {
            Some("metadata") => Kinds::NONE,
            Some(_) => Kinds::STRING,
            None if self.metas().iter().any(has_default) => Kinds::NONE,
            None => Kinds::ALL,
        }
    }

    fn members(&self) -> Vec<Member> {
        if self.meta.is_some() {
            return Vec::new();
        }
        let properties = self.node.properties.sorted.iter();
        let listed =
            properties.filter(|(name, _)| !self.metas().contains(&&**name)).map(|(name, node)| {
                let default = node.default.as_ref().map(|default| default.json().into());
                Member {
                    name: name.clone(),
                    preparation: self.child(node, self.keep.below()),
                    default,
                }
            });
        let metas = self.metas().iter().map(|&name| {
            let preparation = Arc::new(Self { node: self.node.clone(), meta: Some(name), ..*self });
            Member { name: name.into(), preparation, default: None }
        });
        listed.chain(metas).collect()
    }

    fn others(&self) -> Others {
        match self.keep {
            keep if self.node.additional_properties.is_some() => {
                Others::Kept(self.optional_child(self.node.values(), keep.below()))
            }
            Keep::Nowhere => Others::Dropped,
            _ => Others::Kept(None),
        }
    }

    fn items(&self) -> Option<Described> {
        self.optional_child(self.node.items.as_ref(), self.keep)
    }

    fn apply<'a>(&self, cx: &mut Cx<'a>, at: &At<'_, 'a>) -> Value<'a> {
        let Self { preparation, node, keep, meta } = self;
        let changed = match meta {
            Some(name) => {
                let entry = Entry { key: Value::Str(name.as_bytes()), value: at.new };
                preparation.member(cx, node, at, entry, *keep)
            }
            None => preparation.value(cx, node, at, *keep),
        };
        changed.unwrap_or(at.new)
    }

    fn begin(&self) {
        super::prepare::begin_object();
        validations::begin_object();
    }
}
