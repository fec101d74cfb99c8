//! Where a table or a list of edits stands while it is built: in which struct, for which request.

use std::cell::{Cell, RefCell};
use std::panic::Location;

use dv_engine::Handle;
use dv_engine::handle::{Any, Bytes, Flag, IntOrText, Integer, Nanos, Reading, Text, Time};
use dv_engine::lowering::{Cue, Marks};
use dv_engine::schema::{Message, MessageId, Shape};

use crate::settings::Settings;

/// The owner of a handle into a struct that this version does not have.
pub(super) const NO_MESSAGE: MessageId = MessageId(u32::MAX);

/// Learns where a rule uses a name, and whether this release and version know it.
pub(crate) type NameWatcher<'w> = &'w dyn Fn(&'static Location<'static>, &'static str, bool);

/// What all the tables of one kind, version and request share.
pub(crate) struct Build<'s> {
    pub(crate) settings: &'s Settings,
    /// The version of the kind, such as `v1`.
    pub(crate) version: &'s str,
    pub(crate) messages: RefCell<Vec<Message>>,
    /// What each mark stands for, if that is one cue of one type.
    pub(crate) marks: RefCell<Vec<Option<(MessageId, Cue)>>>,
    pub(crate) is_update: Cell<bool>,
    /// The object comes from the store, and is judged as a restore would create it again.
    pub(crate) is_stored: bool,
    /// The check that the rules being built belong to.
    pub(crate) check: Cell<&'static str>,
    /// The kind's own rules check its metadata, so the server's fallback adds little.
    pub(crate) checks_metadata: Cell<bool>,
    /// They also allow only names that fit in a URL's path.
    pub(crate) restricts_name: Cell<bool>,
    /// They end early if the metadata has a fault.
    pub(crate) stops_at_metadata: Cell<bool>,
    pub(crate) watcher: NameWatcher<'s>,
}

impl Build<'_> {
    #[track_caller]
    pub(super) fn note(&self, name: &'static str, is_known: bool) {
        (self.watcher)(Location::caller(), name, is_known);
    }

    /// Binds a path without wildcards, and does not note the outcome.
    pub(super) fn try_bind<T: Reading>(&self, owner: MessageId, path: &'static str) -> Handle<T> {
        let bind = || Handle::bind(&mut self.messages.borrow_mut(), owner, path).ok();
        (owner != NO_MESSAGE).then(bind).flatten().unwrap_or(Handle::unbound(NO_MESSAGE, path))
    }

    /// The marks that tell of a struct of this type that meets `cue`.
    pub(super) fn mark(&self, id: MessageId, cue: Cue) -> Marks {
        if cue == Cue::NEVER || id == NO_MESSAGE {
            return Marks::NONE;
        }
        let mut meanings = self.marks.borrow_mut();
        let known = meanings.iter().position(|it| *it == Some((id, cue)));
        let marks = Marks::numbered(known.unwrap_or(meanings.len()));
        if known.is_none() {
            meanings.push(Some((id, cue)));
            self.messages.borrow_mut()[id.0 as usize].mark_with(cue, marks);
        }
        marks
    }

    /// Has the protobuf scanner only check a struct's own field, whatever has been bound to it so far.
    pub(crate) fn leave_unread(&self, field: Handle) {
        let holder = &mut self.messages.borrow_mut()[field.owner().0 as usize];
        holder.fields[usize::from(field.first_index())].recorded = false;
    }

    /// A mark that stands for nothing yet.
    pub(super) fn new_mark(&self) -> Marks {
        let mut meanings = self.marks.borrow_mut();
        meanings.push(None);
        Marks::numbered(meanings.len() - 1)
    }

    pub(super) fn shape(&self, field: &Handle) -> Option<Shape> {
        field.shape(&self.messages.borrow()).cloned()
    }

    /// The struct type of the items of a list or map of this shape.
    pub(super) fn item_type(&self, shape: Option<&Shape>) -> MessageId {
        let Some(id) = shape.and_then(Shape::element).and_then(Shape::message) else {
            return NO_MESSAGE;
        };
        self.messages.borrow_mut()[id.0 as usize].record_if_scalar();
        id
    }
}

/// `path.split_once(mark)`, which takes several times as long. A plan has thousands of paths.
#[inline]
pub(super) fn cut(path: &str, mark: u8) -> Option<(&str, &str)> {
    memchr::memchr(mark, path.as_bytes()).map(|at| (&path[..at], &path[at + 1..]))
}

/// `path.split(mark)`, likewise.
pub(super) fn parts(path: &str, mark: u8) -> impl Iterator<Item = &str> {
    let mut rest = Some(path);
    std::iter::from_fn(move || {
        let path = rest.take()?;
        let Some((first, after)) = cut(path, mark) else { return Some(path) };
        rest = Some(after);
        Some(first)
    })
}

/// One struct type within a [`Build`]. Tables and edits both dereference to it.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'b> {
    pub(crate) build: &'b Build<'b>,
    pub(super) message: MessageId,
}

/// What is known before any object is seen.
impl<'b> Scope<'b> {
    pub(crate) fn new(build: &'b Build<'b>, message: MessageId) -> Self {
        Self { build, message }
    }

    /// Whether a feature gate is on.
    #[track_caller]
    pub(crate) fn enabled(&self, gate: &'static str) -> bool {
        self.build.note(gate, self.build.settings.knows_gate(gate));
        self.build.settings.is_enabled(gate)
    }

    /// Whether the release is `1.minor` or later.
    pub(crate) fn since(&self, minor: u32) -> bool {
        self.build.settings.minor >= minor
    }

    /// The API version of the kind, such as `v1beta1`.
    pub(crate) fn version(&self) -> &'b str {
        self.build.version
    }

    /// Whether there is an old object, as in a write to the object or to its status.
    pub(crate) fn is_update(&self) -> bool {
        self.build.is_update.get()
    }

    pub(crate) fn is_create(&self) -> bool {
        !self.is_update()
    }

    /// Whether the object comes from a store or a backup.
    pub(crate) fn is_stored(&self) -> bool {
        self.build.is_stored
    }

    /// Whether this is the re-creation of a stored object, which holds what a server has generated.
    pub(crate) fn is_restore(&self) -> bool {
        self.is_stored() && self.is_create()
    }

    /// Whether this version of the struct has a field.
    pub(crate) fn defines(&self, path: &'static str) -> bool {
        self.build.try_bind::<Any>(self.message, path).is_bound()
    }
}

/// Handles for functions. In `ports[].name`, the handle reads `name` from an item of `ports`.
impl Scope<'_> {
    #[track_caller]
    pub(crate) fn bind<T: Reading>(&self, path: &'static str) -> Handle<T> {
        let (mut owner, mut rest) = (self.message, path);
        while let Some((list, after)) = cut(rest, b'[')
            && let Some(below) = after.strip_prefix("].")
        {
            let shape = self.build.shape(&self.build.try_bind(owner, list));
            (owner, rest) = (self.build.item_type(shape.as_ref()), below);
        }
        let handle = self.build.try_bind(owner, rest);
        self.build.note(path, handle.is_bound());
        handle
    }

    /// Any field: a list, a map, a struct, or one of which only the presence matters.
    #[track_caller]
    pub(crate) fn handle(&self, path: &'static str) -> Handle {
        self.bind(path)
    }

    #[track_caller]
    pub(crate) fn text(&self, path: &'static str) -> Handle<Text> {
        self.bind(path)
    }

    #[track_caller]
    pub(crate) fn bytes(&self, path: &'static str) -> Handle<Bytes> {
        self.bind(path)
    }

    #[track_caller]
    pub(crate) fn int(&self, path: &'static str) -> Handle<Integer> {
        self.bind(path)
    }

    #[track_caller]
    pub(crate) fn flag(&self, path: &'static str) -> Handle<Flag> {
        self.bind(path)
    }

    #[track_caller]
    pub(crate) fn quantity(&self, path: &'static str) -> Handle<Nanos> {
        self.bind(path)
    }

    #[track_caller]
    pub(crate) fn time(&self, path: &'static str) -> Handle<Time> {
        self.bind(path)
    }

    #[track_caller]
    pub(crate) fn int_or_text(&self, path: &'static str) -> Handle<IntOrText<'static>> {
        self.bind(path)
    }

    /// The scope of a struct below this one, or with `[]` at the end, of a list's items. It is for
    /// binding the handles and conditions that a function uses on those structs.
    #[track_caller]
    pub(crate) fn scope(&self, path: &'static str) -> Self {
        let message = match path.strip_suffix("[]") {
            Some(list) => self.build.item_type(self.build.shape(&self.handle(list)).as_ref()),
            None => self.handle(path).target().unwrap_or(NO_MESSAGE),
        };
        Self { message, ..*self }
    }
}
