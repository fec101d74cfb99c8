//! Lays a graph's operations over the places of a free-form object, for `sift`.
//!
//! A place is planned when a value first turns up there, since objects use little of a large schema.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};

use crate::demands::Demands;
use crate::{BlockId, Constraint, Graph, Identity, Kinds, Names, Others, Preparation};

/// The values at one path, and what is done to them.
pub(crate) struct Place {
    pub(super) blocks: Box<[BlockId]>,
    pub(super) preparation: Option<Arc<dyn Preparation>>,
    /// The members that identify an object here within its list.
    keys: Box<[Box<str>]>,
    plan: OnceLock<Box<Plan>>,
}

pub(super) struct Plan {
    /// What a value must satisfy to pass without being decoded. It may admit nothing.
    pub(super) constraint: Constraint,
    pub(super) names: Names,
    /// In the order of `names`.
    pub(super) members: Box<[Slot]>,
    /// `None` if other members are dropped.
    pub(super) others: Option<Place>,
    pub(super) items: Place,
    pub(super) identity: Option<Identity>,
    /// The bits of the members that must be there, or have a default.
    pub(super) expected: u64,
    /// Those of the members whose default is known to pass.
    pub(super) proven: AtomicU64,
}

/// A member of an object.
pub(super) struct Slot {
    pub(super) name: Arc<str>,
    pub(super) place: Place,
    pub(super) default: Option<Box<str>>,
    /// 0 unless it is expected or a key.
    pub(super) bit: u64,
    /// Its factor in the print of an item, or 0 if it is no key.
    pub(super) weight: u64,
}

impl Place {
    /// The place of whole objects, unless `passes` need all of them decoded.
    pub(crate) fn root(graph: &Graph, passes: &[BlockId]) -> Option<Self> {
        let (preparation, block) = Demands::of(graph, passes).only_preparation()?;
        let root = Self::new(vec![block], Some(preparation));
        root.plan(graph).constraint.admits(Kinds::MAP).then_some(root)
    }

    fn new(blocks: Vec<BlockId>, preparation: Option<Arc<dyn Preparation>>) -> Self {
        Self { blocks: blocks.into(), preparation, keys: Box::default(), plan: OnceLock::new() }
    }

    /// Whether any value passes as it is.
    pub(super) fn is_free(&self) -> bool {
        self.blocks.is_empty() && self.preparation.is_none() && self.keys.is_empty()
    }

    #[inline(always)]
    pub(super) fn plan(&self, graph: &Graph) -> &Plan {
        self.plan.get_or_init(|| Box::new(self.make_plan(&Demands::of(graph, &self.blocks))))
    }

    fn make_plan(&self, demands: &Demands<'_>) -> Plan {
        let preparation = self.preparation.as_deref();
        let others = match preparation.map_or(Others::Kept(None), Preparation::others) {
            Others::Kept(preparation) => Some(Self::new(demands.of_member(None), preparation)),
            Others::Dropped => None,
        };
        let (mut members, is_whole) = self.members(demands, others.as_ref());
        let (mut bits, mut expected) = ((0..u64::BITS).map(|bit| 1 << bit), 0);
        let mut is_plain = is_whole && !demands.is_opaque_for_json();
        for member in &mut members {
            let is_expected = member.default.is_some() || demands.requires(&member.name);
            // A default would have to be printed too. Items that differ in the other keys are distinct.
            let is_key =
                member.default.is_none() && self.keys.iter().any(|key| **key == *member.name);
            if is_expected || is_key {
                member.bit = bits.next().unwrap_or(0);
                is_plain &= member.bit != 0;
            }
            expected |= if is_expected { member.bit } else { 0 };
            member.weight = if is_key { member.bit << 1 | 1 } else { 0 };
        }
        // Defaults add to an object's size, and members that come twice seem to.
        let count = demands.constraint.count;
        let has_defaults = members.iter().any(|member| member.default.is_some());
        let is_countable = count.min <= 1 && (!has_defaults || count.has(usize::MAX));
        let kinds = match preparation.map_or(Kinds::ALL, Preparation::described) {
            _ if !is_plain || demands.identities.len() > 1 => Kinds::NONE,
            kinds if is_countable => kinds,
            kinds => kinds.without(Kinds::MAP),
        };
        let identity = demands.identities.first().map(|&identity| identity.clone());
        let mut items =
            Self::new(demands.elements.clone(), preparation.and_then(Preparation::items));
        if let Some(Identity::Members(keys)) = &identity {
            items.keys.clone_from(keys);
        }
        Plan {
            constraint: Constraint::kinds(kinds).and(&demands.constraint),
            names: members.iter().map(|member| member.name.as_bytes()).collect(),
            members: members.into(),
            others,
            items,
            identity,
            expected,
            proven: AtomicU64::new(0),
        }
    }

    /// The members that anything names, and whether all that the rules name are kept.
    fn members(&self, demands: &Demands<'_>, others: Option<&Self>) -> (Vec<Slot>, bool) {
        let prepared = self.preparation.iter().flat_map(|preparation| preparation.members());
        let mut all: BTreeMap<_, _> =
            prepared.map(|it| (it.name, (Some(it.preparation), it.default))).collect();
        let mut is_whole = true;
        for name in demands.member_names().chain(self.keys.iter().map(|key| &**key)) {
            match others {
                _ if all.contains_key(name) => {}
                Some(others) => _ = all.insert(name.into(), (others.preparation.clone(), None)),
                None => is_whole = false,
            }
        }
        let slot = |(name, (preparation, default)): (Arc<str>, _)| {
            let place = Self::new(demands.of_member(Some(&name)), preparation);
            Slot { name, place, default, bit: 0, weight: 0 }
        };
        (all.into_iter().map(slot).collect(), is_whole)
    }
}
