//! The kinds of storage that a Pod's volume and a PersistentVolume can both stand for.

use crate::common::formats::{DNS_LABEL, DNS_SUBDOMAIN};
use crate::common::lowercase::admits_lowercased;
use crate::language::{
    Forbidden, Format, Handle, Invalid, NotSupported, Required, Row, Table, Text,
};

pub(crate) const PATH_WITHOUT_BACKSTEPS: Format =
    Format::of_bytes("a path without '..'", has_no_backstep);

pub(crate) const DESCENDING_PATH: Format =
    Format::of_bytes("a relative path without '..'", |path| {
        !path.starts_with(b"/") && has_no_backstep(path)
    });

fn has_no_backstep(path: &[u8]) -> bool {
    let has_two_dots = path.array_windows().fold(false, |has, pair| has | (pair == b".."));
    !has_two_dots || path.split(|&byte| byte == b'/').all(|step| step != b"..")
}

const ABSOLUTE_PATH: Format = Format::new("an absolute path", |path| path.starts_with('/'));

pub(crate) const DRIVER_NAME: Format =
    Format::new("a DNS name, in either case", |name| admits_lowercased(DNS_SUBDOMAIN, name));

const ISCSI_NAME: Format = Format::new(
    "an iSCSI name: 'iqn.YYYY-MM.DOMAIN:NAME', 'eui.' and 16 digits, or 'naa.' and 32",
    |name| match name.split_at_checked(3) {
        Some(("iqn", _)) => is_qualified_iscsi_name(name),
        Some(("eui", rest)) => is_numbered(rest, 16),
        Some(("naa", rest)) => is_numbered(rest, 32),
        _ => false,
    },
);

const HOSTS_AND_PORTS: Format = Format::new("pairs of HOST:PORT, with commas between", |list| {
    list.split(',').all(|pair| {
        let Some((host, port)) = pair.rsplit_once(':') else { return false };
        let bracketed = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
        (bracketed.is_some() || !host.contains(':'))
            && !bracketed.unwrap_or(host).contains(['[', ']'])
            && !port.contains(['[', ']'])
    })
});

/// States the sources of a volume, in the order in which the server looks for them. It checks the
/// first that is set, and refuses the others.
pub(crate) struct Sources<'t, 'b> {
    table: &'t Table<'b>,
    earlier: Vec<Handle>,
    /// Those of them that the server takes even after another.
    tolerated: Vec<&'static str>,
}

impl<'t, 'b> Sources<'t, 'b> {
    pub(crate) fn new(table: &'t Table<'b>) -> Self {
        Self { table, earlier: Vec::new(), tolerated: Vec::new() }
    }

    /// Starts the row of a source, which goes on only if this is the one that counts.
    #[track_caller]
    pub(crate) fn of(&mut self, name: &'static str) -> Row<'t, 'b> {
        let has_other = self.table.has_one_of(&self.earlier, "another type of volume is set");
        self.earlier.push(self.table.handle(name));
        self.table.field(name).optional().only_if(!has_other)
    }

    /// The same for a source that the server takes even after another.
    #[track_caller]
    pub(crate) fn tolerated(&mut self, name: &'static str) -> Row<'t, 'b> {
        self.earlier.push(self.table.handle(name));
        self.tolerated.push(name);
        self.table.field(name).optional()
    }

    /// No more than one of the sources above is set.
    #[track_caller]
    pub(crate) fn at_most_one(self) {
        let Self { table, earlier, tolerated } = self;
        let has_several = table.has_several_of(&earlier, "several types of volume are set");
        table.here().only_if(has_several).rule("only the first type is allowed", move |volume| {
            let extra = earlier.iter().filter(|&&source| volume.has(source)).skip(1);
            for &source in extra.filter(|source| !tolerated.contains(&source.name())) {
                volume
                    .at(source)
                    .report(Forbidden, "must not be set beside another type of volume");
            }
        });
    }

    /// Exactly one of them is.
    #[track_caller]
    pub(crate) fn exactly_one(self) {
        let has_one = self.table.has_one_of(&self.earlier, "a type of volume is set");
        self.table.here().refuse(Required, "must have a type of volume").unless(has_one);
        self.at_most_one();
    }
}

/// The name of a CSI driver.
pub(crate) fn csi_driver_name<'t, 'b>(row: Row<'t, 'b>) -> Row<'t, 'b> {
    match row.scope().since(35) {
        true => row.required().format(DRIVER_NAME).max_bytes(63),
        false => row.format(DRIVER_NAME).required().max_bytes(63),
    }
}

pub(crate) fn host_path(t: &Table<'_>) {
    t.field("path").required().format(PATH_WITHOUT_BACKSTEPS);
    t.field("type")
        .one_of([
            "",
            "Directory",
            "DirectoryOrCreate",
            "File",
            "FileOrCreate",
            "Socket",
            "CharDevice",
            "BlockDevice",
        ])
        .when(t.has("path"));
}

pub(crate) fn gce_disk(t: &Table<'_>) {
    t.field("pdName").required();
    t.field("partition").range(0, 255);
}

pub(crate) fn aws_disk(t: &Table<'_>) {
    t.field("volumeID").required();
    t.field("partition").range(0, 255);
}

pub(crate) fn nfs(t: &Table<'_>) {
    t.fields(["server", "path"], |f| f.required());
    t.field("path").format(ABSOLUTE_PATH);
}

pub(crate) fn iscsi(t: &Table<'_>) {
    t.field("targetPortal").required();
    t.field("iqn").required().format(ISCSI_NAME);
    t.field("lun").range(0, 255);
    t.field("secretRef").required().when(t.has("chapAuthDiscovery") | t.has("chapAuthSession"));
    t.field("initiatorName").format(ISCSI_NAME);
}

/// An iSCSI source with an initiator of its own names an interface after the volume and the portal.
#[track_caller]
pub(crate) fn short_session_name<'t, 'b>(
    row: Row<'t, 'b>,
    volume_name: Option<Handle<Text>>,
) -> Row<'t, 'b> {
    let (initiator, portal) =
        (row.scope().handle("initiatorName"), row.scope().text("targetPortal"));
    row.holds(
        "must keep the volume's name and targetPortal within 63 bytes when initiatorName is set",
        move |it| {
            let name = volume_name.map_or("", |name| it.get(name));
            !it.has(initiator) || name.len() + it.get(portal).len() < 64
        },
    )
}

pub(crate) fn glusterfs(t: &Table<'_>) {
    t.fields(["endpoints", "path"], |f| f.required());
    t.field("endpointsNamespace").format(DNS_LABEL);
}

pub(crate) fn flocker(t: &Table<'_>) {
    let both = "{datasetName,datasetUUID}";
    t.here().only_if(!t.has(both)).refuse(Required, "must have datasetName or datasetUUID");
    t.here().only_if(t.several(both)).refuse(Invalid, "must not have datasetName and datasetUUID");
    t.field("datasetName").holds("must not contain '/'", |name| !name.text().contains('/'));
}

pub(crate) fn rbd(t: &Table<'_>) {
    t.fields(["monitors", "image"], |f| f.required());
}

pub(crate) fn cinder(t: &Table<'_>) {
    t.fields(["volumeID", "secretRef.name", "secretRef.namespace"], |f| f.required());
}

pub(crate) fn quobyte(t: &Table<'_>) {
    t.field("tenant").max_bytes(64).reported_as(Required).when(t.has("registry"));
    t.field("registry").required().format(HOSTS_AND_PORTS).when(t.clean("tenant"));
    t.field("volume").required();
}

pub(crate) fn fibre_channel(t: &Table<'_>) {
    t.field("targetWWNs").required().unless(t.has("wwids"));
    t.field("targetWWNs").forbidden().when(t.has("wwids")).reported_as(Invalid);
    t.field("lun").only_if(t.has("targetWWNs")).required().range(0, 255);
}

pub(crate) fn flex(t: &Table<'_>) {
    const RESERVED: Format = Format::new("a domain of Kubernetes", |tail| {
        matches!(tail.trim_start_matches('.'), "kubernetes.io" | "k8s.io")
    });
    t.field("driver").required();
    t.field("options[]").holds("must not have a key in kubernetes.io or k8s.io", |option| {
        let domain = option.key().split('/').next().unwrap_or_default();
        let start = domain.rmatch_indices('.').nth(1).map_or(0, |(at, _)| at);
        !admits_lowercased(RESERVED, &domain[start..])
    });
}

pub(crate) fn azure_file(t: &Table<'_>) {
    t.fields(["secretName", "shareName"], |f| f.required());
    t.field("secretNamespace").with(not_empty);
}

/// A pointer to a string is nil or has some text.
pub(crate) fn not_empty<'t, 'b>(row: Row<'t, 'b>) -> Row<'t, 'b> {
    row.holds("must not be empty", |it| !it.bytes().is_empty()).reported_as(Required)
}

pub(crate) fn azure_disk(t: &Table<'_>) {
    const MANAGED: Format =
        Format::new("a path below '/subscriptions/'", |uri| uri.starts_with("/subscriptions/"));
    const BLOB: Format = Format::new("an https:// URL", |uri| uri.starts_with("https://"));
    t.fields(["diskName", "diskURI"], |f| f.required());
    t.field("cachingMode").one_of(["None", "ReadOnly", "ReadWrite"]);
    t.field("kind").one_of(["Shared", "Dedicated", "Managed"]);
    t.field("diskURI").format(MANAGED).reported_as(NotSupported).when(t.is("kind", "Managed"));
    t.field("diskURI").format(BLOB).reported_as(NotSupported).unless(t.is("kind", "Managed"));
}

pub(crate) fn storageos(t: &Table<'_>) {
    t.field("volumeName").required().format(DNS_LABEL);
    t.field("volumeNamespace").optional().format(DNS_LABEL);
    t.fields(["secretRef.name", "secretRef.namespace"], |f| f.required());
}

pub(crate) fn scale_io(t: &Table<'_>) {
    t.fields(["gateway", "system", "volumeName"], |f| f.required());
}

/// Warns of the sources whose drivers are gone.
pub(crate) fn retired(t: &Table<'_>) {
    let retired = |source, words| _ = t.field(source).forbidden().because(words);
    retired("photonPersistentDisk", "is deprecated, and has not worked since 1.16");
    retired("scaleIO", "is deprecated, and has not worked since 1.22");
    retired("storageos", "is deprecated, and has not worked since 1.25");
    retired("glusterfs", "is deprecated, and has not worked since 1.26");
    retired("cephfs", "is deprecated, and has not worked since 1.31; use Ceph's CSI driver");
    retired("rbd", "is deprecated, and has not worked since 1.31; use Ceph's CSI driver");
}

/// Any one character, and then so many letters or digits.
fn is_numbered(text: &str, count: usize) -> bool {
    let digits = text.strip_prefix(|separator| separator != '\n').unwrap_or_default();
    digits.len() == count && digits.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

/// Whether it ends in `iqn.YYYY-MM.DOMAIN:NAME`. The server takes anything before that.
fn is_qualified_iscsi_name(name: &str) -> bool {
    const START: &[u8] = b"iqn.0000-00.";
    let is_start = |text: &[u8]| {
        let fits = |(want, got): (&u8, &u8)| want == got || *want == b'0' && got.is_ascii_digit();
        START.iter().zip(text).all(fits)
    };
    let tail = name.rsplit(|c| ",;*&$| \t\n\x0c\r".contains(c)).next().unwrap_or_default();
    let before_a_name = tail.strip_suffix(|_| true).and_then(|it| it.rsplit_once(':'));
    before_a_name.unwrap_or_default().0.split(':').any(|part| {
        let run = part.rsplit(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '.').next();
        run.unwrap_or_default().as_bytes().windows(START.len() + 1).any(is_start)
    })
}
