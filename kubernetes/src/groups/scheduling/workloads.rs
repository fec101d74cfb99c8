//! Workloads, which hold a tree of templates for groups of Pods.

use super::{disruption_mode, gated_fields};
use crate::common::formats::{DNS_LABEL, DNS_SUBDOMAIN, PATH_SEGMENT};
use crate::common::meta::SUBDOMAIN_NAMES;
use crate::language::{
    Draft, Duplicate, Edits, Handle, Invalid, Node, Required, Scope, Table, Text, Value,
};

const LEAVES: &str = "podGroupTemplates";
const COMPOSITES: &str = "compositePodGroupTemplates";
const EACH_LEAF: &str = "podGroupTemplates[]";
const EACH_COMPOSITE: &str = "compositePodGroupTemplates[]";

/// The lists of templates in the spec, or in a composite template.
#[derive(Clone, Copy)]
struct Lists {
    leaves: Handle,
    composites: Handle,
}

#[derive(Clone, Copy)]
struct Tree {
    top: Lists,
    inner: Lists,
    leaf_name: Handle<Text>,
    composite_name: Handle<Text>,
}

impl Tree {
    fn new(spec: Scope<'_>) -> Self {
        let (leaf, composite) = (spec.scope(EACH_LEAF), spec.scope(EACH_COMPOSITE));
        let [top, inner] = [spec, composite]
            .map(|it| Lists { leaves: it.handle(LEAVES), composites: it.handle(COMPOSITES) });
        Self { top, inner, leaf_name: leaf.text("name"), composite_name: composite.text("name") }
    }

    /// Visits `node` and then each composite template below it, with its lists and its depth.
    fn walk<'a>(
        &self,
        node: &Node<'_, 'a>,
        depth: usize,
        visit: &mut dyn FnMut(&Node<'_, 'a>, Lists, usize),
    ) {
        let lists = if depth == 0 { self.top } else { self.inner };
        visit(node, lists, depth);
        node.items(lists.composites).for_each(|child| self.walk(&child, depth + 1, visit));
    }
}

/// The fields whose gates are off. Edits cannot follow a type that holds itself, so this does.
struct Pruning {
    tree: Tree,
    of_leaves: Vec<Handle>,
    of_composites: Vec<Handle>,
}

pub(super) fn prepare(e: &Edits<'_>) {
    e.within("spec", |e| {
        let handles = |path, is_composite: bool| -> Vec<_> {
            let scope = e.scope(path);
            let nesting = is_composite.then_some(("CompositePodGroup", COMPOSITES));
            let fields = gated_fields(e, is_composite).chain(nesting);
            fields
                .filter(|(gate, _)| !e.enabled(gate))
                .map(|(_, field)| scope.handle(field))
                .collect()
        };
        let (of_leaves, of_composites) = (handles(EACH_LEAF, false), handles(EACH_COMPOSITE, true));
        let pruning = Pruning { tree: Tree::new(**e), of_leaves, of_composites };
        e.gated("CompositePodGroup", &[COMPOSITES]);
        e.edit(move |spec| pruning.below(spec, pruning.tree.top));
    });
}

impl Pruning {
    /// A leaf's old counterpart has its index, and a composite's has its name.
    fn below(&self, parent: &mut Draft<'_, '_>, lists: Lists) {
        let (before, name) = (**parent, self.tree.composite_name);
        let leaves = before.items(lists.leaves).map(|it| *prune(it, &self.of_leaves).value);
        parent.set_list(lists.leaves, leaves);

        let mut old = before.new_map();
        old.extend(before.at(lists.composites).old().each().map(|it| (it.get(name), it.value)));
        let composites = before.items(lists.composites).map(|it| {
            let counterpart = old.get(it.get(name)).copied().unwrap_or(&Value::Nil);
            let mut composite = prune(it.against(counterpart), &self.of_composites);
            self.below(&mut composite, self.tree.inner);
            *composite.value
        });
        parent.set_list(lists.composites, composites);
    }
}

fn prune<'p, 'a>(template: Node<'p, 'a>, fields: &[Handle]) -> Draft<'p, 'a> {
    let mut draft = Draft::of(template);
    for &field in fields.iter().filter(|&&it| template.has(it) && !template.old().has(it)) {
        template.cx.may_hide_faults.set(true);
        draft.set(field, Value::Nil);
    }
    draft
}

pub(super) fn workload(t: &Table<'_>) {
    t.metadata_named_once(SUBDOMAIN_NAMES);
    t.field("spec").only_if(t.since(37)).rules(templates);
    t.field("spec").only_if(!t.since(36)).rules(first_layout);
}

fn templates(t: &Table<'_>) {
    let tree = Tree::new(**t);
    t.field(EACH_LEAF).rules(disruption_mode);
    let rows = t.scope(EACH_COMPOSITE).table(composite);
    let (max_depth, too_deep) = match t.since(38) {
        true => (5, "must not be nested more than 5 deep"),
        false => (4, "must not be nested more than 4 deep"),
    };
    t.field(EACH_COMPOSITE)
        .rule("each composite template has children that suit it", move |top| {
            tree.walk(top, 1, &mut |template, _, _| rows.run(template));
        })
        .holds(too_deep, move |top| {
            let mut deepest = 0;
            tree.walk(top, 1, &mut |_, _, depth| deepest = depth.max(deepest));
            deepest < max_depth
        });
    t.rule("no two lists of templates share a name", move |spec| distinct_names(spec, tree));
    same_priority(t, tree);
}

fn composite(t: &Table<'_>) {
    t.here()
        .refuse(Invalid, "must hold at least one template")
        .unless(t.has("{podGroupTemplates,compositePodGroupTemplates}"));
    t.stop_if(!t.since(38));
    disruption_mode(t);
    t.field(EACH_LEAF).rules(disruption_mode);
    for (choice, field, detail) in [
        ("schedulingPolicy.gang", "schedulingPolicy", "must be 'gang', as its parent's is"),
        ("disruptionMode.all", "disruptionMode", "must be 'all', as its parent's is"),
    ] {
        t.fields([LEAVES, COMPOSITES], |f| {
            let children = f.only_if(t.has(choice)).each();
            children.rules(|t| _ = t.field(field).refuse(Invalid, detail).unless(t.has(choice)))
        });
    }
}

/// A name that is repeated within one list is left to the tags.
fn distinct_names(spec: &Node<'_, '_>, tree: Tree) {
    let mut seen = spec.new_set();
    tree.walk(spec, 0, &mut |parent, lists, _| {
        let both = [(lists.leaves, tree.leaf_name), (lists.composites, tree.composite_name)];
        for (list, name) in both {
            for template in parent.items(list).filter(|it| seen.contains(it.get(name))) {
                template.at(name).report(Duplicate, "must not repeat another template's name");
            }
            seen.extend(parent.items(list).map(|it| it.get(name)));
        }
    });
}

fn same_priority(t: &Table<'_>, tree: Tree) {
    let counts_policy = t.since(38) && t.is_create();
    let [of_leaf, of_composite] = [EACH_LEAF, EACH_COMPOSITE].map(|path| {
        let it = t.scope(path);
        (it.text("priorityClassName"), it.int("priority"), it.text("preemptionPolicy"))
    });
    t.here().holds("must give all of its templates the same priority", move |spec| {
        let mut settings = spec.new_set();
        tree.walk(spec, 0, &mut |parent, lists, _| {
            for (list, (class, priority, policy)) in
                [(lists.leaves, of_leaf), (lists.composites, of_composite)]
            {
                settings.extend(parent.items(list).map(|it| {
                    (it.get(class), it.opt(priority), it.opt(policy).filter(|_| counts_policy))
                }));
            }
        });
        settings.len() < 2
    });
}

/// The spec of v1alpha1, which has groups where later versions have templates.
fn first_layout(t: &Table<'_>) {
    t.field("controllerRef").only_if(t.had("controllerRef")).immutable();
    t.field("controllerRef").rules(|t| {
        t.field("apiGroup").optional().format(DNS_SUBDOMAIN);
        t.fields(["kind", "name"], |f| f.required().format(PATH_SEGMENT));
    });
    t.field("podGroups").immutable();
    t.field("podGroups").required().max_items(8).then().each().rules(|t| {
        t.field("name").format(DNS_LABEL).unique();
        t.field("policy").rules(|t| {
            t.here().refuse(Required, "must be basic or gang").unless(t.has("{basic,gang}"));
            t.here()
                .refuse(Invalid, "must not be both basic and gang")
                .when(t.several("{basic,gang}"));
            t.field("gang.minCount").positive().unless(t.has("basic"));
        });
    });
}
