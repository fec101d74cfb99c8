//! The registry of tags. An entry holds a tag's documentation, where it may stand, what it takes,
//! and the function that turns it into checks. To add a tag, write an entry and list it in [`ALL`].

mod custom;
mod dependent;
mod each;
mod enums;
mod format;
mod here;
mod item;
mod limits;
mod lists;
mod modes;
mod prefixes;
mod presence;
mod site;
mod subfield;
mod testing;
mod unions;
mod update;
mod values;

use std::fmt;

use dv_engine::Lifecycle;

pub use crate::compile::formats::{FORMATS, Format};
pub(crate) use custom::custom_name;
pub(crate) use enums::check_constants;
pub(crate) use here::Here;
pub(crate) use lists::forbid_nil_items;
pub(crate) use presence::optional;
pub(crate) use site::{Layer, Line, Placement, Site, Use};
pub(crate) use subfield::borrows;

use crate::Diagnostic;
use crate::compile::lower::TagCheck;
use crate::pack::ir::Language;
use crate::pack::resolve::{Member, Ty};
use crate::pack::suggest::closest;
use crate::pack::syntax::{self, LiteralKind, Payload, Tag};

/// Every tag, by name.
pub static ALL: &[&TagDef] = &[
    &prefixes::ALPHA,
    &prefixes::BETA,
    &lists::CUSTOM_UNIQUE,
    &custom::CUSTOM_VALIDATION,
    &dependent::DEPENDENT_FORBIDDEN,
    &dependent::DEPENDENT_REQUIRED,
    &each::EACH_KEY,
    &each::EACH_VAL,
    &enums::ENUM,
    &enums::ENUM_EXCLUDE,
    &values::EQ,
    &presence::FORBIDDEN,
    &format::FORMAT,
    &prefixes::IF_DISABLED,
    &prefixes::IF_ENABLED,
    &modes::IF_MODE,
    &update::IMMUTABLE,
    &item::ITEM,
    &lists::LIST_MAP_KEY,
    &lists::LIST_TYPE,
    &limits::MAX_BYTES,
    &limits::MAX_ITEMS,
    &limits::MAX_LENGTH,
    &limits::MAX_PROPERTIES,
    &limits::MAXIMUM,
    &limits::MIN_ITEMS,
    &limits::MIN_LENGTH,
    &limits::MIN_PROPERTIES,
    &limits::MINIMUM,
    &modes::MODE_DISCRIMINATOR,
    &update::MONOTONIC,
    &values::NEQ,
    &each::OPAQUE_TYPE,
    &presence::OPTIONAL,
    &presence::REQUIRED,
    &subfield::SUBFIELD,
    &unions::UNION_DISCRIMINATOR,
    &unions::UNION_MEMBER,
    &lists::UNIQUE,
    &update::UPDATE,
    &testing::VALIDATE_ERROR,
    &testing::VALIDATE_FALSE,
    &testing::VALIDATE_TRUE,
    &testing::VALIDATE_TRUE_ALPHA,
    &testing::VALIDATE_TRUE_BETA,
    &unions::ZERO_OR_ONE_OF_MEMBER,
];

/// Where a tag stands, or where a wrapper has put it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// A struct's field.
    Field,
    /// A type definition.
    Type,
    /// An item of a list, under `eachVal` or `item`.
    ListValue,
    /// A key of a map, under `eachKey`.
    MapKey,
    /// A value of a map, under `eachVal`.
    MapValue,
    /// A constant.
    Constant,
}

impl Scope {
    /// Everything but constants.
    const ANY: &[Scope] = &[Self::Field, Self::Type, Self::ListValue, Self::MapKey, Self::MapValue];
    /// Everything that can be a list.
    const NOT_KEYS: &[Scope] = &[Self::Field, Self::Type, Self::ListValue, Self::MapValue];
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Field => "fields",
            Self::Type => "types",
            Self::ListValue => "list items",
            Self::MapKey => "map keys",
            Self::MapValue => "map values",
            Self::Constant => "constants",
        })
    }
}

/// What a tag takes after its `=`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Takes {
    /// The tag has no `=`.
    Nothing,
    /// A literal of this type.
    Literal(LiteralKind),
    /// A string, or nothing.
    OptionalString,
    /// A literal of the tagged value's type.
    AnyLiteral,
    /// Another tag, which it wraps.
    Tag,
}

/// The arguments that a tag takes. All but `item`'s are strings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Args {
    /// Any of these names, where `""` is the positional one.
    Optional(&'static [&'static str]),
    /// Exactly one positional argument.
    Positional,
    /// Any names and types.
    Open,
}

type Checks<'p> = Result<Vec<TagCheck<'p>>, Problem>;
type Descend = for<'p> fn(&Site<'p>, &Tag) -> Result<Site<'p>, Problem>;

/// All that the compiler and the documentation know about one tag.
pub struct TagDef {
    /// Its name, without `+k8s:`.
    pub name: &'static str,
    /// How settled upstream considers the tag itself.
    pub stability: Lifecycle,
    /// Where it may stand.
    pub scopes: &'static [Scope],
    /// What it takes in parentheses.
    pub args: Args,
    /// What it takes after `=`.
    pub takes: Takes,
    /// A line that uses it.
    pub example: &'static str,
    /// What it does, in Markdown.
    pub doc: &'static str,
    /// It exists for upstream's own tests.
    pub test_only: bool,
    /// For a tag that takes a tag: where that one applies.
    pub(crate) descend: Option<Descend>,
    /// Turns one use of the tag into checks, or says what is wrong with that use.
    pub(crate) apply: for<'p> fn(Here<'_, 'p>) -> Checks<'p>,
}

impl TagDef {
    /// What most entries have in common.
    const BASE: TagDef = TagDef {
        name: "",
        stability: Lifecycle::Stable,
        scopes: Scope::ANY,
        args: Args::Optional(&[]),
        takes: Takes::Nothing,
        example: "",
        doc: "",
        test_only: false,
        descend: None,
        apply: |_| Ok(Vec::new()),
    };

    /// All that there is to say about it, in Markdown: its [`doc`](Self::doc), and the values it takes.
    pub fn documentation(&self) -> String {
        match self.name == format::FORMAT.name {
            true => format!("{}\n\n{}", self.doc, format::table()),
            false => self.doc.to_owned(),
        }
    }

    fn misuse(&self, tag: &Tag) -> Option<String> {
        let known = |name: &str| match self.args {
            Args::Optional(names) => names.contains(&name),
            Args::Positional => name.is_empty(),
            Args::Open => true,
        };
        if let Some(arg) = tag.args.iter().find(|arg| !known(&arg.name)) {
            return Some(match arg.name.as_str() {
                "" => "takes no positional argument".into(),
                name => format!("has no argument `{name}`"),
            });
        }
        let not_string = tag.args.iter().find(|arg| arg.value.kind != LiteralKind::String);
        if let Some(arg) = not_string.filter(|_| self.args != Args::Open) {
            return Some(format!("takes a string as its argument, not {}", arg.value.kind));
        }
        if self.args == Args::Positional && tag.args.is_empty() {
            return Some("needs an argument".into());
        }
        let wanted = match (self.takes, &tag.payload) {
            (Takes::Nothing | Takes::OptionalString, Payload::None)
            | (Takes::AnyLiteral, Payload::Literal(_))
            | (Takes::Tag, Payload::Tag) => return None,
            (Takes::Literal(kind), Payload::Literal(given)) if given.kind == kind => return None,
            (Takes::OptionalString, Payload::Literal(given))
                if given.kind == LiteralKind::String =>
            {
                return None;
            }
            (Takes::Nothing, _) => "nothing".into(),
            (Takes::Literal(kind), _) => kind.to_string(),
            (Takes::OptionalString, _) => "a string".into(),
            (Takes::AnyLiteral, _) => "a string, an integer or a boolean".into(),
            (Takes::Tag, _) => "another tag".into(),
        };
        Some(format!("takes {wanted} after `=`"))
    }
}

impl fmt::Debug for TagDef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "+k8s:{}", self.name)
    }
}

/// The entry for a name such as `k8s:minimum`.
pub fn find(name: &str) -> Option<&'static TagDef> {
    let name = name.strip_prefix("k8s:")?;
    ALL.binary_search_by_key(&name, |def| def.name).ok().map(|index| ALL[index])
}

/// What is wrong with a tag. The analysis adds where it is.
pub(crate) struct Problem {
    pub(crate) message: String,
    pub(crate) help: Option<String>,
}

impl Problem {
    pub(crate) fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Suggests whichever of `known` is closest to `given`, or else lists them.
    fn suggest<'k>(self, given: &str, known: impl Iterator<Item = &'k str> + Clone) -> Self {
        match closest(given, known.clone()) {
            Some(name) => self.help(format!("did you mean `{name}`?")),
            None => self.help(format!("use one of: {}", known.collect::<Vec<_>>().join(", "))),
        }
    }
}

impl<S: Into<String>> From<S> for Problem {
    fn from(message: S) -> Self {
        Self { message: message.into(), help: None }
    }
}

/// The entry for `tag`, provided that it is well formed and may stand in `scope`.
pub(crate) fn admit(tag: &Tag, scope: Scope) -> Result<&'static TagDef, Problem> {
    let def = find(&tag.name).ok_or_else(|| unknown(&tag.name))?;
    if !def.scopes.contains(&scope) {
        let allowed = def.scopes.iter().map(Scope::to_string).collect::<Vec<_>>().join(", ");
        let problem = Problem::from(format!("`{def:?}` cannot be used on {scope}"));
        return Err(problem.help(format!("it applies to {allowed}")));
    }
    match def.misuse(tag) {
        Some(misuse) => Err(Problem::from(format!("`{def:?}` {misuse}"))
            .help(format!("write it like `{}`", def.example))),
        None => Ok(def),
    }
}

pub(crate) fn unknown(name: &str) -> Problem {
    let problem = Problem::from(format!("unknown tag `+{name}`"));
    let names = ALL.iter().filter(|def| !def.test_only).map(|def| def.name);
    match closest(name.strip_prefix("k8s:").unwrap_or(name), names) {
        Some(name) => problem.help(format!("did you mean `+k8s:{name}`?")),
        None => problem.help("`dv-audit rules tags` lists the tags"),
    }
}

/// The warning for an outermost tag that is not in the registry, if it was meant to be.
pub(crate) fn misspelling(name: &str) -> Option<Problem> {
    name.starts_with("k8s:").then(|| {
        let problem = unknown(name);
        Problem { message: format!("{} is ignored", problem.message), ..problem }
    })
}

/// Warnings for the tags on a member of a `oneof`, which validation never enters.
pub(crate) fn ignored_in_oneof(member: Member<'_>) -> impl Iterator<Item = Diagnostic> {
    let lines = Line::sorted(member.owner, &member.def.tags).into_iter();
    let is_ignored = |name: &str| name.starts_with("k8s:") && name != "k8s:opaqueType";
    lines.filter(move |line| is_ignored(syntax::outermost_name(&line.line.text))).map(|line| {
        let problem = Problem::from("tags on a member of a oneof are ignored").help(
            "use `optional` fields tagged `+k8s:unionMember`, which are the same on the wire",
        );
        line.warning(&(0..line.line.text.len()), problem)
    })
}

/// Refuses a tag unless the tagged value `fits`, which it would if it were `wanted`.
fn require(tag: &Tag, ty: Ty<'_>, fits: bool, wanted: &str) -> Result<(), Problem> {
    if fits {
        return Ok(());
    }
    let wanted = match ty.language {
        Language::Go => wanted.to_owned(),
        Language::Proto => wanted.replace("struct", "message"),
    };
    let problem = Problem::from(format!("`+{}` needs {wanted}, not {ty}", tag.name));
    Err(match ty.element() {
        _ if ty.is_bytes() => {
            problem.help("bytes count as a list: limit them with `+k8s:maxItems`")
        }
        Some(_) => problem.help("to apply it to the elements, put `+k8s:eachVal=` in front"),
        None if ty.is_bare_struct() => {
            problem.help("make the field a pointer, or tag the struct's own fields")
        }
        None => problem.help("remove the tag, or change the type"),
    })
}

impl Here<'_, '_> {
    fn require(self, fits: bool, wanted: &str) -> Result<(), Problem> {
        require(&self.tag, self.site.ty, fits, wanted)
    }
}

/// Whether several uses of the tag make up one late rule.
fn is_merged(def: &TagDef) -> bool {
    let merged = [&lists::LIST_TYPE, &lists::UNIQUE, &update::UPDATE, &modes::IF_MODE];
    let unions = [&unions::UNION_MEMBER, &unions::ZERO_OR_ONE_OF_MEMBER];
    merged.iter().chain(&unions).any(|other| other.name == def.name)
}
