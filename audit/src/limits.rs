//! The largest input that an audit takes on. Each limit is well above what real clusters hold.

/// The size that a compressed snapshot or archive may unpack to. etcd advises a store under 8 GiB.
pub const UNPACKED_BYTES: u64 = 128 << 30;

/// The size of one JSON or protobuf object in a file. An API server takes requests of 3 MiB.
pub const OBJECT_BYTES: usize = 64 << 20;

/// The size of one YAML document, which may be a `List`. JSON lists are streamed and have no limit.
pub const YAML_DOCUMENT_BYTES: usize = 512 << 20;

/// How many bytes anchors, aliases and merge keys may copy in one YAML document.
pub const YAML_ALIAS_BYTES: usize = 16 << 20;

/// The same, as a multiple of the document's own size, so that many small documents cannot add up.
pub const YAML_ALIAS_FACTOR: usize = 100;

/// The size that the record of a Helm release may unpack to. Packed, it must fit a Secret's 1 MiB.
pub const HELM_RELEASE_BYTES: usize = 64 << 20;

/// How deep lists of objects may nest in one another.
pub const LIST_DEPTH: usize = 16;

/// How deep the collections of a YAML document may nest.
pub const YAML_DEPTH: usize = dv_engine::MAX_DEPTH as usize;

/// How many violations of each lifecycle are listed for one object.
pub const VIOLATIONS_PER_OBJECT: usize = dv_kubernetes::MAX_VIOLATIONS;

/// How much text those may hold: their paths, values and details. The engine sets this.
pub const VIOLATION_TEXT_BYTES: usize = 8 << 20;

/// How many findings of one consequence the HTML report's table holds. Its counts cover them all.
pub const HTML_ROWS: usize = 200_000;
