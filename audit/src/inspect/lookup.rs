//! One key of a snapshot: its object at some revision, its stored bytes, or its revisions.

use dv_compiler::Rules;
use dv_kubernetes::Server;

use super::decode::Decoder;
use super::{table, yaml};
use crate::audit::SnapshotOptions;
use crate::error::Error;
use crate::finding::{Finding, Problem};
use crate::snapshot::{Row, Servers, Snapshot, Store, Survey};

/// How to print a value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Form {
    /// As kubectl get -o yaml --show-managed-fields
    #[default]
    Yaml,
    /// As kubectl get -o json --show-managed-fields
    Json,
    /// The stored bytes, still encrypted if they were, for etcdctl put
    Raw,
}

/// What to print.
#[derive(Clone, Copy, Debug, Default)]
pub struct Request<'a> {
    /// The etcd key.
    pub key: &'a str,
    /// The revision of the store to read it at. By default, the newest.
    pub revision: Option<u64>,
    /// How to print it.
    pub form: Form,
    /// Without this, a Secret is refused.
    pub show_secrets: bool,
}

/// A snapshot that is ready to have its keys looked up.
pub struct Lookup<'a> {
    snapshot: &'a Snapshot,
    store: Store<'a>,
    servers: Servers<'a>,
    server: Server,
}

impl<'a> Lookup<'a> {
    /// `rules` has the types to decode with.
    pub fn new(
        snapshot: &'a Snapshot,
        rules: &'a Rules,
        options: &'a SnapshotOptions,
    ) -> Result<Self, Error> {
        snapshot.while_unchanged(|| {
            let mut store = snapshot.store()?;
            let mut survey = Survey::new(&options.prefixes, options.keyring.as_ref());
            store.live(|row| _ = survey.observe(row));
            let servers = survey.finish(rules.kinds());
            Ok(Self { snapshot, store, servers, server: Server::new(rules.clone()) })
        })
    }

    /// A key's value, printed.
    pub fn get(&self, request: &Request<'_>) -> Result<Vec<u8>, Error> {
        self.snapshot.while_unchanged(|| {
            let row = self.row(request)?;
            if !request.show_secrets && self.is_secret(&row) {
                return Err(
                    self.refusal(request.key, "is a Secret; pass --show-secrets to print it")
                );
            }
            let print = match request.form {
                Form::Raw => return Ok(row.value.to_vec()),
                Form::Yaml => yaml::print,
                Form::Json => super::tree::print_json,
            };
            let mut plaintext = Vec::new();
            let opened = self.servers.open_anyway(&row, &mut plaintext).map_err(explain);
            let object = opened.and_then(|opened| self.decoder().object(&row, &opened));
            object.and_then(|object| print(&object)).map_err(|why| {
                let advice = "--revisions lists the others, and -o raw writes the bytes";
                let why = format!("cannot be read at revision {}: {why}; {advice}", row.revision);
                self.refusal(request.key, &why)
            })
        })
    }

    /// A table of the key's revisions, oldest first, which says of each whether it decodes.
    pub fn revisions(&self, key: &str) -> Result<String, Error> {
        self.snapshot.while_unchanged(|| {
            let (mut decoder, mut plaintext) = (self.decoder(), Vec::new());
            let rows = self.rows(key)?.into_iter().map(|(row, is_deleted)| {
                let opened = match self.servers.claim(&row) {
                    _ if is_deleted => {
                        return [row.revision.to_string(), String::new(), "deleted".into()];
                    }
                    Some(key) => self.servers.open(&row, key, &mut plaintext),
                    None => self.servers.open_anyway(&row, &mut plaintext),
                };
                let state = opened.map_err(explain).and_then(|opened| {
                    decoder.object(&row, &opened)?;
                    decoder.convert(&opened)?;
                    Ok(format!("{} of {}", opened.type_meta.kind, opened.type_meta.api_version))
                });
                let state = state.unwrap_or_else(|why| format!("cannot be read: {why}"));
                [row.revision.to_string(), table::size(row.bytes()), state]
            });
            let mut text = String::new();
            // Writing to a string cannot fail.
            let _ = table::write(&mut text, ["REVISION", "SIZE", "VALUE"], rows);
            Ok(text)
        })
    }

    /// What is wrong with the snapshot as a whole. This waits for its checksum.
    pub fn damage(self) -> Result<Vec<String>, Error> {
        self.snapshot.while_unchanged(|| {
            let mut damage = self.store.damage();
            self.snapshot.verify(&mut damage, |_, _| {});
            Ok(damage)
        })
    }

    fn decoder(&self) -> Decoder<'_> {
        Decoder::new(&self.server, &self.servers)
    }

    /// The key's rows, oldest first, each with whether it is a tombstone. There is at least one.
    fn rows(&self, key: &str) -> Result<Vec<(Row<'a>, bool)>, Error> {
        let mut rows = Vec::new();
        self.store.each_row(|row, is_deleted| {
            rows.extend((row.key == key.as_bytes()).then_some((row, is_deleted)));
        });
        match rows.is_empty() {
            true => Err(self.refusal(key, "is not in it; `dv-audit ls --by key` lists the keys")),
            false => Ok(rows),
        }
    }

    /// As in `etcdctl get --rev`, a key is read as it stood at a revision of the store.
    fn row(&self, &Request { key, revision, .. }: &Request<'_>) -> Result<Row<'a>, Error> {
        let (rows, newest) = (self.rows(key)?, self.store.revision());
        let wanted = revision.unwrap_or(newest);
        let why = match rows[..rows.partition_point(|(row, _)| row.revision <= wanted)] {
            _ if wanted > newest => format!("has no revision {wanted}: the store is at {newest}"),
            [.., (row, false)] => return Ok(row),
            [.., (last, false), (row, true)] => format!(
                "was deleted at revision {}; --revision {} has its last value",
                row.revision, last.revision
            ),
            [.., (row, true)] => format!("was deleted at revision {}", row.revision),
            [] => {
                format!("has no revision as old as {wanted}: its oldest is {}", rows[0].0.revision)
            }
        };
        Err(self.refusal(key, &why))
    }

    /// Goes by the key too, since a damaged or encrypted value does not tell its kind.
    fn is_secret(&self, row: &Row<'_>) -> bool {
        let is_filed_as_one = match self.servers.key(row.key).map(|key| key.parts()) {
            Some(parts) => parts.resource == b"secrets" && parts.group.is_empty(),
            None => memchr::memmem::find(row.key, b"/secrets/").is_some(),
        };
        let mut plaintext = Vec::new();
        let opened = self.servers.open_anyway(row, &mut plaintext);
        is_filed_as_one || opened.is_ok_and(|opened| opened.type_meta.kind == "Secret")
    }

    fn refusal(&self, key: &str, why: &str) -> Error {
        Error::input(self.snapshot.path(), format!("{key} {why}"))
    }
}

fn explain(finding: Finding) -> String {
    match finding.problem {
        Problem::Unchecked { reason, remedy: Some(remedy) } => format!("{reason} ({remedy})"),
        problem => problem.to_string(),
    }
}
