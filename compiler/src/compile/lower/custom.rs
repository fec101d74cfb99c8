//! Binds a custom rule to the program under construction.

use std::sync::Arc;

use dv_engine::lowering::{BlockId, call};
use dv_engine::schema::{Message, Shape};

use super::Lowering;
use crate::Diagnostic;
use crate::compile::custom::{Binder, Fields, Function};
use crate::pack::resolve::{Named, Ty};

/// A type whose rules a custom rule runs itself.
pub(super) struct Requested<'p> {
    pub(super) named: Named<'p>,
    /// The block that the custom rule runs. It is filled in last.
    reserved: BlockId,
    /// The type's block in each family of rules that has been lowered so far.
    pub(super) blocks: Vec<BlockId>,
}

impl<'p> Lowering<'p> {
    /// Runs the first stage of a custom rule on a value of type `ty`, and gives the second stage
    /// with the value's shape.
    pub(crate) fn bind_custom(
        &mut self,
        binder: &Binder,
        ty: Ty<'p>,
    ) -> Result<(Arc<Function>, Shape), Vec<Diagnostic>> {
        let (shape, mut errors) = (self.shapes.describe(ty), Vec::new());
        let mut block_of = |message: &Message| {
            let reserved = self.graph.reserve();
            let named = Named::find(ty.pack, &message.name);
            self.requested.extend(named.map(|named| Requested {
                named,
                reserved,
                blocks: Vec::new(),
            }));
            reserved
        };
        let messages = self.shapes.messages_mut();
        let function = binder(&mut Fields::new(messages, &shape, &mut block_of, &mut errors));
        if errors.is_empty() { Ok((function, shape)) } else { Err(errors) }
    }

    /// Whether a handle that has been bound so far names a member of a `oneof`. No tag reads one.
    pub(crate) fn reads_oneofs(&mut self) -> bool {
        let mut fields = self.shapes.messages_mut().iter().flat_map(|message| &message.fields);
        fields.any(|field| field.recorded && field.oneof.is_some())
    }

    /// Fills the blocks that custom rules run, once every family has been lowered.
    pub(super) fn define_requested(&mut self) {
        for Requested { reserved, blocks, .. } in self.requested.drain(..) {
            self.graph.define(reserved, Vec::new(), blocks.into_iter().map(call).collect());
        }
    }
}
