//! A validation error as a gRPC status.

use tonic::{Code, Status};
use tonic_types::{ErrorDetails, FieldViolation, StatusExt};

use crate::{Error, Violation, ViolationKind};

/// A status travels in HTTP/2 headers, of which many clients take only 8 KiB. A longer one would
/// reach them as a broken stream.
const MAX_DETAILS: usize = 3500;
const MAX_TEXT: usize = 400;

/// `INVALID_ARGUMENT` with a `google.rpc.BadRequest`, or `INTERNAL` if validation itself failed.
impl From<Error> for Status {
    fn from(error: Error) -> Self {
        let violations = match error {
            Error::Invalid(violations) => violations,
            Error::Undecodable(_) => return Self::invalid_argument(shorten(error.to_string())),
            Error::Unserializable(_) => return Self::internal(shorten(error.to_string())),
        };
        let mut size = 0;
        let listed = violations.iter().map(field_violation).take_while(|listed| {
            size += listed.field.len() + listed.description.len() + listed.reason.len() + 12;
            size <= MAX_DETAILS
        });
        let details = ErrorDetails::with_bad_request(listed.collect::<Vec<_>>());

        let mut message =
            violations.first().map(|first| shorten(first.to_string())).unwrap_or_default();
        match (violations.len().saturating_sub(1), violations.is_truncated()) {
            (0, false) => {}
            (others, false) => message += &format!(" (and {others} more)"),
            (others, true) => message += &format!(" (and over {others} more)"),
        }
        let failed = violations.iter().any(|violation| violation.kind == ViolationKind::Internal);
        Self::with_error_details(
            if failed { Code::Internal } else { Code::InvalidArgument },
            message,
            details,
        )
    }
}

fn field_violation(violation: &Violation) -> FieldViolation {
    let mut reason = String::new();
    for c in violation.kind.name().chars() {
        reason.extend((c.is_ascii_uppercase() && !reason.is_empty()).then_some('_'));
        reason.push(c.to_ascii_uppercase());
    }
    let listed = FieldViolation::new(shorten(violation.field.clone()), shorten(violation.body()));
    FieldViolation { reason, ..listed }
}

/// Cuts out the middle, which is where a long value stands.
fn shorten(text: String) -> String {
    if text.len() <= MAX_TEXT {
        return text;
    }
    let (head, tail) = (
        text.floor_char_boundary(MAX_TEXT / 4),
        text.ceil_char_boundary(text.len() - MAX_TEXT * 3 / 4),
    );
    format!("{}...{}", &text[..head], &text[tail..])
}
