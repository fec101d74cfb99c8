//! The constants that tables state.

use std::fmt;

use dv_engine::Value;

/// A constant to set a field to, or to compare one with.
#[derive(Clone, Debug)]
pub(crate) enum Literal {
    Text(&'static str),
    Int(i64),
    Flag(bool),
    /// Anything else, such as `{}` or `["Persistent"]`. It is only for setting.
    Json(&'static str),
}

impl From<&'static str> for Literal {
    fn from(text: &'static str) -> Self {
        Self::Text(text)
    }
}

impl From<i64> for Literal {
    fn from(number: i64) -> Self {
        Self::Int(number)
    }
}

impl From<bool> for Literal {
    fn from(flag: bool) -> Self {
        Self::Flag(flag)
    }
}

impl Literal {
    #[inline(always)]
    pub(super) fn matches(&self, value: &Value<'_>) -> bool {
        match (self, value) {
            (Self::Text(text), Value::Str(bytes)) => {
                dv_engine::lowering::is_same_name(text.as_bytes(), bytes)
            }
            (Self::Int(a), Value::Int(b)) => a == b,
            (Self::Flag(a), Value::Bool(b)) => a == b,
            _ => false,
        }
    }
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text("") => f.write_str("empty"),
            Self::Text(text) | Self::Json(text) => f.write_str(text),
            Self::Int(number) => write!(f, "{number}"),
            Self::Flag(flag) => write!(f, "{flag}"),
        }
    }
}
