//! `rules explain`: the rules of one kind or type, unfolded in running order.

use std::fmt::Write;

use anyhow::{anyhow, bail};
use dv_compiler::ir::{FieldDef, Kind, Pack, Type};
use dv_compiler::outline::Action;
use dv_compiler::{Rules, printable};
use dv_kubernetes::{Server, Statement};

use super::server::statements;

/// Types that share types unfold exponentially.
const MAX_STEPS: usize = 200_000;

pub(super) fn explain(
    rules: &Rules,
    target: &str,
    api_version: Option<&str>,
) -> anyhow::Result<String> {
    let (title, root, path, kind) = resolve(rules, target, api_version)?;
    let wanted = segments(path);
    check_path(rules.pack(), root, &wanted)?;
    let outline = rules.outline();
    let is_root = rules.pack().types[root].root;
    let entries = |name| outline.get(name).map_or(&[][..], Vec::as_slice).iter();

    let mut rows = Vec::new();
    let mut open = Vec::from_iter(is_root.then(|| (root, String::new(), entries(root))));
    for step in 0.. {
        let Some((_, prefix, rest)) = open.last_mut() else { break };
        let Some(entry) = rest.next() else {
            open.pop();
            continue;
        };
        if step > MAX_STEPS {
            bail!("{title} has too many rules to list; add a path to narrow them");
        }
        let path = format!("{prefix}{}", entry.path);
        let here = segments(&path);
        let (is_below, is_above) = (here.starts_with(&wanted), wanted.starts_with(&here));
        let row =
            |rule: String, source: String| [path.trim_start_matches('.').to_owned(), rule, source];
        match &entry.action {
            // A gate further up decides whether the wanted rules run at all.
            Action::Rule { source, gate, .. } if is_below || is_above && *gate => {
                let marker = if *gate { '!' } else { ' ' };
                rows.push(row(
                    format!("{marker} {}", source.text),
                    format!("{}:{}", source.file, source.line),
                ));
            }
            Action::Enter(name)
                if is_below && !is_above && open.iter().any(|(outer, ..)| outer == name) =>
            {
                rows.push(row(format!("  the rules of {name}, again"), String::new()));
            }
            Action::Enter(name) if is_below || is_above => {
                open.push((name, path.clone(), entries(name)))
            }
            _ => {}
        }
    }

    let server = Server::new(rules.clone());
    for Statement { path, text, position } in
        kind.map(|it| statements(&server, it)).unwrap_or_default()
    {
        if segments(&path).starts_with(&wanted) {
            // It goes after the other rules of its field, if that has any.
            let at =
                rows.iter().rposition(|row| row[0] == path).map_or(rows.len(), |last| last + 1);
            rows.insert(at, [path, format!("  {text}"), position]);
        }
    }

    let mut text = format!("{}\n", printable(&title));
    if rows.is_empty() {
        let why = if is_root {
            "No rule applies here."
        } else {
            "This type is not validated on its own."
        };
        return Ok(format!("{text}{why}\n"));
    }
    text.push_str(
        "A tag marked ! stops the tags below it when it fires. Rules in words are the server's own.\n",
    );
    for rows in rows.chunk_by(|a, b| a[0] == b[0]) {
        writeln!(
            text,
            "\n{}",
            printable(Some(&*rows[0][0]).filter(|path| !path.is_empty()).unwrap_or("(the object)"))
        )?;
        for [_, rule, source] in rows {
            writeln!(
                text,
                "{}",
                format!("  {:60}  {}", printable(rule), printable(source)).trim_end()
            )?;
        }
    }
    Ok(text)
}

/// The field names in a path such as `.spec.ports[*].name`.
pub(super) fn segments(path: &str) -> Vec<&str> {
    let outside_brackets = path.split(']').filter_map(|part| part.split('[').next());
    outside_brackets.flat_map(|part| part.split('.')).filter(|name| !name.is_empty()).collect()
}

/// Splits the target into a title, a type's full name, a path and, if it names one, a kind.
fn resolve<'r, 't>(
    rules: &'r Rules,
    target: &'t str,
    api_version: Option<&str>,
) -> anyhow::Result<(String, &'r str, &'t str, Option<&'r Kind>)> {
    let pack = rules.pack();
    let (name, path) = target.split_once('.').unwrap_or((target, ""));
    let versions: Vec<_> =
        pack.kinds.iter().filter(|kind| kind.kind.eq_ignore_ascii_case(name)).collect();
    let allowed =
        versions.iter().filter(|kind| api_version.is_none_or(|given| given == kind.api_version));
    if let Some(kind) = allowed.max_by_key(|kind| maturity(kind)) {
        return Ok((
            format!("{} {} ({})", kind.api_version, kind.kind, kind.ty),
            &kind.ty,
            path,
            Some(kind),
        ));
    }
    if !versions.is_empty() {
        let known: Vec<_> = versions.iter().map(|kind| kind.api_version.as_str()).collect();
        bail!("{name} has only these versions: {}", printable(&known.join(", ")));
    }
    // Type names have dots too. The last part that starts with a capital ends the name.
    let mut end = 0;
    let ends = target.split('.').map(|part| {
        (part, {
            end += part.len() + 1;
            end - 1
        })
    });
    let end = ends.filter(|(part, _)| part.starts_with(char::is_uppercase)).map(|(_, end)| end);
    let mut last_error = None;
    for end in end.collect::<Vec<_>>().into_iter().rev().chain([target.len()]) {
        match pack.find_type(&target[..end]) {
            Ok(full) => return Ok((full.to_owned(), full, &target[end..], None)),
            Err(error) => last_error = last_error.or(Some(error)),
        }
    }
    Err(anyhow!("{}", printable(&last_error.map(|error| error.to_string()).unwrap_or_default())))
}

/// Orders versions as Kubernetes does, after putting served ones first and the core group's next.
fn maturity(kind: &Kind) -> impl Ord {
    let version = kind.api_version.rsplit('/').next().unwrap_or_default();
    (
        !kind.removed,
        !version.contains("alpha"),
        !version.contains("beta"),
        version == kind.api_version,
        version.to_owned(),
    )
}

pub(super) fn check_path(pack: &Pack, root: &str, path: &[&str]) -> anyhow::Result<()> {
    let mut fields = fields_of(pack, &Type::Named(root.to_owned()));
    for (depth, name) in path.iter().enumerate() {
        let Some(field) = fields.iter().find(|field| json_name(field) == *name) else {
            let known: Vec<_> = fields.iter().map(|field| json_name(field)).collect();
            let parent = if depth == 0 { root } else { path[depth - 1] };
            bail!(
                "{}",
                printable(&format!(
                    "{parent} has no field {name:?}; it has [{}]",
                    known.join(", ")
                ))
            );
        };
        fields = fields_of(pack, &field.ty);
    }
    Ok(())
}

pub(super) fn json_name(field: &FieldDef) -> &str {
    if field.json.is_empty() { &field.name } else { &field.json }
}

/// The fields that a path can name inside a value of type `ty`, or inside its elements.
fn fields_of<'p>(pack: &'p Pack, ty: &Type) -> Vec<&'p FieldDef> {
    let (mut fields, mut pending, mut seen) = (Vec::new(), vec![ty], Vec::new());
    while let Some(ty) = pending.pop() {
        match ty {
            Type::Pointer(inner) | Type::List(inner) | Type::Map(_, inner) => pending.push(inner),
            Type::Named(name) if !seen.contains(&name) => {
                seen.push(name);
                let Some(def) = pack.types.get(name) else { continue };
                let is_inline = |field: &&FieldDef| field.embedded && field.json.is_empty();
                pending.extend(
                    def.fields
                        .iter()
                        .filter(is_inline)
                        .map(|field| &field.ty)
                        .chain(&def.underlying),
                );
                fields.extend(def.fields.iter().filter(|field| !is_inline(field)));
            }
            _ => {}
        }
    }
    fields
}
