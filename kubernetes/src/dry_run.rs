//! Requests that get a plain yes or no, as from `kubectl --dry-run=server`.

use std::borrow::Cow;
use std::cell::RefCell;

use bumpalo::Bump;
use dv_compiler::{Object, Violations};
use dv_engine::lowering::is_same_name;
use dv_engine::{Envelope, Input, Scratch, TypeMeta};

use crate::judgement::{Judgement, Unreadable};
use crate::refusal::{Invalid, Refusal};
use crate::request::{Request, Submission};
use crate::route::{Route, group_of};
use crate::server::Server;

thread_local! {
    /// Validation never waits, so one scratch serves all the tasks of a thread.
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

/// The requests for one kind, as a webhook or a handler gets them. An object of another kind is
/// refused, and one that names no kind, such as a bare protobuf message, is taken for this one.
#[derive(Clone, Copy)]
pub struct KindOf<'s> {
    server: &'s Server,
    api_version: &'s str,
    kind: &'s str,
}

/// Each object must name its kind: JSON in `apiVersion` and `kind`, protobuf in its envelope.
/// Once its rules are compiled, a valid object of a built-in kind causes no heap allocation, unless
/// it holds an RSA signature, a cron time zone, respelt device parameters, or a CRD's patterns and
/// defaults.
impl Server {
    /// What `kubectl create --dry-run=server` would say.
    pub fn create(&self, object: Object<'_>) -> Result<(), Refusal> {
        self.for_kind("", "").create(object)
    }

    /// What the server would say to replacing `old` with `new`.
    pub fn update(&self, new: Object<'_>, old: Object<'_>) -> Result<(), Refusal> {
        self.for_kind("", "").update(new, old)
    }

    /// The same for a write to `/status`.
    pub fn update_status(&self, new: Object<'_>, old: Object<'_>) -> Result<(), Refusal> {
        self.for_kind("", "").update_status(new, old)
    }

    /// The same requests for one kind alone.
    pub fn for_kind<'s>(&'s self, api_version: &'s str, kind: &'s str) -> KindOf<'s> {
        KindOf { server: self, api_version, kind }
    }
}

impl KindOf<'_> {
    /// As [`Server::create`].
    #[inline]
    pub fn create(self, object: Object<'_>) -> Result<(), Refusal> {
        self.answer(Request::Create, &object, None)
    }

    /// As [`Server::update`].
    pub fn update(self, new: Object<'_>, old: Object<'_>) -> Result<(), Refusal> {
        self.answer(Request::Update, &new, Some(&old))
    }

    /// As [`Server::update_status`].
    pub fn update_status(self, new: Object<'_>, old: Object<'_>) -> Result<(), Refusal> {
        self.answer(Request::Status, &new, Some(&old))
    }

    fn answer(
        &self,
        request: Request,
        new: &Object<'_>,
        old: Option<&Object<'_>>,
    ) -> Result<(), Refusal> {
        SCRATCH.with(|scratch| match scratch.try_borrow_mut() {
            Ok(mut scratch) => self.answer_in(scratch.reset(), request, new, old),
            // The object's own `Serialize` may be asking.
            Err(_) => self.answer_in(&Bump::new(), request, new, old),
        })
    }

    #[inline(never)]
    fn answer_in(
        &self,
        arena: &Bump,
        request: Request,
        new: &Object<'_>,
        old: Option<&Object<'_>>,
    ) -> Result<(), Refusal> {
        let new = bytes(arena, new)?;
        let old = match old {
            Some(old) => Some(bytes(arena, old)?),
            None => None,
        };
        if let Input::Json(json) = new
            && let Some(answer) = self.answer_in_one_pass(arena, request, json, old)
        {
            return answer;
        }
        let (names, new) = open(arena, new)?;
        let names = match self.kind {
            "" if names[1].is_empty() => {
                return Err(Refusal::WrongKind("the object names no kind".into()));
            }
            "" => names,
            _ => expect([self.api_version, self.kind].map(str::as_bytes), names)?,
        };
        let old = match old.map(|old| open(arena, old)).transpose()? {
            Some((own, old)) => expect(names, own).map(|_| Some(old))?,
            None => None,
        };
        let Some(built_in) = self.server.built_in(names).filter(|it| it.is_served) else {
            return self.server.answer_for_custom(arena, names, Submission { request, new, old });
        };
        let flaws = built_in.endpoint.plan(request)?.judge(arena, new, old)?.flaws;
        let Some(judgement) = flaws else { return Ok(()) };
        conclude(names, *judgement)
    }

    /// The last `kind` in JSON counts, and to find that takes a pass of its own. So this takes the
    /// first, and gives no answer unless decoding shows that it was right.
    #[inline(never)]
    fn answer_in_one_pass(
        &self,
        arena: &Bump,
        request: Request,
        new: &[u8],
        old: Option<Input<'_>>,
    ) -> Option<Result<(), Refusal>> {
        let TypeMeta { api_version, kind } = TypeMeta::first_in_json(new)?;
        let names = [api_version.as_bytes(), kind.as_bytes()];
        let is_wanted =
            self.kind.is_empty() || (self.api_version, self.kind) == (&api_version, &kind);
        let is_all_json = matches!(old, None | Some(Input::Json(_)));
        let built_in =
            self.server.built_in(names).filter(|it| it.is_served && is_wanted && is_all_json)?;
        let outcome =
            built_in.endpoint.plan(request).ok()?.judge(arena, Input::Json(new), old).ok()?;
        let is_right = outcome.confirms(names);
        is_right.then(|| outcome.flaws.map_or(Ok(()), |judgement| conclude(names, *judgement)))
    }
}

impl Server {
    #[inline(never)]
    fn answer_for_custom(
        &self,
        arena: &Bump,
        names: Names<'_>,
        submission: Submission<'_>,
    ) -> Result<(), Refusal> {
        let [api_version, kind] = names.map(String::from_utf8_lossy);
        let judgement = self.judge_custom(arena, [&api_version, &kind], submission)?;
        let is_valid = judgement.objections.is_empty() && judgement.unchecked.is_empty();
        if is_valid { Ok(()) } else { conclude(names, judgement) }
    }

    /// Judges an object that is of no built-in kind which the server serves.
    fn judge_custom<'a>(
        &'a self,
        arena: &'a Bump,
        [api_version, kind]: [&str; 2],
        submission: Submission<'a>,
    ) -> Result<Judgement<'a>, Refusal> {
        let objection = match self.custom(api_version, kind) {
            Some(custom) => match custom.version_objection(false) {
                None => return custom.judge_request(arena, submission),
                objection => objection,
            },
            None => self.route(api_version, kind).objection(api_version, false),
        };
        Err(match objection {
            Some(objection) => Refusal::NotServed(objection.violation.detail),
            None if self.route(api_version, kind) == Route::Custom => {
                Refusal::NotServed(format!("no CRD defines {api_version} {kind}"))
            }
            None => Refusal::Unchecked(format!("dv does not have the server's rules for {kind}")),
        })
    }
}

/// The `apiVersion` and `kind` of an object.
type Names<'a> = [&'a [u8]; 2];

/// The names that are `wanted`, unless the object has others.
#[inline]
fn expect<'n>(wanted: Names<'n>, own: Names<'_>) -> Result<Names<'n>, Refusal> {
    if own.iter().zip(wanted).all(|(own, wanted)| own.is_empty() || is_same_name(own, wanted)) {
        return Ok(wanted);
    }
    let [wanted, own] = [wanted, own].map(|names| names.map(String::from_utf8_lossy).join(" "));
    Err(Refusal::WrongKind(format!("expected {wanted}, but the object is {own}")))
}

#[cold]
fn conclude(names: Names<'_>, mut judgement: Judgement<'_>) -> Result<(), Refusal> {
    let [api_version, kind] = names.map(String::from_utf8_lossy);
    judgement.merge_twins();
    let Judgement { objections, unchecked, truncated, object } = judgement;
    let refusing = objections.into_iter().filter(|it| it.consequence.blocks() && !it.is_advice());
    match Violations::new(refusing.map(|it| it.violation).collect(), truncated) {
        Some(violations) => Err(Refusal::Invalid(Box::new(Invalid {
            group: group_of(&api_version).to_owned(),
            kind: kind.into_owned(),
            name: object.get("metadata").get("name").as_str().unwrap_or_default().into_owned(),
            violations,
        }))),
        None => unchecked.into_iter().next().map_or(Ok(()), |why| Err(Refusal::Unchecked(why))),
    }
}

#[inline(always)]
fn bytes<'a>(arena: &'a Bump, object: &Object<'a>) -> Result<Input<'a>, Refusal> {
    match object.input(arena) {
        Ok(input) => Ok(input),
        Err(error) => Err(Refusal::WrongKind(error.to_string())),
    }
}

/// What a document says that it is, and the object itself.
#[inline(always)]
fn open<'a>(arena: &'a Bump, input: Input<'a>) -> Result<(Names<'a>, Input<'a>), Refusal> {
    match input {
        Input::Protobuf(bytes) if !bytes.starts_with(Envelope::MAGIC) => {
            Ok((Names::default(), input))
        }
        Input::Protobuf(bytes) => {
            let Envelope { names, object, .. } =
                Envelope::parse(bytes).map_err(Unreadable::from)?;
            Ok((names, Input::Protobuf(object)))
        }
        _ => {
            let [api_version, kind] = names_in_text(arena, input)?;
            Ok(([api_version, kind], input))
        }
    }
}

#[inline(never)]
fn names_in_text<'a>(arena: &'a Bump, input: Input<'a>) -> Result<Names<'a>, Unreadable> {
    let TypeMeta { api_version, kind } = match input {
        Input::Cbor(bytes) => TypeMeta::of_cbor(bytes)?,
        Input::Json(bytes) | Input::Protobuf(bytes) => TypeMeta::of_json(bytes)?,
    };
    Ok([api_version, kind].map(|name| match name {
        Cow::Borrowed(name) => name.as_bytes(),
        Cow::Owned(name) => arena.alloc_str(&name).as_bytes(),
    }))
}
