//! The SQLite database in which k3s keeps its objects through kine, in place of etcd.
//!
//! Its one table is a log like etcd's, with `id` as the revision. Even to read, SQLite writes beside
//! a database that has a write-ahead log. So it only ever sees a copy, in a private folder, and the
//! rows go from there into a nameless file that is mapped like a snapshot.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};

use super::store::{Order, Record, Row, Space};
use crate::error::Error;
use crate::unpack;
use crate::watched::Watched;

pub(super) const MAGIC: &[u8] = b"SQLite format 3\0";

/// The files beside a database that hold a part of its state.
const COMPANIONS: [&str; 2] = ["-wal", "-journal"];
const ROWS_PER_WAVE: usize = 8192;
const BUFFER_BYTES: usize = 1 << 20;

/// A row that creates its key leaves `create_revision` at 0, and `prev_revision` is then arbitrary.
const ROWS: &str = "SELECT id, name, value, deleted != 0,
    iif(created, id, create_revision), iif(created, 0, prev_revision) FROM kine ORDER BY id";

/// The length that a database's header states, or `None` if this is no SQLite database.
pub(super) fn len(start: &[u8]) -> Option<u64> {
    let header = start.starts_with(MAGIC).then(|| start.first_chunk().unwrap_or(&[0; 32]))?;
    // The largest size, 65536, does not fit and is written as 1.
    let page_size = match u16::from_be_bytes([header[16], header[17]]) {
        1 => 1 << 16,
        size => u64::from(size),
    };
    Some(page_size * u64::from(u32::from_be_bytes(*header.last_chunk()?)))
}

/// The table, without its keys and values.
pub(super) struct Kine {
    entries: Vec<Entry>,
    pub(super) space: Space,
    pub(super) damage: Option<String>,
}

struct Entry {
    /// Where the key starts in the file of rows, where the value starts, and where that ends.
    bounds: [usize; 3],
    id: u64,
    is_deleted: bool,
    created: u64,
    previous: u64,
}

impl Kine {
    /// The table and its file of rows. `original` is the file at `path`, unless it was unpacked.
    pub(super) fn read(
        path: &Path,
        database: &File,
        original: Option<&Watched>,
    ) -> Result<(Self, File), Error> {
        let folder = private_folder().map_err(Error::Temporary)?;
        let copy = |suffix: &str, mut file: &File| {
            let copy = File::create(folder.path().join(format!("db{suffix}")));
            copy.and_then(|mut copy| io::copy(&mut file, &mut copy)).map_err(Error::Temporary)
        };
        // A running k3s writes to the log all the time, and to the database only now and then. The
        // copies agree if the log stood still during its own, and the database during both.
        for suffix in COMPANIONS.into_iter().filter(|_| original.is_some()) {
            if let Some(file) = companion(path, suffix)? {
                copy(suffix, file.file())?;
                file.verify()?;
            }
        }
        copy("", database)?;
        original.map_or(Ok(()), Watched::verify)?;

        let broken = |error| {
            Error::input(path, format!("an SQLite database that cannot be read: {}", cause(&error)))
        };
        let connection = open(&folder.path().join("db")).map_err(broken)?;
        let is_table = "SELECT count(*) FROM sqlite_schema WHERE type = 'table' AND name = 'kine'";
        let number =
            |query| connection.query_row(query, [], |row| row.get(0).map(i64::cast_unsigned));
        if number(is_table).map_err(broken)? == 0 {
            return Err(Error::input(
                path,
                "an SQLite database, but not kine's: it has no table `kine`",
            ));
        }
        let bytes = |pages| Ok(number(pages)? * number("PRAGMA page_size")?);
        let space = Space {
            total: bytes("PRAGMA page_count").map_err(broken)?,
            free: bytes("PRAGMA freelist_count").map_err(broken)?,
        };
        // SQLite now has its files open, and from here on a killed run leaves nothing behind.
        #[cfg(unix)]
        drop(folder);

        let mut kine = Self { entries: Vec::new(), space, damage: None };
        let rows = unpack::temporary_file()?;
        let mut out = BufWriter::with_capacity(BUFFER_BYTES, &rows);
        let fault = match kine.copy_rows(&connection, &mut out) {
            Ok(written) => {
                written.map_err(Error::Temporary)?;
                integrity_fault(&connection)
            }
            Err(error) => Some(cause(&error)),
        };
        out.into_inner().map_err(|error| Error::Temporary(error.into_error()))?;
        kine.damage = fault.map(|fault| format!("the SQLite database is damaged: {fault}"));
        Ok((kine, rows))
    }

    /// Keeps the rows that come before any damage.
    fn copy_rows(
        &mut self,
        connection: &Connection,
        out: &mut impl Write,
    ) -> rusqlite::Result<io::Result<()>> {
        let mut statement = connection.prepare(ROWS)?;
        let (mut rows, mut end) = (statement.query([])?, 0);
        while let Some(row) = rows.next()? {
            let number = |column| row.get(column).map(i64::cast_unsigned);
            let key = row.get_ref(1)?.as_bytes()?;
            let value = row.get_ref(2)?.as_bytes_or_null()?.unwrap_or_default();
            let bounds = [end, end + key.len(), end + key.len() + value.len()];
            let (id, is_deleted, created, previous) =
                (number(0)?, row.get(3)?, number(4)?, number(5)?);
            if let Err(error) = out.write_all(key).and_then(|()| out.write_all(value)) {
                return Ok(Err(error));
            }
            self.entries.push(Entry { bounds, id, is_deleted, created, previous });
            end = bounds[2];
        }
        Ok(Ok(()))
    }

    pub(super) fn revision(&self) -> u64 {
        self.entries.last().map_or(0, |entry| entry.id)
    }

    /// Oldest first.
    pub(super) fn records<'a>(
        &self,
        rows: &'a [u8],
    ) -> impl DoubleEndedIterator<Item = Record<'a>> {
        self.entries.iter().map(|entry| {
            let [start, middle, end] = entry.bounds;
            Record {
                row: Row {
                    key: &rows[start..middle],
                    value: &rows[middle..end],
                    revision: entry.id,
                },
                sub_revision: 0,
                deleted: entry.is_deleted,
                created: entry.created,
                version: entry.id,
                replaces: entry.previous,
            }
        })
    }

    pub(super) fn walk<'a, E>(
        &self,
        rows: &'a [u8],
        order: Order,
        mut visit: impl FnMut(&[Record<'a>]) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut records = self.records(rows);
        loop {
            let wave: Vec<_> = match order {
                Order::OldestFirst => records.by_ref().take(ROWS_PER_WAVE).collect(),
                Order::NewestFirst => records.by_ref().rev().take(ROWS_PER_WAVE).collect(),
            };
            if wave.is_empty() {
                return Ok(());
            }
            visit(&wave)?;
        }
    }
}

fn private_folder() -> io::Result<tempfile::TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("dv-audit-").tempdir()
}

/// SQLite looks for it where a link to the database leads.
fn companion(database: &Path, suffix: &str) -> Result<Option<Watched>, Error> {
    if database == Path::new("-") {
        return Ok(None);
    }
    let mut name = fs::canonicalize(database).map_err(Error::read(database))?.into_os_string();
    name.push(suffix);
    match Watched::open(name.as_ref()) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        opened => opened.map(Some).map_err(Error::read(name.as_ref())),
    }
}

fn open(copy: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open_with_flags(copy, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
    // The log's index then stays in memory, and no file is looked for by name again.
    connection.pragma_update(None, "locking_mode", "EXCLUSIVE")?;
    Ok(connection)
}

/// A scan alone would not notice a page that has lost some of its rows.
fn integrity_fault(connection: &Connection) -> Option<String> {
    match connection.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0)) {
        Ok(verdict) if verdict == "ok" => None,
        Ok(_) => Some("it fails `PRAGMA quick_check`".to_owned()),
        Err(error) => Some(cause(&error)),
    }
}

/// SQLite's own messages can quote the file.
fn cause(error: &rusqlite::Error) -> String {
    match error.sqlite_error() {
        Some(error) if error.code != rusqlite::ErrorCode::Unknown => {
            rusqlite::ffi::code_to_str(error.extended_code.get()).to_owned()
        }
        _ => "its table is not laid out as kine's".to_owned(),
    }
}
